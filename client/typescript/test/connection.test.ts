import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { createServer } from "node:tls";
import { inspect } from "node:util";

import { Code, connect, type Options } from "@charter-governance/client";

import { resolveConnection } from "../dist/connection.js";
import { addr, folder, front, start, token } from "./helpers.js";

/** Resolves a connection in an environment of its own. It connects to nothing. */
async function found(t: TestContext, env: Record<string, string>, options: Options = {}): Promise<string> {
  const saved = { ...process.env };
  delete process.env.CHARTER_DATA_DIR;
  Object.assign(process.env, { HOME: folder(t), XDG_DATA_HOME: "" }, env);
  try {
    const connection = resolveConnection(options);
    return `${connection.url} ${await connection.token()}`;
  } finally {
    for (const name of Object.keys(process.env)) Reflect.deleteProperty(process.env, name);
    Object.assign(process.env, saved);
  }
}

const local = { addr: "127.0.0.1:9\n", "orchestrator.token": "local\n", "admin.token": "admin\n" };
const under = (prefix: string) => Object.fromEntries(Object.entries(local).map(([name, text]) => [prefix + name, text]));

test("the data folder is found as the command line finds it", async (t) => {
  const want = "http://127.0.0.1:9 local";
  assert.equal(await found(t, { HOME: folder(t, under(".local/share/charter/")), XDG_DATA_HOME: "relative" }), want);
  assert.equal(await found(t, { XDG_DATA_HOME: folder(t, under("charter/")) }), want);
  assert.equal(await found(t, { XDG_DATA_HOME: folder(t), CHARTER_DATA_DIR: folder(t, local) }), want);
  assert.equal(await found(t, { CHARTER_DATA_DIR: folder(t) }, { dataDir: folder(t, local) }), want);
  await assert.rejects(found(t, {}), /no orchestrator\.token in .*charter serve/);
});

test("options come before variables, and variables before files", async (t) => {
  const env = { CHARTER_DATA_DIR: folder(t, local), CHARTER_TOKEN: " variable\n" };
  assert.equal(await found(t, env), "http://127.0.0.1:9 variable");
  assert.equal(await found(t, { CHARTER_TOKEN: "variable" }), "http://127.0.0.1:7420 variable");
  assert.equal(await found(t, { ...env, CHARTER_ADDR: "charter.example:1" }), "https://charter.example:1 variable");
  assert.equal(
    await found(t, { ...env, CHARTER_ADDR: "charter.example:1" }, { addr: "[::1]:2", token: "option" }),
    "http://[::1]:2 option",
  );
  await assert.rejects(found(t, env, { token: "" }), /the token is empty/);
});

test("a token leaves the machine only by TLS, and the local server's never does", async (t) => {
  const dataDir = folder(t, local);
  assert.equal(await found(t, {}, { addr: "https://charter.example", token: "a" }), "https://charter.example:443 a");
  assert.equal(await found(t, {}, { addr: "127.0.0.1.example:1", token: "a" }), "https://127.0.0.1.example:1 a");
  assert.equal(await found(t, {}, { addr: "charter.example:1", token: "a", plaintext: true }), "http://charter.example:1 a");
  assert.equal(await found(t, {}, { dataDir, tls: true }), "https://127.0.0.1:9 local");
  assert.equal(await found(t, { CHARTER_CA_FILE: "/missing" }, { dataDir }), "http://127.0.0.1:9 local");
  assert.equal(await found(t, {}, { dataDir: folder(t, { ...local, addr: "charter.example:1" }) }), "http://charter.example:1 local");
  await assert.rejects(found(t, {}, { addr: "http://charter.example:1", token: "a" }), /off loopback/);
  await assert.rejects(found(t, {}, { addr: "https://localhost:1", token: "a", plaintext: true }), /both TLS and plaintext/);
  await assert.rejects(found(t, {}, { dataDir, addr: "charter.example:1" }), /not sent elsewhere/);
  for (const bad of ["localhost", "localhost:1/path", "localhost:1@charter.example:1", "localhost:99999", "ftp://localhost:1"]) {
    await assert.rejects(found(t, {}, { addr: bad, token: "a" }), /is not host:port/);
  }
});

