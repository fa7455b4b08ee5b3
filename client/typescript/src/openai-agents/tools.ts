import { isDeepStrictEqual } from "node:util";

import type { ApplyPatchOperation, ApplyPatchResult, ApplyPatchTool, FunctionTool, ShellResult, ShellTool, Tool } from "@openai/agents";

import { type Action, toolAction } from "../action.js";
import { paragraphs } from "../effect.js";
import { invalidField, invalidSetting } from "../errors.js";
import { newId } from "../request.js";
import { resultOf } from "../result.js";
import { toolFolders } from "./mcp.js";
import { type Member, partId } from "./member.js";
import type { Call } from "./readings.js";
import { declared, withoutFolder } from "./schema.js";

/** The tools that run a governed agent. */
export const governedAgentTools = new WeakSet<object>();

export function refuseUnlessListed(name: string, why: string, unguarded: readonly string[]): void {
  if (!unguarded.includes(name))
    throw invalidSetting(
      `Charter cannot guard ${name}: ${why}. To let it run unchecked, list ${JSON.stringify(name)} in the option "unguarded".`,
    );
}

/** Returns a copy of a tool that is guarded, or the tool itself if it cannot be and is listed as unguarded. */
export function guardTool(tool: Tool, member: Member, unguarded: readonly string[]): Tool {
  if (tool.type === "function") {
    // The SDK does not say which agent such a tool runs.
    if ("on" in tool && !governedAgentTools.has(tool.on as object)) {
      refuseUnlessListed(
        tool.name,
        "it runs an agent whose tools are out of reach, so make it with subagent(session, agent).asTool()",
        unguarded,
      );
    }
    return guardFunction(tool, member);
  }
  if (tool.type === "apply_patch") return guardEditor(tool, member);
  if (tool.type === "shell" && tool.shell) return guardShell(tool, member);
  refuseUnlessListed(
    tool.name,
    tool.type === "computer" ? "rules cannot judge clicks and keys" : "it runs at the model's provider",
    unguarded,
  );
  return tool;
}

/** Keeps the properties under which the SDK hides a tool's namespace and validator. */
function copyWith<T extends object>(original: T, changes: Partial<T>): T {
  const descriptors = { ...Object.getOwnPropertyDescriptors(original), ...Object.getOwnPropertyDescriptors(changes) };
  return Object.create(Object.getPrototypeOf(original) as object, descriptors as PropertyDescriptorMap) as T;
}

/** Returns the model's arguments, or undefined unless they are a JSON object. */
export function parseArguments(text: string): object | undefined {
  try {
    const input: unknown = JSON.parse(text);
    return typeof input === "object" && input !== null && !Array.isArray(input) ? input : undefined;
  } catch {
    return undefined;
  }
}

/** A strict tool would drop an argument that its schema lacks, and any other tool may ignore it. */
function functionCall(tool: FunctionTool, input: unknown): Call {
  const { properties = {}, additionalProperties } = tool.parameters as { properties?: object; additionalProperties?: unknown };
  const known = Object.keys(properties);
  const action = toolAction(tool.name, input);
  if (typeof input !== "object" || input === null) return { action };
  if (tool.strict && additionalProperties === false && known.length > 0) {
    const unknown = Object.keys(input).find((name) => !known.includes(name));
    if (unknown !== undefined) throw invalidField(unknown, `is not an argument of ${tool.name}`);
  }
  const ifOther = (kept: unknown) => (isDeepStrictEqual(kept, input) ? undefined : toolAction(tool.name, kept));
  return {
    action,
    folders: toolFolders.get(tool),
    declared: ifOther(declared(input, tool.parameters)),
    unmoved: ifOther(withoutFolder(input, tool.parameters)),
  };
}

function guardFunction(tool: FunctionTool, member: Member): FunctionTool {
  return copyWith(tool, {
    async needsApproval(context, input, callId = newId()) {
      const own = await tool.needsApproval(context, input, callId);
      return (await member.ask(callId, [() => functionCall(tool, input)])) || own;
    },
    // The SDK skips needsApproval for a call that was approved locally, so only this check lets a tool run.
    async invoke(context, text, details) {
      const input = parseArguments(text);
      if (!input) return "Charter did not run this call: its arguments are not a JSON object";
      const options = {
        signal: details?.signal,
        result: (value: unknown) => resultOf(textOf(value) ?? value),
      };
      const call = await member.guard(
        partId(details?.toolCall?.callId),
        () => functionCall(tool, input),
        () => tool.invoke(context, text, details),
        options,
      );
      if (!call.ran) return call.refusal;
      if (!call.advice) return call.value;
      const plain = tool.outputSchema ? undefined : textOf(call.value);
      if (plain !== undefined) return paragraphs(plain, call.advice);
      member.note(call.advice);
      return call.value;
    },
  });
}

