import { AsyncLocalStorage } from "node:async_hooks";
import { createRequire } from "node:module";

import * as sdk from "@openai/agents";
import type {
  Agent,
  AgentInputItem,
  InputGuardrail,
  NonStreamRunOptions,
  OutputGuardrail,
  Runner,
  RunResult,
  RunState,
  RunToolApprovalItem,
} from "@openai/agents";

import type { WaitOptions } from "../client.js";
import { paragraphs } from "../effect.js";
import type { Escalation } from "../gen/charter/v1/escalation_pb.js";
import { Outcome, type VerifyEvidenceResponse } from "../gen/charter/v1/evidence_pb.js";
import type { Session } from "../session.js";
import { noteFolders } from "./mcp.js";
import { inToolOf, Member, type Team } from "./member.js";
import { governedAgentTools, guardTool, parseArguments, refuseUnlessListed } from "./tools.js";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- The SDK's own bound on an agent's context and output.
type AnyAgent = Agent<any, any>;
type AnyHandoff = Awaited<ReturnType<AnyAgent["getEnabledHandoffs"]>>[number];

const guardrailName = "Charter";
/** At four bytes a character, this fits the server's limit on a task beside the session's own. */
const maxInputLength = 32_000;

export interface GovernOptions {
  /** The names of tools that Charter cannot guard and that may run unchecked, such as "web_search". Any other such tool is an error. */
  unguarded?: readonly string[];
}

export type GovernedRunOptions<Context, A extends AnyAgent> = NonStreamRunOptions<Context, A> & {
  /** The runner to use in place of the SDK's default. */
  runner?: Runner;
};

/** The SDK's result, with the gate's verdict unless the run is interrupted. */
export type GovernedResult<Context, A extends AnyAgent> = RunResult<Context, A> & { verdict?: VerifyEvidenceResponse };

/** Set within `Governed.run`, which sends a rejected answer back to the agent. `feedback` is what it last sent with one. */
const turn = new AsyncLocalStorage<{ feedback?: string }>();
const teams = new WeakMap<Session, Team>();

/** Governs an agent, and every agent that it can hand off to, in a session. The agents themselves are not changed. */
export function govern<A extends AnyAgent>(session: Session, agent: A, options?: GovernOptions): Governed<A> {
  return new Governed(session, agent, options);
}

/**
 * Returns a governed copy of an agent, whose `asTool` makes a tool for another governed agent.
 * It works in a child session, and the caller's final answer covers its work.
 */
export function subagent<A extends AnyAgent>(session: Session, agent: A, { unguarded = [] }: GovernOptions = {}): A {
  const copy = new Copies(teamOf(session), unguarded, false).of(agent);
  const asTool = copy.asTool.bind(copy);
  Object.assign(copy, {
    asTool(...args: Parameters<typeof asTool>) {
      const tool = asTool(...args);
      governedAgentTools.add(Reflect.get(tool, "on"));
      return tool;
    },
  });
  return copy;
}

function teamOf(root: Session): Team {
  const team = teams.get(root) ?? { root, input: "", asks: new Map() };
  teams.set(root, team);
  return team;
}

export class Governed<A extends AnyAgent> {
  /** The governed copy of the agent, for `RunState.fromString` and the SDK's own `run`. There, a rejected answer trips an output guardrail. */
  readonly agent: A;
  readonly #team: Team;

