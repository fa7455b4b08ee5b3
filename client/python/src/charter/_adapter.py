"""What the adapters of frameworks have in common."""

import contextlib
import weakref
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from charter._actions import Result, result_of_error
from charter._decisions import for_agent, paragraphs
from charter._errors import CharterError
from charter._handles import BaseSession
from charter._steps import Steps, log, start
from charter._values import plain
from charter.v1.action_pb2 import CheckActionResponse
from charter.v1.evidence_pb2 import OUTCOME_ACCEPTED, OUTCOME_OPEN, OUTCOME_REJECTED, TurnEnd, VerifyEvidenceResponse

T = TypeVar("T")

# Starts the message that sends an agent back, which tells it from the user's own in any stored history.
_FEEDBACK = "Charter's gate did not accept your answer."

# The session within one of whose tools the code is running.
_in_tool_of = ContextVar("charter_in_tool_of", default="")
# The session of each tool that is running in this process. A plain thread does not inherit the variable above.
_running: dict[object, str] = {}


class UnguardedToolError(Exception):
    """An agent has a tool whose calls Charter would never see."""


def require_guarded(name: str, why: str, unguarded: Collection[str]) -> None:
    if name not in ({unguarded} if isinstance(unguarded, str) else unguarded):
        raise UnguardedToolError(f"Charter cannot guard {name}: {why}. To run it unchecked, give unguarded=[{name!r}].")


@dataclass
class _Turns:
    """Where the conversation stands, which all of a session's agents share."""

    number: int = 0
    # It is None until an agent acts in this process.
    under_way: bool | None = None


class Member:
    """One of a framework's agents: it acts in the session, or in a child that is started when first needed."""

    def __init__(self, session_id: str, child: str, turns: _Turns) -> None:
        self._child, self._turns = child, turns
        self._id = "" if child else session_id
        self._rules: tuple[tuple[int, str], str] | None = None

    async def steps(self, root: Steps, task: str = "") -> Steps:
        self._turns.under_way = True
        if not self._id:
            # The external id lets a run that is resumed by another process find the child, and its approvals.
            started = await start(
                root.calls,
                self._child,
                task,
                {"parent_id": root.id, "external_id": f"{root.id}/{self._child}", "omit_agent_token": True},
            )
            self._id = started.session.id
        return Steps(root.calls, self._id)

    async def rules(self, root: Steps, said: Sequence[str], first_call: bool) -> str:
        """Returns the rules for the user's latest message. They are routed once a turn, so the prompt stays cached."""
        task = next((message for message in reversed(said) if not message.startswith(_FEEDBACK)), "")
        turns = self._turns
        # The gate forgives a turn that did nothing, so one must never seem to begin in the middle of another.
        follows_another = len(said) > 1 if turns.under_way is None else not turns.under_way
        if follows_another and first_call and not _held(said) and not self._in_tool(root):
            await root.rules(task, only_new=True)  # This is what tells the gate that a turn begins.
            turns.number += 1
        steps = await self.steps(root, task)
        known = self._rules
        if known is None or known[0] != (turns.number, task):
            # A system prompt keeps nothing of the last one, so it needs every rule, and not only the new.
            known = self._rules = (turns.number, task), await steps.rules(task)
        return known[1]

    async def gate(self, root: Steps, answer: object, said: Sequence[str]) -> VerifyEvidenceResponse | None:
        """Verifies a final answer against the whole session's work. A subagent's answer to its caller is not final."""
        if self._in_tool(root):
            return None
        verdict = await root.verify(_sentences(answer), turn_end=TurnEnd(held=_held(said)))
        self._turns.under_way = False
        if verdict.outcome not in (OUTCOME_ACCEPTED, OUTCOME_OPEN, OUTCOME_REJECTED):
            log.warning("the work of session %s is unverified: %s", root.id, verdict.reason or verdict.feedback)
        return verdict

    def _in_tool(self, root: Steps) -> bool:
        """Whether a tool runs this agent. A child is taken to be inside any tool of the session that is running."""
        return _in_tool_of.get() == root.id or (bool(self._child) and root.id in _running.copy().values())


_teams: weakref.WeakKeyDictionary[BaseSession, tuple[dict[str, Member], _Turns]] = weakref.WeakKeyDictionary()


def member(session: BaseSession, child: str) -> Member:
    members, turns = _teams.setdefault(session, ({}, _Turns()))
    return members.setdefault(child, Member(session.id, child, turns))


def _sentences(answer: object) -> str:
    """Returns the texts in an answer. The gate takes what is quoted, as in JSON, for no claim."""
    if isinstance(answer, str):
        return answer
    if isinstance(answer, dict | list):
        return paragraphs(*map(_sentences, answer.values() if isinstance(answer, dict) else answer))
    try:
        converted = plain(answer, "answer")
    except CharterError:
        return _sentences(getattr(answer, "__dict__", ""))
    return _sentences(converted) if isinstance(converted, str | dict | list) else ""


def unchecked(tool: str, error: CharterError) -> str:
    """Returns what the model is told of a call whose check failed."""
    log.error("%s was not run, since its check failed: %s", tool, error)
    return f"action denied; Charter could not check it: {error}"


async def run_permitted(
    root: Steps,
    steps: Steps,
    decision: CheckActionResponse,
    run: Callable[[], Awaitable[T]],
    read: Callable[[T], Result],
    read_error: Callable[[BaseException], Result] = result_of_error,
) -> tuple[T, str]:
    """Runs a tool and records its result. Returns its value, and what Charter has for the model."""
    _running[key := object()] = root.id
    try:
        with setting(_in_tool_of, root.id):
            value = await steps.run(decision, run, read_error)
    finally:
        del _running[key]
    return value, paragraphs(for_agent(decision), await steps.record_or_log(decision, read(value), failure_rules=True))


def feedback(verdict: VerifyEvidenceResponse) -> str:
    """Returns the message that sends an agent back. The server counts rejections, so this cannot go on for ever."""
    return paragraphs(_FEEDBACK, verdict.feedback)


def _held(said: Sequence[str]) -> bool:
    return bool(said) and said[-1].startswith(_FEEDBACK)


@contextlib.contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    previous = variable.set(value)
    try:
        yield
    finally:
        variable.reset(previous)
