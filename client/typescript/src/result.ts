import { inspect, types } from "node:util";

import { toArguments } from "./arguments.js";

/** The most output that the server accepts, and the most of it that it searches for rules about a failure. */
const maxOutputBytes = 16 << 20;
const maxFailureBytes = 16 << 10;

/** What happened when an action ran. */
export interface Result {
  /** Leave it out when it is not known, which Charter never takes for zero. */
  exitCode?: number | null;
  /** Standard output and error. Past 16 MiB its middle is left out. */
  output?: string | Uint8Array;
  /** The action is still running, and so proves nothing. */
  background?: boolean;
  /** The report that the run wrote, if any. */
  junitXml?: string;
  /** Any digest of the workspace's files as the action ended. */
  workspaceDigest?: string;
}

const isText = (value: unknown) => typeof value === "string" || types.isUint8Array(value);
const resultFields: Record<string, ((value: unknown) => boolean) | undefined> = {
  exitCode: Number.isInteger,
  output: isText,
  background: (value) => typeof value === "boolean",
  junitXml: (value) => typeof value === "string",
  workspaceDigest: (value) => typeof value === "string",
};

/** Reads what a tool returned: a Result, a finished process of node:child_process or execa, or else any value, as its output. */
export function resultOf(value: unknown): Result {
  if (value === undefined) return {};
  if (isText(value)) return printedResult(value) ?? { output: value };
  if (typeof value !== "object" || value === null) return { output: describe(value) };
  const fields = Object.entries(value as Record<string, unknown>).filter(([, field]) => field !== undefined && field !== null);
  if (fields.length > 0 && fields.every(([name, field]) => Object.hasOwn(resultFields, name) && resultFields[name]?.(field)))
    return Object.fromEntries(fields);
  return processResult(value) ?? { output: describe(value) };
}

/** Reads what a tool threw. Of an action that was aborted, nobody knows how it ended. */
export function resultOfError(error: unknown): Result {
  const failed = typeof error === "object" && error !== null ? processResult(error) : undefined;
  const message = types.isNativeError(error) ? `${error.name}: ${error.message}` : describe(error);
  const aborted = error instanceof Error && error.name === "AbortError";
  const exitCode = failed?.exitCode === 0 ? undefined : failed?.exitCode;
  return { exitCode: exitCode ?? (aborted ? undefined : 1), output: failed?.output || message };
}

function processResult(value: object): { exitCode: number | undefined; output: string } | undefined {
  const { stdout, stderr, output, exitCode, exit_code, returncode, return_code, status, code } = value as Record<string, unknown>;
  const named = [exitCode, exit_code, returncode, return_code].filter(Number.isInteger);
  const streams = [stdout, stderr].filter(isText);
  if (streams.length === 0 && named.length > 0 && isText(output)) streams.push(output);
  if (streams.length === 0) return undefined;
  return {
    exitCode: [...named, status, code].find(Number.isInteger) as number | undefined,
    output: streams.map(decode).filter(Boolean).join("\n"),
  };
}

/** Reads a process that a tool gave as JSON. A command could have printed that text itself, so only a failure is believed. */
function printedResult(text: string | Uint8Array): Result | undefined {
  if (typeof text !== "string" || !text.startsWith("{")) return undefined;
  try {
    const result = processResult(JSON.parse(text) as object);
    return result?.exitCode === 0 ? { output: result.output } : result;
  } catch {
    return undefined;
  }
}

/** An action that ran is recorded, whatever it returned. */
function describe(value: unknown): string {
  try {
    return JSON.stringify(toArguments({ value }, "output").value ?? null);
  } catch {
    return inspect(value);
  }
}

function decode(output: string | Uint8Array): string {
  return typeof output === "string" ? output : new TextDecoder("utf-8", { ignoreBOM: true }).decode(output);
}

/** Makes an output fit the server's limit. It keeps the end, where test runners print their totals. */
export function fitOutput(output: string | Uint8Array): string {
  const text = decode(output);
  if (Buffer.byteLength(text) <= maxOutputBytes) return text;
  const gap = "\n[output left out]\n";
  const half = (maxOutputBytes - gap.length) >> 1;
  // A streaming decoder holds back a character that the cut has split.
  const head = new TextDecoder().decode(Buffer.from(text.slice(0, half)).subarray(0, half), { stream: true });
  return head + gap + lastBytes(text, half);
}

export function failureText(output: string): string {
  return lastBytes(output, maxFailureBytes);
}

function lastBytes(text: string, limit: number): string {
  const bytes = Buffer.from(text.slice(-limit)).subarray(-limit);
  const firstWhole = bytes.findIndex((byte) => (byte & 0xc0) !== 0x80);
  return bytes.toString("utf8", Math.max(firstWhole, 0));
}
