import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import type { DescService } from "@bufbuild/protobuf";
import { Code, confirmable, connect, DeniedError, Effect, Outcome, type Session, UnrecordedError } from "@charter-governance/client";
import { Resolution } from "@charter-governance/client/v1/escalation";
import { SessionState } from "@charter-governance/client/v1/session";

import { addr, admin, answer, digest, entries, front, program, raised, start, token } from "./helpers.js";

const ls = { tool: "Bash", command: "ls" };
const stateOf = async ({ id }: Pick<Session, "id">) => (await admin.sessions.getSession({ sessionId: id })).session?.state;

test("the client has every service", async () => {
  const methods = Object.values(connect()).map((service: object) => Object.keys(service).join());
  const generated = join(import.meta.dirname, "../dist/gen/charter/v1");
  for (const file of readdirSync(generated).filter((name) => name.endsWith(".js"))) {
    const exported = Object.values((await import(join(generated, file))) as Record<string, { kind?: string }>);
    for (const service of exported.filter((value): value is DescService => value.kind === "service")) {
      assert.ok(methods.includes(service.methods.map((method) => method.localName).join()), service.name);
    }
  }
});

test("a session ends with its block, however that ends", async () => {
  const ids: string[] = [];
  const client = connect();
  assert.equal(await client.withSession({ agent: "a" }, ({ id }) => ids.push(id)), 1);
  await assert.rejects(
    client.withSession({ agent: "a" }, ({ id }) => {
      ids.push(id);
      throw new Error("the work failed");
    }),
    /the work failed/,
  );
  {
    await using session = await start();
    ids.push(session.id, (await session.startChild({ agent: "child" })).id);
    assert.equal(await stateOf(session), SessionState.ACTIVE);
  }
  assert.deepEqual(await Promise.all(ids.map((id) => stateOf({ id }))), Array(4).fill(SessionState.ENDED));
});

test("a guarded function keeps its value, and no parameter goes unseen", async () => {
  const session = await start();
  const refund = session.guarded("refund", ({ amount }: { amount: number }) => amount * 2);
  assert.equal(await refund({ amount: 20 }), 40);
  await assert.rejects(refund({ amount: 501 }), DeniedError);
  await assert.rejects((refund as (...input: object[]) => Promise<number>)({ amount: 1 }, { amount: 501 }), /given 2 parameters/);

  const bash = session.guarded("Bash", ({ command }: { command: string | Buffer }) => command);
  await assert.rejects(bash({ command: "git push --force" }), /no-force-push/);
  await assert.rejects(bash({ command: Buffer.from("git push --force") }), /no-force-push/);
  const write = session.guarded(
    (path, content) => ({ tool: "Write", path, content }),
    (path: string, content: string) => path + content,
  );
  assert.equal(await write("a.txt", "!"), "a.txt!");
  await assert.rejects(write("vault/a.txt", "!"), /vault/);
});

test("a built-in tool's file has one name, and its content stays out of the ledger", async () => {
  const session = await start();
  const write = session.guarded("Write", (input: Record<string, string>) => input.file_path);
  await assert.rejects(write({ path: "a.txt", file_path: "vault/a.txt" }), /both path and file_path/);
  await write({ file_path: "a.txt", content: "a private text", mode: "append" });
  const stored = JSON.stringify(await entries(session.id, "decision"));
  assert.match(stored, /append/);
  assert.doesNotMatch(stored, /private/);
});

test("a generator, which would run after its record, is refused", async () => {
  const rows = (await start()).guarded("rows", function* () {
    yield 1;
  });
  await assert.rejects(rows(), /generator cannot be guarded/);
});