/** Returns a tool's output if it is all text, as a string or as the content items of MCP. */
function textOf(output: unknown): string | undefined {
  if (typeof output === "string") return output;
  const items = [output].flat() as ({ type?: unknown; text?: unknown } | null | undefined)[];
  const texts = items.map((item) => (item?.type === "text" ? item.text : undefined)).filter((text) => typeof text === "string");
  return texts.length > 0 && texts.length === items.length ? texts.join("\n") : undefined;
}

/** The SDK gives a shell and an editor the same object that it gave needsApproval, but not the call's id. */
const callIds = new WeakMap<object, string>();

/** Leaves an ask to Charter's approver, where the tool's own handler would answer for them. */
function ownApproval(tool: ShellTool | ApplyPatchTool, member: Member): ShellTool["onApproval"] {
  const { onApproval } = tool;
  // The SDK takes an answer that is neither yes nor no as pending.
  return (
    onApproval &&
    (async (context, item) =>
      "callId" in item.rawItem && member.team.asks.has(item.rawItem.callId) ? ({} as { approve: boolean }) : onApproval(context, item))
  );
}

function guardShell(tool: Extract<ShellTool, { shell: object }>, member: Member): ShellTool {
  const bash = (command: string) => (): Call => ({ action: { tool: "Bash", command } });
  const resultOfRun = ({ output }: ShellResult) => {
    const outcome = output.at(-1)?.outcome;
    return {
      exitCode: outcome?.type === "exit" ? outcome.exitCode : null,
      output: output.flatMap(({ stdout, stderr }) => [stdout, stderr].filter(Boolean)).join("\n"),
    };
  };
  return copyWith(tool, {
    onApproval: ownApproval(tool, member),
    async needsApproval(context, action, callId = newId()) {
      callIds.set(action, callId);
      const own = await tool.needsApproval(context, action, callId);
      return (await member.ask(callId, action.commands.map(bash))) || own;
    },
    shell: {
      // One at a time, since a rule may hold a command back until the one before has passed.
      async run(action) {
        let all: ShellResult = { output: [] };
        for (const [index, command] of action.commands.entries()) {
          const call = await member.guard(
            partId(callIds.get(action), index),
            bash(command),
            () => tool.shell.run({ ...action, commands: [command] }),
            { result: resultOfRun },
          );
          if (!call.ran) {
            const stderr = paragraphs(call.refusal, index + 1 < action.commands.length ? "The commands after it did not run either." : "");
            return { ...all, output: [...all.output, { stdout: "", stderr, outcome: { type: "exit", exitCode: null } }] };
          }
          member.note(call.advice);
          all = { ...all, ...call.value, output: [...all.output, ...call.value.output] };
          if (call.value.output.at(-1)?.outcome.type === "timeout") break;
        }
        return all;
      },
    },
  });
}

function guardEditor(tool: ApplyPatchTool, member: Member): ApplyPatchTool {
  const { editor } = tool;
  const guard = async (operation: ApplyPatchOperation, edit: () => Promise<unknown>): Promise<ApplyPatchResult> => {
    const run = async () => ((await edit()) ?? {}) as ApplyPatchResult;
    const result = ({ status, output }: ApplyPatchResult) => ({ exitCode: status === "failed" ? 1 : 0, output });
    const call = await member.guard(partId(callIds.get(operation)), () => ({ action: patchAction(operation) }), run, { result });
    return call.ran ? { ...call.value, output: paragraphs(call.value.output, call.advice) } : { status: "failed", output: call.refusal };
  };
  return copyWith(tool, {
    onApproval: ownApproval(tool, member),
    async needsApproval(context, operation, callId = newId()) {
      callIds.set(operation, callId);
      const own = await tool.needsApproval(context, operation, callId);
      return (await member.ask(callId, [() => ({ action: patchAction(operation) })])) || own;
    },
    editor: {
      createFile: (operation, context) => guard(operation, () => editor.createFile(operation, context)),
      updateFile: (operation, context) => guard(operation, () => editor.updateFile(operation, context)),
      deleteFile: (operation, context) => guard(operation, () => editor.deleteFile(operation, context)),
    },
  });
}

function patchAction(operation: ApplyPatchOperation): Action {
  const verb = { create_file: "Add", update_file: "Update", delete_file: "Delete" }[operation.type];
  const moveTo = "moveTo" in operation ? operation.moveTo : undefined;
  // A patch cannot name such a file, and an empty one is refused.
  if (/[\r\n]/.test(operation.path + (moveTo ?? ""))) return { tool: "apply_patch" };
  const lines = [
    `*** ${verb} File: ${operation.path}`,
    moveTo && `*** Move to: ${moveTo}`,
    "diff" in operation && operation.diff.replace(/\n$/, ""),
  ];
  return { tool: "apply_patch", content: ["*** Begin Patch", ...lines.filter(Boolean), "*** End Patch\n"].join("\n") };
}
