import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { Code, connect } from "@charter-governance/client";

import { admin, entries, start } from "./helpers.js";

class Order {
  readonly id = 7;
  readonly #total = 501;
  get total() {
    return this.#total;
  }
}

class Sealed {
  readonly #amount = 501;
  amount() {
    return this.#amount;
  }
}

const shared = { a: 1 };
const kept: [name: string, given: unknown, received: unknown][] = [
  ["undefined", { gone: undefined, list: [undefined, 1] }, { list: [null, 1] }],
  ["a Date", new Date(0), "1970-01-01T00:00:00.000Z"],
  ["a Map", new Map<unknown, unknown>().set("a", new Set([1, "b"])).set(2, true), { a: [1, "b"], 2: true }],
  ["bytes that are text", [Buffer.from("é"), new Uint8Array([0, 104, 105]).subarray(1), new Uint8Array([104]).buffer], ["é", "hi", "h"]],
  ["other bytes", new Uint8Array([0x61, 0xe9]), "a\uFFFD"],
  ["a typed array", new Float32Array([1.5]), [1.5]],
  ["a class instance", new Order(), { id: 7, total: 501 }],
  ["inherited data", Object.create({ amount: 501 }), { amount: 501 }],
  ["toJSON", new URL("https://example.com/a"), "https://example.com/a"],
  ["boxed values and patterns", [Object("a"), Object(1), /a+/i], ["a", 1, "/a+/i"]],
  ["an error", new RangeError("far"), { name: "RangeError", message: "far" }],
  [
    "objects of no or another realm",
    [Object.create(null), runInNewContext("({a: {}, b: new Map([['c', 1]])})")],
    [{}, { a: {}, b: { c: 1 } }],
  ],
  [
    "keys that mean something to JavaScript",
    JSON.parse('{"__proto__": {"a": 1}, "$typeName": "x", "toJSON": 1}'),
    JSON.parse('{"__proto__": {"a": 1}, "$typeName": "x", "toJSON": 1}'),
  ],
  [
    "keys that are not Unicode",
    { "a\udc01": 2, "a\udc00": 1, "a\uFFFD": 0 },
    { "a\uFFFD": 0, "a\uFFFD\uFFFD": 1, "a\uFFFD\uFFFD\uFFFD": 2 },
  ],
  ["one object in two places", [shared, shared], [shared, shared]],
  ["bigints", [-(2n ** 53n), 2n ** 53n + 1n, 10n ** 30n], [-(2 ** 53), "9007199254740993", "1" + "0".repeat(30)]],
];

for (const [name, given, received] of kept) {
  test(`an approver sees ${name}`, async () => {
    const { escalationId } = await (await start()).check({ tool: "deploy", arguments: { value: given } });
    const { escalation } = await admin.escalations.getEscalation({ id: escalationId });
    assert.deepEqual(escalation?.action?.arguments, { value: received });
  });
}

test("the arguments themselves may be a Map or an instance, or look like a message", async () => {
  const session = await start();
  for (const input of [
    new Map([["amount", 501]]),
    Object.assign(new Order(), { amount: 501 }),
    { $typeName: "google.protobuf.Struct", fields: {}, amount: 501 },
  ]) {
    const { violations } = await session.check({ tool: "refund", arguments: input });
    assert.match(violations[0]?.message ?? "", /finance team|made by a person/);
  }
});

test("what the rules could not see is refused, and its place is named", async () => {
  const cycle: Record<string, unknown> = {};
  cycle.self = [cycle];
  const deep = Array.from({ length: 10_000 }).reduce<object>((inner) => ({ inner }), {});
  const refused: [action: object, message: RegExp][] = [
    [{ arguments: { a: [NaN] } }, /^action\.arguments\.a\[0\]: is NaN/],
    [{ arguments: { a: -Infinity } }, /a: is -Infinity/],
    [{ arguments: cycle }, /self\[0\]: contains itself/],
    [{ arguments: deep }, /nested more than 200/],
    [{ arguments: { a: () => 1 } }, /a: is a function/],
    [{ arguments: { a: new Date(NaN) } }, /a: is an invalid Date/],
    [{ arguments: { a: new Sealed() } }, /a: is a Sealed whose contents cannot be read/],
    [{ arguments: { a: Promise.resolve(1) } }, /a: is a Promise/],
    [{ arguments: { a: new URLSearchParams("a=1") } }, /a: is a URLSearchParams/],
    [{ arguments: new Map([[{}, 1]]) }, /a key that is not text/],
    [{ arguments: new Map<unknown, number>().set(1, 1).set("1", 2) }, /two keys that read "1"/],
    [{ arguments: '{"amount": 501}' }, /^action\.arguments: is not an object/],
    [{ arguments: [501] }, /^action\.arguments: is not an object/],
    [{ args: { amount: 501 } }, /^action\.args: is not a field of Action/],
    [{ command: ["git", "push"] }, /^action\.command: is not a string/],
  ];
  const session = await start();
  for (const [action, message] of refused) {
    const guarded = session.guard({ tool: "refund", ...action }, () => assert.fail("it ran"));
    await assert.rejects(guarded, { code: Code.InvalidArgument, reason: "INVALID_FIELD", message });
  }
  assert.deepEqual(await entries(session.id, "decision"), []);
});

test("text that is not Unicode is refused in an id, and in what is stored as given", async () => {
  await assert.rejects(connect().startSession({ agent: "a", externalId: "\ud800" }), { message: "externalId: is not valid Unicode" });
  await assert.rejects(admin.fleets.createFleet({ name: "\ud800" }), { message: "name: is not valid Unicode" });
  assert.equal((await start("caf\ud800")).task, "caf\uFFFD");
});

test("a value of the wrong type is the caller's error, not an outage", async () => {
  await assert.rejects((await start()).rules({ maxRules: 1.5 }), { code: Code.InvalidArgument, message: /max_rules/ });
});
