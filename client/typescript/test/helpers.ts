import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect as connectTcp, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { TestContext } from "node:test";
import { promisify } from "node:util";

import type { JsonObject } from "@bufbuild/protobuf";
import { type Client, connect, type Session } from "@charter-governance/client";
import { Resolution } from "@charter-governance/client/v1/escalation";

const dataDir = process.env.CHARTER_DATA_DIR ?? assert.fail("run these tests with `npm test`, which starts their server");
export const addr = readFileSync(join(dataDir, "addr"), "utf8").trim();
export const token = readFileSync(join(dataDir, "orchestrator.token"), "utf8").trim();
export const admin = connect({ tokenFile: join(dataDir, "admin.token") });

export function start(task = "", client: Client = connect()): Promise<Session> {
  return client.startSession({ agent: "tester", task, workspaceRoot: `/${randomUUID()}` });
}

export async function answer(id: string | undefined, resolution = Resolution.APPROVE, reason = ""): Promise<void> {
  await admin.escalations.resolveEscalation({ id, resolution, reason });
}

/** Returns the bodies of a session's ledger entries of one kind. */
export async function entries(sessionId: string, kind: string): Promise<JsonObject[]> {
  const { events } = await admin.audit.listEvents({ sessionId, kinds: [kind] });
  return events.sort((a, b) => Number(a.seq - b.seq)).map((event) => event.body ?? {});
}

/** The ledger keeps only this of most outputs. */
export function digest(output: string): string {
  return `sha256:${createHash("sha256").update(output).digest("hex")}`;
}

/** Returns the id of a session's first escalation, once it is raised. */
export async function raised(sessionId: string): Promise<string> {
  for await (const { events } of admin.watch({ sessionId, kinds: ["escalation_raised"], fromStart: true })) {
    const id = events[0]?.body?.id;
    if (typeof id === "string") return id;
  }
  assert.fail("the watch ended");
}

export function folder(t: TestContext, files: Record<string, string | Uint8Array> = {}): string {
  const dir = mkdtempSync(join(tmpdir(), "charter-test-"));
  t.after(() => {
    rmSync(dir, { recursive: true });
  });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** Runs a program that imports this package, and returns what it printed. One that does not exit by itself fails. */
export async function program(source: string, type = "module"): Promise<string> {
  const { stdout } = await promisify(execFile)(process.execPath, [`--input-type=${type}`, "-e", source], {
    cwd: import.meta.dirname,
    timeout: 60_000,
  });
  return stdout.trim();
}

export interface Front {
  addr: string;
  /** Breaks every connection. */
  cut(): void;
  /** Sees each piece that the server sends. If it returns false, the connection breaks in its place. */
  passes: (data: Buffer) => boolean;
}

/** Puts a listener in front of the server. */
export async function front(t: TestContext, listener: Server, event = "connection"): Promise<Front> {
  const sockets = new Set<Socket>();
  const self: Front = {
    addr: "",
    passes: () => true,
    cut() {
      for (const socket of sockets) socket.destroy();
    },
  };
  listener.on(event, (client: Socket) => {
    const server = connectTcp(Number(addr.split(":")[1]), "127.0.0.1");
    for (const socket of [client, server]) sockets.add(socket.on("error", () => undefined));
    client.pipe(server);
    server.on("data", (data) => {
      if (self.passes(data)) client.write(data);
      else self.cut();
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    self.cut();
    listener.close();
  });
  self.addr = `localhost:${(listener.address() as AddressInfo).port}`;
  return self;
}