test("the exit code and output are read from what a tool returns or throws", async () => {
  const session = await start();
  const script = ["-c", "echo out; echo err >&2; exit 3"];
  const tools: [run: () => unknown, exitCode: number | undefined, output: string][] = [
    [() => spawnSync("sh", script), 3, "out\n\nerr\n"],
    [() => promisify(execFile)("sh", script), 3, "out\n\nerr\n"],
    [() => ({ exitCode: 0, output: Buffer.from([0x61, 0xe9]) }), 0, "a\uFFFD"],
    [() => ({ exitCode: 2 ** 32 - 1, output: "w" }), -1, "w"],
    [() => ({ status: 0, output: "a", id: 2n ** 60n }), undefined, '{"status":0,"output":"a","id":"1152921504606846976"}'],
    [() => ({ callback: () => 1 }), undefined, "{ callback: [Function: callback] }"],
    [() => Promise.reject(Object.assign(new Error("gone"), { code: 0 })), 1, "Error: gone"],
    [() => Promise.reject(Object.assign(new Error("stopped"), { name: "AbortError" })), undefined, "AbortError: stopped"],
    [() => ({ output: "a\n", exit_code: 2 }), 2, "a\n"],
    [() => JSON.stringify({ stdout: "a\n", exitCode: 0 }), undefined, "a\n"],
    [() => JSON.stringify({ stdout: "a\n", returncode: 3 }), 3, "a\n"],
    [() => "{a", undefined, "{a"],
  ];
  for (const [run] of tools) await session.guard(ls, run).catch(() => undefined);
  const results = await entries(session.id, "result");
  assert.deepEqual(
    results.map((result) => [result.exit_code, result.output_digest]),
    tools.map(([, exitCode, output]) => [exitCode, digest(output)]),
  );
});

test("an abort stops an action that has not begun, and one that has is recorded", async () => {
  const session = await start();
  await assert.rejects(
    session.guard(ls, () => assert.fail("it ran"), { signal: AbortSignal.abort() }),
    { code: Code.Canceled },
  );
  const controller = new AbortController();
  const run = () => {
    controller.abort();
    return "done";
  };
  assert.equal(await session.guard(ls, run, { signal: controller.signal }), "done");
  assert.equal((await entries(session.id, "result")).length, 1);
});

test("an action that ran unrecorded keeps its value", async () => {
  const session = await start();
  const agent = connect({ addr, token: session.agentToken }).session(session.id);
  const error = await agent.guard(ls, () => "a.txt").catch((error: unknown) => error);
  assert.ok(error instanceof UnrecordedError);
  assert.deepEqual([error.code, error.outcome], [Code.PermissionDenied, { status: "fulfilled", value: "a.txt" }]);
  assert.equal((await session.record(error.decisionId)).decisionId, error.decisionId);
});

test("a warning is passed on", async () => {
  const advice: string[] = [];
  await (await start()).guard({ tool: "export" }, () => "", { onAdvice: (text) => advice.push(text) });
  assert.match(advice.join(), /Charter warns, exports: /);
});

test("a guard waits for the approver", async () => {
  const guard = (session: Session, wait: boolean | number, signal?: AbortSignal) =>
    session.guard({ tool: "deploy" }, () => "deployed", { wait, signal });
  const [approved, rejected, aborted] = [await start(), await start(), await start()];
  const controller = new AbortController();
  await Promise.all([
    guard(approved, true).then((value) => {
      assert.equal(value, "deployed");
    }),
    raised(approved.id).then((id) => answer(id)),
    assert.rejects(guard(rejected, true), { name: "DeniedError", message: /Not today/ }),
    raised(rejected.id).then((id) => answer(id, Resolution.REJECT, "Not today")),
    assert.rejects(guard(aborted, true, controller.signal), { code: Code.Canceled }),
    raised(aborted.id).then(() => {
      controller.abort();
    }),
    assert.rejects(guard(await start(), 50), /awaits approval/),
  ]);
});

test("a guard does not wait for what nobody can approve", async () => {
  const action = { tool: "deploy", arguments: { text: "line\n".repeat(300_000) } };
  await assert.rejects(
    (await start()).guard(action, () => assert.fail("it ran"), { wait: true }),
    /cannot-be-shown/,
  );
});

