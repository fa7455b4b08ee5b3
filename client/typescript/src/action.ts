import type { JsonObject, MessageInitShape } from "@bufbuild/protobuf";

import { toArguments } from "./arguments.js";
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

/** Returns the action for a call of a named tool. A tool with a built-in name also needs that tool's own fields. */
export function toolAction(tool: string, input: unknown): Action {
  const action: Action = { tool, arguments: input as object | undefined };
  let json: JsonObject | undefined;
  const text = (...names: string[]) => {
    const members = (json ??= toArguments(input, "action.arguments"));
    return names.map((name) => members[name]).find((value) => typeof value === "string");
  };
  switch (tool) {
    case "Bash":
      return { ...action, command: text("command", "cmd"), cwd: text("cwd", "workdir") };
    case "Read":
    case "Write":
    case "Edit":
      return {
        ...action,
        path: text("path", "file_path", "filePath"),
        content: text("content", "new_string"),
        oldContent: text("old_string"),
      };
    case "apply_patch":
      return { ...action, content: text("patch", "input", "content") };
    default:
      return action;
  }
}
