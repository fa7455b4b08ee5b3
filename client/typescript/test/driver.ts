// Plays the scenarios of client/conformance, whose README gives the protocol.
import { createInterface } from "node:readline";

import type { DescEnum } from "@bufbuild/protobuf";
import { type Action, CharterError, type Client, Code, connect, DeniedError, permitted, type Session } from "@charter-governance/client";
import { EffectSchema } from "@charter-governance/client/v1/action";
import { EscalationStateSchema } from "@charter-governance/client/v1/escalation";
import { OutcomeSchema } from "@charter-governance/client/v1/evidence";

type Step = Record<
  "do" | "addr" | "token" | "session" | "agent" | "task" | "workspace_root" | "escalation_id" | "name" | "markdown",
  string
> & {
  timeout_ms?: number;
  external_id?: string;
  parent?: string;
  action: Action;
  result: { exit_code?: number; output: string };
  throws?: boolean;
};

class ToolError extends Error {}

let client: Client;
const sessions = new Map<string, Session>();
const nameOf = (schema: DescEnum, value: number) => schema.values.find(({ number }) => number === value)?.name ?? "";

function session(name: string): Session {
  const found = sessions.get(name);
  if (!found) throw new Error(`no session is named ${name}`);
  return found;
}

async function play(step: Step, tool: { ran?: number }): Promise<object> {
  switch (step.do) {
    case "connect":
      client = connect({ addr: step.addr, token: step.token, timeoutMs: step.timeout_ms });
      return {};
    case "start": {
      const init = { agent: step.agent, task: step.task, workspaceRoot: step.workspace_root, externalId: step.external_id };
      const started = await (step.parent ? session(step.parent).startChild(init) : client.startSession(init));
      sessions.set(step.session, started);
      return { id: started.id };
    }
    case "end":
      await session(step.session)[Symbol.asyncDispose]();
      return {};
    case "rules":
      return { context: (await session(step.session).rules(step.task)).context };
    case "check": {
      const { effect } = await session(step.session).check(step.action);
      return { effect: nameOf(EffectSchema, effect), permitted: permitted(effect) };
    }
    case "guard":
      tool.ran = 0;
      await session(step.session).guard(step.action, () => {
        tool.ran = (tool.ran ?? 0) + 1;
        if (step.throws) throw new ToolError();
        return { exitCode: step.result.exit_code, output: step.result.output };
      });
      return {};
    case "wait":
      return { state: nameOf(EscalationStateSchema, (await client.wait(step.escalation_id, { timeoutMs: step.timeout_ms })).state) };
    case "skill": {
      const { skill } = await session(step.session).activateSkill(step.name);
      return { files: Object.fromEntries(skill?.files.map(({ path, content }) => [path, content.value]) ?? []) };
    }
    case "verify": {
      const { outcome, feedback } = await session(step.session).verify(step.markdown);
      return { outcome: nameOf(OutcomeSchema, outcome), feedback };
    }
    default:
      throw new Error(`no step is named ${step.do}`);
  }
}

function failure(error: unknown): object {
  if (error instanceof DeniedError)
    return { denied: { text: error.message, escalation_id: error.decision.escalationId, halted: error.decision.halted } };
  if (error instanceof ToolError) return { error: { code: "TOOL" } };
  if (!(error instanceof CharterError)) throw error;
  return { error: { code: Code[error.code].replace(/\B[A-Z]/g, "_$&").toUpperCase(), reason: error.reason, message: error.message } };
}

/** Replaces the objects that stand for what JSON cannot hold. */
function native(_: string, value: unknown): unknown {
  const { $integer, $float, $broken, $repeat } = (value ?? {}) as {
    $integer?: string;
    $float?: string;
    $broken?: string;
    $repeat?: [string, number];
  };
  if ($integer !== undefined) return BigInt($integer);
  if ($float !== undefined) return Number($float);
  if ($broken !== undefined) return `${$broken}\udce9`;
  return $repeat ? $repeat[0].repeat($repeat[1]) : value;
}

for await (const line of createInterface({ input: process.stdin })) {
  const tool = {};
  const reply = await play(JSON.parse(line, native) as Step, tool).catch(failure);
  console.log(JSON.stringify({ ...reply, ...tool }));
}
