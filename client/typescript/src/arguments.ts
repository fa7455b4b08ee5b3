import { types } from "node:util";

import type { JsonObject, JsonValue } from "@bufbuild/protobuf";

import { invalidField } from "./errors.js";

/** Where a double, the only number in an action's arguments, begins to skip integers. */
const maxExactInteger = 2n ** 53n;
const maxDepth = 200;

/** Returns a tool's input as JSON. What JSON cannot show is an error, since the rules would judge less than runs. */
export function toArguments(input: unknown, path: string): JsonObject {
  const json = toJson(input, path, []);
  if (typeof json !== "object" || json === null || Array.isArray(json)) throw invalidField(path, "is not an object");
  return json;
}

function toJson(value: unknown, path: string, ancestors: readonly object[]): JsonValue {
  switch (typeof value) {
    case "undefined":
      return null;
    case "boolean":
      return value;
    case "string":
      return value.toWellFormed();
    case "number":
      if (!Number.isFinite(value)) throw invalidField(path, `is ${value}, which JSON cannot hold`);
      return value;
    case "bigint":
      return -maxExactInteger <= value && value <= maxExactInteger ? Number(value) : value.toString();
    case "object":
      break;
    default:
      throw invalidField(path, `is a ${typeof value}, which JSON cannot hold`);
  }
  if (value === null) return null;
  if (ancestors.includes(value)) throw invalidField(path, "contains itself");
  if (ancestors.length >= maxDepth) throw invalidField(path, `is nested more than ${maxDepth} deep`);
  return objectToJson(value, path, [...ancestors, value]);
}

function objectToJson(value: object, path: string, ancestors: readonly object[]): JsonValue {
  // Before toJSON, with which a Buffer would be a list of numbers and an invalid Date null.
  if (types.isUint8Array(value) || types.isDataView(value))
    return bytesToText(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
  if (types.isAnyArrayBuffer(value)) return bytesToText(Buffer.from(value));
  if (types.isDate(value) && Number.isNaN(value.getTime())) throw invalidField(path, "is an invalid Date");

  if ("toJSON" in value && typeof value.toJSON === "function") return toJson((value.toJSON as () => unknown).call(value), path, ancestors);
  if (types.isBoxedPrimitive(value)) return toJson(value.valueOf(), path, ancestors);
  if (types.isRegExp(value)) return toJson(value.toString(), path, ancestors);
  if (Array.isArray(value) || types.isSet(value) || types.isTypedArray(value)) {
    return Array.from(value as Iterable<unknown>, (item, i) => toJson(item, `${path}[${i}]`, ancestors));
  }
  const members = types.isMap(value) ? mapEntries(value, path) : properties(value, path);
  const json = new Map<string, JsonValue>();
  const present = members.filter(([, member]) => member !== undefined);
  // Mended keys come last and in order, so that they take no other's name and the same action comes out the same.
  const broken = present.filter(([key]) => !key.isWellFormed()).sort(([a], [b]) => (a < b ? -1 : 1));
  for (const [key, member] of [...present.filter(([key]) => key.isWellFormed()), ...broken]) {
    let name = key.toWellFormed();
    while (json.has(name)) name += "\uFFFD";
    json.set(name, toJson(member, `${path}.${name}`, ancestors));
  }
  return Object.fromEntries(json);
}

/** Not base64, with which one stray byte would hide a command from the rules. */
function bytesToText(bytes: Buffer): string {
  return bytes.toString("utf8");
}

function mapEntries(map: ReadonlyMap<unknown, unknown>, path: string): [string, unknown][] {
  const entries = new Map<string, unknown>();
  for (const [key, value] of map) {
    if (!["string", "number", "bigint", "boolean"].includes(typeof key))
      throw invalidField(path, "is a Map with a key that is not text, a number or a boolean");
    const name = String(key);
    if (entries.has(name)) throw invalidField(path, `is a Map with two keys that read ${JSON.stringify(name)}`);
    entries.set(name, value);
  }
  return [...entries];
}

/** Returns what a tool could read of an object: its fields and getters, and those that it inherits. */
function properties(value: object, path: string): [string, unknown][] {
  const names = new Set(Object.keys(value));
  let prototype = Object.getPrototypeOf(value) as object | null;
  // Not a comparison with Object.prototype, since an object from another realm has that realm's.
  const isInstance = prototype !== null && Object.getPrototypeOf(prototype) !== null;
  for (; prototype !== null && Object.getPrototypeOf(prototype) !== null; prototype = Object.getPrototypeOf(prototype) as object | null) {
    for (const [name, property] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      if ("get" in property || (property.enumerable === true && typeof property.value !== "function")) names.add(name);
    }
  }
  if (types.isNativeError(value)) names.add("name").add("message");
  if (isInstance && (names.size === 0 || Symbol.toStringTag in value || Symbol.iterator in value || Symbol.asyncIterator in value)) {
    throw invalidField(
      path,
      `is a ${value.constructor.name || "value"} whose contents cannot be read; pass plain data, or give it a toJSON method`,
    );
  }
  return [...names].map((name) => [name, Reflect.get(value, name)]);
}