test("a member's login is used, and never draws a program away from a local server", async (t) => {
  const logins = {
    "logins/latest": "https://Charter.example\n",
    "logins/charter.example%3A443.member.json": '{"addr": "https://Charter.example", "token": "member"}',
    "logins/charter.example%3A443.full-role.json": '{"addr": "https://Charter.example", "token": "whole"}',
    "logins/plain.example%3A1.member.json": '{"addr": "plain.example:1", "plaintext": true, "token": "plain"}',
    "logins/broken.example%3A1.member.json": '{"token": secret}',
  };
  const dataDir = folder(t, { ...local, ...logins });
  assert.equal(await found(t, {}, { dataDir: folder(t, logins) }), "https://Charter.example:443 member");
  assert.equal(await found(t, {}, { dataDir }), "http://127.0.0.1:9 local");
  assert.equal(await found(t, {}, { dataDir, addr: "charter.example:443" }), "https://charter.example:443 member");
  assert.equal(await found(t, {}, { dataDir, addr: "plain.example:1" }), "http://plain.example:1 plain");
  await assert.rejects(
    found(t, {}, { dataDir, addr: "broken.example:1" }),
    (error) => inspect(error).includes("is not a login") && !inspect(error).includes("secret"),
  );
});

test("a token file is read on every call, however an editor saved it", async (t) => {
  const tokenFile = join(folder(t, { token: "stale" }), "token");
  const client = connect({ addr, tokenFile });
  await assert.rejects(start("", client), { code: Code.Unauthenticated });
  const text = `\ufeff${token}\r\n`;
  for (const saved of [Buffer.from(text), Buffer.from(text, "utf16le"), Buffer.from(text, "utf16le").swap16()]) {
    writeFileSync(tokenFile, saved);
    assert.ok((await start("", client)).id);
  }
});

test("a token source that hangs or fails permits nothing", async () => {
  await assert.rejects(start("", connect({ addr, timeoutMs: 10, token: () => new Promise(() => undefined) })), {
    code: Code.DeadlineExceeded,
  });
  await assert.rejects(start("", connect({ addr, token: () => Promise.reject(new Error("no vault")) })), {
    code: Code.Unauthenticated,
    message: /no vault/,
  });
});

test("no token is printed", async () => {
  const client = connect({ addr, token });
  const session = await start("", client);
  const failure = (call: Promise<unknown>) =>
    call.then(
      () => assert.fail("the call succeeded"),
      (error: unknown) => error,
    );
  const errors = [
    await failure(client.fleets.createFleet({ name: "a" })),
    await failure(start("", connect({ addr, token: () => `${token}\n` }))),
  ];
  const printed = inspect([client, session, errors], { depth: null, showHidden: true }) + JSON.stringify([client, session, errors]);
  assert.ok(session.agentToken && printed.includes(session.id));
  assert.ok(!printed.includes(token) && !printed.includes(session.agentToken));
});

test("TLS trusts the CA file and nothing else", async (t) => {
  const dir = folder(t);
  const [key, caFile] = [join(dir, "key.pem"), join(dir, "cert.pem")];
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", caFile, ...subject], {
    stdio: "ignore",
  });
  const secure = await front(
    t,
    createServer({ key: readFileSync(key), cert: readFileSync(caFile), ALPNProtocols: ["h2"] }),
    "secureConnection",
  );

  assert.ok((await start("", connect({ addr: secure.addr, token, caFile }))).id);
  await assert.rejects(start("", connect({ addr: `https://${secure.addr}`, token })), {
    code: Code.Unavailable,
    message: /self-signed certificate/,
  });
  assert.throws(() => connect({ addr: secure.addr, token, caFile: key }), /holds no PEM certificate/);
});
