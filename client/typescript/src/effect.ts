import { type CheckActionResponse, Effect, type Violation } from "./gen/charter/v1/action_pb.js";

/** Reports whether an action with this effect may run. An effect that this version does not know is a denial. */
export function permitted(effect: Effect): boolean {
  return effect === Effect.ALLOW || effect === Effect.WARN;
}

/**
 * Reports whether all that stops an action is rules with `effect: confirm`, so that the session's
 * own person may say yes. Put the question to them, never to the agent.
 */
export function confirmable(violations: readonly Violation[]): boolean {
  const stops = violations.filter((violation) => !permitted(violation.effect));
  return stops.length > 0 && stops.every((violation) => violation.confirm && violation.effect === Effect.ASK);
}

/** Reports whether a decision is an ask that an approver is able to approve. */
export function approvable(decision: CheckActionResponse): boolean {
  return decision.effect === Effect.ASK && !decision.violations.some((violation) => violation.ruleId === "charter/cannot-be-shown");
}

export function violationText(violation: Violation): string {
  return `${violation.ruleId}: ${violation.message}`;
}

export function warningText(violation: Violation): string {
  return `Charter warns, ${violationText(violation)}`;
}

export function paragraphs(...texts: (string | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
