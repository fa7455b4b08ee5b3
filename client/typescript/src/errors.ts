import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { Code, type ConnectError } from "@connectrpc/connect";

import { paragraphs, violationText } from "./effect.js";
import { type CheckActionResponse, Effect } from "./gen/charter/v1/action_pb.js";

/** A call to Charter failed, or this package refused its input. */
export class CharterError extends Error {
  override name = "CharterError";

  constructor(
    message: string,
    /** The gRPC status code. */
    readonly code: Code,
    /** The stable name of the cause, such as "SESSION_ENDED", or "" if it has none. */
    readonly reason = "",
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A guard did not run an action, because Charter did not permit it. The message is fit to show to the agent. */
export class DeniedError extends Error {
  override name = "DeniedError";

  /** If the decision's effect is `Effect.ASK`, guard the same action again once a person has approved its escalation. */
  constructor(readonly decision: CheckActionResponse) {
    const ask = decision.effect === Effect.ASK ? `action awaits approval of escalation ${decision.escalationId}` : "action denied";
    super(paragraphs([decision.halted ? "session halted" : ask, ...decision.violations.map(violationText)].join("; "), decision.context));
  }
}

/** A guarded action ran, and its result could not be recorded. Do not run it again. */
export class UnrecordedError extends CharterError {
  override name = "UnrecordedError";

  constructor(
    cause: CharterError,
    /** The decision to record the result under, with `Session.record`. */
    readonly decisionId: string,
    /** What the action returned or threw. */
    readonly outcome: PromiseSettledResult<unknown>,
  ) {
    super(`record the result of an action that ran: ${cause.message}`, cause.code, cause.reason, { cause });
  }
}

/** Refuses a request as the server would. */
export function invalidField(field: string, problem: string): CharterError {
  return new CharterError(`${field}: ${problem}`, Code.InvalidArgument, "INVALID_FIELD");
}

export function invalidSetting(message: string): CharterError {
  return new CharterError(message, Code.InvalidArgument);
}

/** Reads the first field of an error's google.rpc.ErrorInfo, which is all that this package needs of that message. */
export function reasonOf(error: ConnectError): string {
  for (const detail of error.details) {
    if ("type" in detail && detail.type === "google.rpc.ErrorInfo") {
      for (const reader = new BinaryReader(detail.value); reader.pos < reader.len;) {
        const [field, wireType] = reader.tag();
        if (field === 1 && wireType === WireType.LengthDelimited) return reader.string();
        reader.skip(wireType, field);
      }
    }
  }
  return "";
}
