"""What a decision means."""

from charter.v1.action_pb2 import EFFECT_ALLOW, EFFECT_ASK, EFFECT_WARN, CheckActionResponse


def permitted(effect: int) -> bool:
    """Whether an action with this effect may run. An effect that this version does not know is a denial."""
    return effect in (EFFECT_ALLOW, EFFECT_WARN)


def confirmable(decision: CheckActionResponse) -> bool:
    """Whether the session's own person may say yes. Put the question to them, never to the agent."""
    stops = [violation for violation in decision.violations if not permitted(violation.effect)]
    return bool(stops) and all(stop.confirm and stop.effect == EFFECT_ASK for stop in stops)


def awaits_approver(decision: CheckActionResponse) -> bool:
    """Whether a decision is an ask that an approver is able to answer with a yes."""
    unshown = any(violation.rule_id == "charter/cannot-be-shown" for violation in decision.violations)
    return decision.effect == EFFECT_ASK and not unshown


def for_agent(decision: CheckActionResponse) -> str:
    """All that a decision has to tell the agent: why it stops or warns, and the rules that came with it."""
    parts = [f"{violation.rule_id}: {violation.message}" for violation in decision.violations]
    if decision.halted:
        parts.insert(0, "session halted")
    elif awaits_approver(decision):
        parts.insert(0, f"action awaits approval of escalation {decision.escalation_id}")
    elif not permitted(decision.effect):
        parts.insert(0, "action denied")
    elif parts:
        parts.insert(0, "action permitted with a warning")
    return paragraphs("; ".join(parts), decision.context)


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text for text in texts if text)