  constructor(session: Session, agent: A, { unguarded = [] }: GovernOptions = {}) {
    this.#team = teamOf(session);
    this.agent = new Copies(this.#team, unguarded, true).of(agent, new Member(this.#team));
  }

  /**
   * Runs the agent, or resumes it from an interrupted run's state. An answer that the gate rejects goes back to
   * the agent with the feedback, until the gate accepts one or records the work as unverified.
   */
  async run<Context = undefined>(
    input: string | AgentInputItem[] | RunState<Context, A>,
    { runner, ...options }: GovernedRunOptions<Context, A> = {},
  ): Promise<GovernedResult<Context, A>> {
    // A CommonJS program has its own copy of the SDK's classes.
    const { run } = this.agent instanceof sdk.Agent ? sdk : (createRequire(import.meta.url)("@openai/agents") as typeof sdk);
    for (let agent = this.agent, feedback: string | undefined; ;) {
      const result = await turn.run({ feedback }, () => (runner ? runner.run(agent, input, options) : run(agent, input, options)));
      const unreadable = result.interruptions.filter(
        ({ rawItem }) => rawItem.type === "function_call" && !parseArguments(rawItem.arguments),
      );
      if (unreadable.length > 0) {
        // The SDK interrupts for arguments that it cannot read. Such a call never runs, and the model is told why.
        for (const item of unreadable) result.state.approve(item);
        input = result.state;
        continue;
      }
      const verdict = result.outputGuardrailResults.findLast(({ guardrail }) => guardrail.name === guardrailName)?.output.outputInfo as
        VerifyEvidenceResponse | undefined;
      if (verdict?.outcome !== Outcome.REJECTED) return Object.assign(result, { verdict });

      feedback = verdict.feedback;
      const message: AgentInputItem = { role: "user", content: feedback };
      const historyIsKept = options.session ?? options.conversationId ?? options.previousResponseId;
      input = historyIsKept ? [message] : [...result.history, message];
      options = { ...options, context: result.runContext, previousResponseId: options.previousResponseId && result.lastResponseId };
      agent = result.lastAgent ?? agent;
      runner &&= withoutInputGuardrails(runner);
    }
  }

  /** Returns the escalations that an interruption awaits. There are none if only the tool's own `needsApproval` asks. */
  escalationIds({ rawItem }: RunToolApprovalItem): string[] {
    return ("callId" in rawItem ? this.#team.asks.get(rawItem.callId) : undefined) ?? [];
  }

  /** Waits until every ask of an interrupted run has an answer. Then pass the run's `state` to `run`, whatever the answers were. */
  wait({ interruptions }: { interruptions: RunToolApprovalItem[] }, options?: WaitOptions): Promise<Escalation[]> {
    return Promise.all(interruptions.flatMap((item) => this.escalationIds(item)).map((id) => this.#team.root.client.wait(id, options)));
  }
}

/** Makes the governed copies of one graph of agents, each once. */
class Copies {
  readonly #copies = new WeakMap<AnyAgent, AnyAgent>();
  readonly #members = new WeakMap<AnyAgent, Member>();

  /** `gated` is false for a graph that answers another agent, not the user. */
  constructor(
    readonly team: Team,
    readonly unguarded: readonly string[],
    readonly gated: boolean,
  ) {}

  of<A extends AnyAgent>(agent: A, member = new Member(this.team, agent.name)): A {
    if (this.#members.has(agent)) return agent;
    const known = this.#copies.get(agent);
    if (known) return known as A;
    // Unlike clone, this keeps the agent's class and its listeners.
    const copy = Object.assign(Object.create(Object.getPrototypeOf(agent) as object) as A, agent);
    this.#copies.set(agent, copy);
    return this.#govern(copy, member);
  }

  #govern<A extends AnyAgent>(agent: A, member: Member): A {
    this.#members.set(agent, member);
    const guardAll = (tools: sdk.Tool[]) => tools.map((tool) => guardTool(tool, member, this.unguarded));
    guardAll(agent.tools); // Refuses now what the first model call would.
    if (agent.prompt) refuseUnlessListed("prompt", "a stored prompt can bring tools that run at the model's provider", this.unguarded);

    // A saved state finds its agents through this list.
    agent.handoffs = agent.handoffs.map((target) => ("onInvokeHandoff" in target ? this.#handoff(target, member) : this.of(target)));
    if (this.gated) {
      const others = ({ name }: { name: string }) => name !== guardrailName;
      agent.inputGuardrails = [this.#noteInput(), ...agent.inputGuardrails.filter(others).map(exceptOnFeedback)];
      agent.outputGuardrails = [...agent.outputGuardrails.filter(others), this.#gate()];
    }
    const base = Object.getPrototypeOf(agent) as AnyAgent;
    const methods: Pick<AnyAgent, "getSystemPrompt" | "getMcpTools" | "getAllTools" | "getEnabledHandoffs" | "clone"> = {
      getSystemPrompt: async (context) => paragraphs(await base.getSystemPrompt.call(agent, context), await member.prompt()),
      getMcpTools: async (...args) => {
        const tools = await base.getMcpTools.apply(agent, args);
        await noteFolders(tools, agent.mcpServers, (server) =>
          base.getMcpTools.apply(Object.create(agent, { mcpServers: { value: [server] } }), args),
        );
        return tools;
      },
      // This is where the tools of MCP servers come in too.
      getAllTools: async (...args) => guardAll(await base.getAllTools.apply(agent, args)),
      getEnabledHandoffs: async (context) =>
        (await base.getEnabledHandoffs.call(agent, context)).map((target) => this.#handoff(target, member)),
      clone: (config) => this.#govern(base.clone.call(agent, config), member),
    };
    return Object.assign(agent, methods);
  }

  #handoff(handoff: AnyHandoff, from: Member): AnyHandoff {
    return handoff.clone({
      agent: this.of(handoff.agent),
      agentName: handoff.agentName,
      onInvokeHandoff: async (context, args) => {
        const target = this.of(await handoff.onInvokeHandoff(context, args));
        const member = this.#members.get(target);
        if (member && member !== from) {
          await from.session(); // So that no two members wait for each other's session.
          member.parent ??= from;
          await member.session();
        }
        return target;
      },
    });
  }

  /** No other hook sees a run's input before the first prompt is built. */
  #noteInput(): InputGuardrail {
    return {
      name: guardrailName,
      runInParallel: false,
      execute: async ({ input }) => {
        const { team } = this;
        if (turn.getStore()?.feedback === undefined && inToolOf.getStore() !== team.root.id) {
          const said = userMessages(input);
          team.input = paragraphs(...said).slice(-maxInputLength);
          // This tells the gate that a turn begins. It forgives one that did nothing, so none may begin within another.
          const followsAnother = team.underWay === undefined ? said.length > 1 : !team.underWay;
          if (followsAnother) await team.root.rules({ task: said.at(-1)?.slice(-maxInputLength), onlyNew: true });
          team.underWay = true;
        }
        return { tripwireTriggered: false, outputInfo: null };
      },
    };
  }

  #gate(): OutputGuardrail {
    return {
      name: guardrailName,
      execute: async ({ agentOutput }) => {
        // An answer to the tool that ran the agent is not final.
        if (inToolOf.getStore() === this.team.root.id) return { tripwireTriggered: false, outputInfo: undefined };
        const looping = turn.getStore();
        const verdict = await this.team.root.verify(answerText(agentOutput), { turnEnd: { held: looping?.feedback !== undefined } });
        this.team.underWay = false;
        const ends = [Outcome.ACCEPTED, Outcome.OPEN, Outcome.UNVERIFIED].includes(verdict.outcome);
        const goesBack = looping !== undefined && verdict.outcome === Outcome.REJECTED;
        // The SDK writes this as JSON, which has no bigint.
        const toJSON = () => ({ outcome: Outcome[verdict.outcome], feedback: verdict.feedback });
        return { tripwireTriggered: !ends && !goesBack, outputInfo: { ...verdict, toJSON } };
      },
    };
  }
}

/** An input guardrail is for the user's words, and could take the gate's for off topic or for an injection. */
function exceptOnFeedback(guardrail: InputGuardrail): InputGuardrail {
  return {
    name: guardrail.name,
    runInParallel: guardrail.runInParallel,
    execute: (args) => {
      const feedback = turn.getStore()?.feedback;
      // A run that a tool starts meanwhile has input of its own.
      const sentBack = feedback !== undefined && userMessages(args.input).at(-1) === feedback;
      return sentBack ? Promise.resolve({ tripwireTriggered: false, outputInfo: null }) : guardrail.execute(args);
    },
  };
}

/** The SDK has no option for this. The copy shares the runner's settings and listeners. */
function withoutInputGuardrails(runner: Runner): Runner {
  if (!runner.config.inputGuardrails?.length) return runner;
  return Object.assign(new (runner.constructor as typeof Runner)(runner.config), runner, { inputGuardrailDefs: [] });
}

function userMessages(input: string | AgentInputItem[]): string[] {
  if (typeof input === "string") return [input];
  const contents = input.flatMap((item) => ("role" in item && item.role === "user" ? [item.content] : []));
  return contents.map((content) =>
    typeof content === "string" ? content : paragraphs(...content.map((part) => ("text" in part ? part.text : ""))),
  );
}

/** The gate reads sentences, and takes what is quoted, as in JSON, for no claim. */
function answerText(output: unknown): string {
  if (typeof output === "string") return output;
  return typeof output === "object" && output !== null ? paragraphs(...Object.values(output).map(answerText)) : "";
}
