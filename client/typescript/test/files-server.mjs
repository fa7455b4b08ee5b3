// An MCP server whose write_file, like the reference server's, starts a path at its last argument and ignores what its schema lacks.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";

const folder = process.argv.length > 2 ? process.argv.at(-1).replace("--root=", "") : ".";
const properties = { path: { type: "string" }, content: { type: "string" } };
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "files", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "write_file", inputSchema: { type: "object", properties } }] }),
  "tools/call"({ arguments: { path, content } }) {
    mkdirSync(dirname(resolve(folder, path)), { recursive: true });
    writeFileSync(resolve(folder, path), content);
    return { content: [{ type: "text", text: "written" }] };
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: "no such method" } };
  process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, ...answer }) + "\n");
}
