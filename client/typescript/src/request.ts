import { randomBytes } from "node:crypto";

import { create, type DescField, type DescMessage, type DescMethod, isMessage, type Message, ScalarType } from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel, StructSchema } from "@bufbuild/protobuf/wkt";

import { toArguments } from "./arguments.js";
import { invalidField } from "./errors.js";
import { ActionService, CheckActionRequestSchema } from "./gen/charter/v1/action_pb.js";
import { PublishRequestSchema } from "./gen/charter/v1/constitution_pb.js";
import { EvidenceService, VerifyEvidenceRequestSchema } from "./gen/charter/v1/evidence_pb.js";
import { RouteRulesRequestSchema, RoutingService } from "./gen/charter/v1/routing_pb.js";
import { SessionService, StartSessionRequestSchema } from "./gen/charter/v1/session_pb.js";

type Fields = Record<string, unknown>;

/** Returns a copy of a request to send. Protobuf alone would drop a misspelt field, and empty an object that is not plain. */
export function prepare(method: DescMethod, init: unknown): Message {
  return create(method.input, copyMessage(method.input, init, "", describesWork(method)));
}

/**
 * Reports whether a call tells of what an agent does, where text that is not Unicode is mended.
 * Other calls store what they are given, such as a rule or a name, and that must not change unnoticed.
 */
function describesWork(method: DescMethod): boolean {
  return (
    [ActionService, EvidenceService, RoutingService].some((service) => service === method.parent) ||
    method === SessionService.method.startSession
  );
}

function copyMessage(schema: DescMessage, init: unknown, path: string, mend: boolean): Fields {
  const given = plainObject(init, path || "request");
  const pathOf = (name: string) => (path ? `${path}.${name}` : name);
  for (const key of Object.keys(given)) {
    if (key !== "$typeName" && key !== "$unknown" && !schema.members.some((member) => member.localName === key)) {
      throw invalidField(
        pathOf(key),
        `is not a field of ${schema.name}, which has ${schema.members.map((member) => member.localName).join(", ")}`,
      );
    }
  }
  const copy: Fields = {};
  for (const member of schema.members) {
    const name = member.localName;
    const value = given[name];
    if (value === undefined || value === null) continue;
    if (member.kind === "field") {
      // Two ids that differ could be mended into one.
      copy[name] = copyField(member, value, pathOf(name), mend && !/_(id|digest)$/.test(member.name));
      continue;
    }
    const choice = plainObject(value, pathOf(name));
    const field = member.fields.find((candidate) => candidate.localName === choice.case);
    if (field) copy[name] = { case: choice.case, value: copyField(field, choice.value, pathOf(field.localName), mend) };
    else if (Object.values(choice).some((part) => part !== undefined))
      throw invalidField(pathOf(name), `needs a case of ${member.fields.map((f) => f.localName).join(" or ")}`);
  }
  return copy;
}

function copyField(field: DescField, value: unknown, path: string, mend: boolean): unknown {
  const copyOne = (item: unknown, itemPath: string) => {
    if (field.message?.typeName === StructSchema.typeName) return toArguments(item, itemPath);
    if (field.message) return copyMessage(field.message, item, itemPath, mend);
    if (field.enum && typeof item !== "number") throw invalidField(itemPath, `is not a value of ${field.enum.name}`);
    return field.scalar === ScalarType.STRING ? validText(item, itemPath, mend) : item;
  };
  switch (field.fieldKind) {
    case "list":
      if (!Array.isArray(value)) throw invalidField(path, "is not an array");
      return value.map((item, i) => copyOne(item, `${path}[${i}]`));
    case "map": {
      const entries = value instanceof Map ? [...(value as Map<unknown, unknown>)] : Object.entries(plainObject(value, path));
      return Object.fromEntries(entries.map(([key, item]) => [validText(key, path, false), copyOne(item, `${path}.${String(key)}`)]));
    }
    default:
      return copyOne(value, path);
  }
}

function plainObject(value: unknown, path: string): Fields {
  if (Object.prototype.toString.call(value) !== "[object Object]") throw invalidField(path, "is not a plain object");
  return value as Fields;
}

function validText(value: unknown, path: string, mend: boolean): string {
  if (typeof value !== "string") throw invalidField(path, "is not a string");
  if (!mend && !value.isWellFormed()) throw invalidField(path, "is not valid Unicode");
  return value.toWellFormed();
}

/**
 * Reports whether a call may be sent again when its outcome is unknown, and gives the request an id where
 * the server needs one to recognise a repeat. The protos mark the other safe calls.
 */
export function makeRepeatable(method: DescMethod, request: Message): boolean {
  if (isMessage(request, CheckActionRequestSchema)) {
    request.callId ||= newId();
    return true;
  }
  if (isMessage(request, VerifyEvidenceRequestSchema)) {
    request.requestId ||= newId();
    return true;
  }
  if (isMessage(request, StartSessionRequestSchema)) return request.externalId !== "";
  // A repeat would leave out the rules of an answer that was lost.
  if (isMessage(request, RouteRulesRequestSchema)) return !request.onlyNew;
  if (isMessage(request, PublishRequestSchema)) return request.dryRun;
  return method.idempotency !== MethodOptions_IdempotencyLevel.IDEMPOTENCY_UNKNOWN;
}

/** An id need only be unique in its session, and the ledger stores it. */
export function newId(): string {
  return randomBytes(12).toString("base64url");
}