test("only a confirmation is for the session's own person", async () => {
  const { violations } = await (await start()).check({ tool: "deploy" });
  const confirmation = violations.map((violation) => ({ ...violation, confirm: true }));
  const warning = violations.map((violation) => ({ ...violation, effect: Effect.WARN }));
  assert.deepEqual([[], violations, warning, [...confirmation, ...violations], [...confirmation, ...warning]].map(confirmable), [
    false,
    false,
    false,
    false,
    true,
  ]);
});

test("a skill is proposed, and is not served until it is approved", async () => {
  const session = await start();
  const text = "---\nname: greet\ndescription: Greet a customer by name\n---\nSay hello.\n";
  const { skill } = await session.proposeSkill({
    name: "greet",
    version: "1.0.0",
    files: [{ path: "SKILL.md", content: { case: "text", value: text } }],
  });
  await assert.rejects(session.activateSkill("greet"), { code: Code.FailedPrecondition });
  await admin.skills.approveSkill({ name: "greet", version: "1.0.0", digest: skill?.digest });
  assert.equal((await session.activateSkill("greet")).skill?.files[0]?.content.value, text);
  assert.equal((await session.verify("I greeted them.")).outcome, Outcome.ACCEPTED);
});

test("a connection that breaks under a call is retried, and the approval is not lost", async (t) => {
  const link = await front(t, createServer());
  const session = await start("", connect({ addr: link.addr, token }));
  const { escalationId } = await session.check({ tool: "deploy" });
  await answer(escalationId);
  let lost = 0;
  link.passes = (data) => !data.includes(escalationId) || ++lost > 2;
  assert.equal(await session.guard({ tool: "deploy" }, () => "deployed"), "deployed");
  assert.equal(lost, 3);
});

test("a watch outlasts a broken connection, and neither misses nor repeats an entry", async (t) => {
  const link = await front(t, createServer());
  const session = await start();
  const [made, seen]: [string[], unknown[]] = [[], []];
  for await (const { events } of connect({ addr: link.addr, token }).watch({ sessionId: session.id, kinds: ["decision"] })) {
    seen.push(...events.map((event) => event.body?.call_id));
    if (seen.length === 3) break;
    if (seen.length < made.length) continue;
    link.cut();
    made.push(`call-${made.length}`);
    await session.check(ls, { callId: made.at(-1) });
  }
  assert.deepEqual(seen, made);
});

test("closing the client ends its waits and watches", async () => {
  const client = connect();
  const session = await start("", client);
  const waiting = client.wait((await session.check({ tool: "deploy" })).escalationId);
  const watch = client.watch({ sessionId: session.id, kinds: ["result"] });
  await watch.next();
  const ended = Promise.all(
    [
      waiting,
      (async () => {
        for await (const batch of watch) assert.deepEqual(batch.events, []);
      })(),
    ].map((call) => assert.rejects(call, { code: Code.Canceled })),
  );
  client.close();
  await ended;
  await assert.rejects(session.check(ls), { message: "the client is closed" });
});

test("large results and many checks share one connection", async () => {
  const session = await start();
  const large = Array.from({ length: 2 }, () => session.guard(ls, () => "😀".repeat(5_000_000)));
  await Promise.all([...large, ...Array.from({ length: 200 }, () => session.guard(ls, () => "a"))]);
  const { events } = await admin.audit.listEvents({ sessionId: session.id, kinds: ["result"], pageSize: 1000 });
  assert.equal(events.length, 202);
});

test("a finished program exits by itself", async (t) => {
  const silent = createServer((socket) => socket.on("error", () => undefined).resume());
  await once(silent.listen(0, "127.0.0.1"), "listening");
  t.after(() => silent.close());
  const silentAddr = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const output = await program(`
    import { Code, connect } from "@charter-governance/client";
    for await (const batch of connect().watch()) break;
    for (const scheme of ["http", "https"]) {
      const client = connect({ addr: scheme + "://${silentAddr}", token: "a", timeoutMs: 200 });
      await client.startSession({ agent: "a" }).catch((error) => console.log(Code[error.code]));
    }`);
  assert.equal(output, "DeadlineExceeded\nDeadlineExceeded");
});
