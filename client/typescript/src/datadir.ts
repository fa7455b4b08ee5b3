import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

import { parseAddress } from "./address.js";
import { invalidSetting } from "./errors.js";

/** What `charter login` keeps: a token, and how its server was reached. */
export interface Login {
  addr?: string;
  ca_file?: string;
  tls?: boolean;
  plaintext?: boolean;
  token: string;
}

export function findDataDir(given: string | undefined): string {
  const dir = given || process.env.CHARTER_DATA_DIR;
  if (dir) return resolve(dir);
  const xdg = process.env.XDG_DATA_HOME ?? "";
  return isAbsolute(xdg) ? join(xdg, "charter") : join(homedir(), ".local", "share", "charter");
}

/** Returns the text of a small file without the space around it, or undefined for the errors that mean "absent". */
export function readValue(path: string, absent: readonly string[] = ["ENOENT"]): string | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    if (absent.includes(code)) return undefined;
    throw invalidSetting(`read ${path}: ${message}`);
  }
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes).trim();
  if (!text) throw invalidSetting(`${path} is empty`);
  return text;
}

export function requireValue(path: string, what: string): string {
  const text = readValue(path);
  if (text === undefined) throw invalidSetting(`${what} ${path} does not exist`);
  return text;
}

/** The folder of logins may be another account's. */
const noLogin = ["ENOENT", "EACCES", "EPERM"];

export function latestLoginAddress(dir: string): string | undefined {
  return readValue(join(dir, "logins", "latest"), noLogin);
}

/** Returns the member's login to a server. A person's whole role is never for an orchestrator. */
export function readLogin(dir: string, addr: string): Login | undefined {
  const path = join(dir, "logins", `${encodeURIComponent(parseAddress(addr).hostPort.toLowerCase())}.member.json`);
  const text = readValue(path, noLogin);
  if (text === undefined) return undefined;
  try {
    const login = JSON.parse(text) as Partial<Login>;
    if (typeof login.token === "string" && login.token) return { ...login, token: login.token };
  } catch {
    // The parser's message would quote the token.
  }
  throw invalidSetting(`${path} is not a login: run \`charter login\` again`);
}
