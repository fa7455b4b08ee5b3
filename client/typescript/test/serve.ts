// Runs a command beside a new server, which it finds through CHARTER_DATA_DIR.
// The server is $CHARTER_TEST_BINARY, or else is built from this checkout.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const [command = "", ...args] = process.argv.slice(2);
const root = join(import.meta.dirname, "..");
const dir = mkdtempSync(join(tmpdir(), "charter-typescript-"));
const dataDir = join(dir, "data");
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("CHARTER_"));
const env = { ...Object.fromEntries(inherited), CHARTER_DATA_DIR: dataDir };

const binary = process.env.CHARTER_TEST_BINARY ?? join(dir, "charter");
if (!process.env.CHARTER_TEST_BINARY) execFileSync("go", ["build", "-o", binary, "../../cmd/charter"], { cwd: root, stdio: "inherit" });

const server = spawn(binary, ["serve", "--listen", "127.0.0.1:0", "--http", "", "--log-level", "warn"], {
  env,
  stdio: ["ignore", "ignore", "inherit"],
});
const stopped = once(server, "exit");
try {
  while (!["addr", "admin.token", "orchestrator.token"].every((name) => existsSync(join(dataDir, name)))) {
    if (server.exitCode !== null || server.signalCode !== null) throw new Error("the server did not start");
    await sleep(50);
  }
  const governance = join(dir, "governance");
  execFileSync(binary, ["init", governance], { env, stdio: "pipe" });
  cpSync(join(root, "test", "governance"), governance, { recursive: true });
  execFileSync(binary, ["apply", governance], { env, encoding: "utf8" });

  const [status] = (await once(spawn(command, args, { env, stdio: "inherit" }), "exit")) as [number | null];
  process.exitCode = status ?? 1;
} finally {
  server.kill();
  await stopped;
  rmSync(dir, { recursive: true });
}
