import type { MessageInitShape } from "@bufbuild/protobuf";

import { toArguments } from "./arguments.js";
import { invalidField } from "./errors.js";
import type { ActionSchema, LocalFactsSchema } from "./gen/charter/v1/action_pb.js";

/** One tool call, in the form that rules match. */
export interface Action {
  /** "Bash" has `command`. "Write", "Edit" and "Read" have `path`. "apply_patch" has the patch in `content`. Any other has `arguments`. */
  tool: string;
  /** The tool's input, as native values: an object, a class instance or a Map. */
  arguments?: object;
  command?: string;
  cwd?: string;
  /** Absolute, or relative to `cwd`. Resolve symbolic links first. */
  path?: string;
  content?: string;
  oldContent?: string;
  facts?: MessageInitShape<typeof LocalFactsSchema>;
}

/** The transport turns the arguments into JSON, whatever the generated type says. */
export function actionInit(action: Action): MessageInitShape<typeof ActionSchema> {
  return action as MessageInitShape<typeof ActionSchema>;
}

const fileFields = {
  path: ["path", "file_path", "filePath"],
  content: ["content", "new_string"],
  oldContent: ["old_content", "old_string"],
};

/** The fields of each built-in tool, with the names that its arguments may have. */
const builtIn = new Map<string, Record<string, string[]>>([
  ["Bash", { command: ["command", "cmd"], cwd: ["cwd", "workdir"] }],
  ["Read", fileFields],
  ["Write", fileFields],
  ["Edit", fileFields],
  ["apply_patch", { content: ["patch", "input", "content"] }],
]);

/** Returns the action for a call of a named tool. One with a built-in name needs that tool's own fields. */
export function toolAction(tool: string, input: unknown): Action {
  const fields = builtIn.get(tool);
  if (!fields) return { tool, arguments: input as object | undefined };
  const others = new Map(Object.entries(toArguments(input, "action.arguments")));
  const action: Action = { tool };
  for (const [field, names] of Object.entries(fields)) {
    const [name, second] = names.filter((candidate) => typeof others.get(candidate) === "string");
    if (name === undefined) continue;
    if (second) throw invalidField("action.arguments", `has both ${name} and ${second}, and only one could be judged`);
    Object.assign(action, { [field]: others.get(name) });
    // The ledger keeps arguments, and must not keep a file's content.
    others.delete(name);
  }
  return others.size > 0 ? { ...action, arguments: others } : action;
}
