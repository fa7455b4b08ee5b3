import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";

import type { MCPServer, Tool } from "@openai/agents";

/** The folders from which the relative paths of an MCP server's tool may start. MCP does not say which it is. */
export const toolFolders = new WeakMap<Tool, string[]>();

/** Notes the folders of each tool's server. The SDK hides which server that is, so `toolsOf` lists one server's tools again. */
export async function noteFolders(tools: Tool[], servers: MCPServer[], toolsOf: (server: MCPServer) => Promise<Tool[]>): Promise<void> {
  // The SDK cuts a long name, and adds a hash to one that two servers would share.
  const stem = ({ name }: Tool) => name.replace(/_[0-9a-f]{8}$/, "").slice(0, 50);
  for (const server of servers) {
    const folders = foldersOf(server);
    if (folders.length === 0) continue;
    const own = new Set((servers.length === 1 ? tools : await toolsOf(server)).map(stem));
    for (const tool of tools) if (own.has(stem(tool))) toolFolders.set(tool, [...(toolFolders.get(tool) ?? []), ...folders]);
  }
}

/** Returns the folder that a server runs in, unless that is the top, and those among its arguments, alone or as --option=FOLDER. */
function foldersOf(server: MCPServer): string[] {
  // MCPServerStdio has no public way to its command.
  const { params } = (server as { underlying?: { params?: { command?: string; args?: string[]; cwd?: string } } }).underlying ?? {};
  if (!params?.command) return [];
  const dir = resolve(params.cwd ?? "");
  const given = (params.args ?? []).map((argument) => argument.replace(/^-[^=]*=?/, "").replace(/^~(?=\/|$)/, homedir)).filter(Boolean);
  const paths = [...given.map((path) => resolve(dir, path)), ...(dir === dirname(dir) ? [] : [dir])];
  return [...new Set(paths.flatMap(folderNames))];
}

function folderNames(path: string): string[] {
  try {
    return statSync(path).isDirectory() ? [path, realpathSync(path)] : [];
  } catch {
    return []; // Most arguments are not paths.
  }
}
