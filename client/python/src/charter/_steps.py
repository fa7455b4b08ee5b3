"""The steps of a session, for blocking and asyncio callers alike."""

import asyncio
import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict, TypeVar

from charter._actions import Action, Guarded, Result, Skill, fill, result_of, result_of_error
from charter._calls import Calls
from charter._decisions import awaits_approver, for_agent, paragraphs, permitted
from charter._errors import CharterError, DeniedError, UnrecordedError, invalid
from charter._values import Text, exact, fit, head, tail, text
from charter.v1 import skill_pb2
from charter.v1.action_pb2 import CheckActionRequest, CheckActionResponse, ExplainActionRequest, ExplainActionResponse
from charter.v1.escalation_pb2 import ESCALATION_STATE_OPEN
from charter.v1.evidence_pb2 import (
    RecordResultRequest,
    RecordResultResponse,
    Report,
    TurnEnd,
    VerifyEvidenceRequest,
    VerifyEvidenceResponse,
)
from charter.v1.routing_pb2 import RouteRulesRequest, RouteRulesResponse
from charter.v1.session_pb2 import (
    EndSessionRequest,
    EndSessionResponse,
    GetSessionRequest,
    GetSessionResponse,
    StartSessionRequest,
    StartSessionResponse,
)

T = TypeVar("T")
log = logging.getLogger("charter")

# The server's limits.
_MAX_OUTPUT_BYTES = 16 << 20
_MAX_REPORT_BYTES = 4 << 20
_MAX_TASK_BYTES = 256 << 10
_MAX_FAILURE_BYTES = 16 << 10


class SessionOptions(TypedDict, total=False):
    """The fields of StartSessionRequest, beside the agent and the task."""

    workspace_root: Text
    fleet: str
    task_type: str
    parent_id: str
    external_id: str
    """Finds the session that has this id, and reopens it if it has ended. Only with one is a start retried."""
    workspace_id: str
    labels: Mapping[str, str]
    omit_agent_token: bool
    follows_external_id: str


async def start(calls: Calls, agent: str, task: str, options: SessionOptions) -> StartSessionResponse:
    request = StartSessionRequest(agent=text(agent, "agent"), task=_task(task))
    for field, value in options.items():
        if field not in SessionOptions.__annotations__:
            raise TypeError(f"unknown option {field!r}")
        if isinstance(value, Mapping):
            request.labels.update({text(name, field): text(label, field) for name, label in value.items()})
        elif isinstance(value, bool):
            setattr(request, field, value)
        elif value is not None:
            setattr(request, field, (exact if field.endswith("_id") else text)(value, field))  # type: ignore[arg-type]
    return await calls.call(request, StartSessionResponse)


def _task(task: str) -> str:
    return head(text(task, "task"), _MAX_TASK_BYTES)


@dataclass(frozen=True)
class Steps:
    calls: Calls
    id: str

    async def workspace_root(self) -> str:
        return (await self.calls.call(GetSessionRequest(session_id=self.id), GetSessionResponse)).session.workspace_root

    async def rules(
        self, task: str, paths: Iterable[Text] = (), only_new: bool = False, compacted: bool = False
    ) -> str:
        if isinstance(paths, str):
            raise invalid("paths", "must be a list of paths, not one string")
        request = RouteRulesRequest(
            session_id=self.id,
            task=_task(task),
            paths=[text(path, "paths") for path in paths],
            only_new=only_new,
            compacted=compacted,
        )
        return (await self.calls.call(request, RouteRulesResponse)).context

    async def check(self, action: Action, wait: float | None = 0, call_id: str = "") -> CheckActionResponse:
        request = CheckActionRequest(session_id=self.id, aliases=action.aliases, call_id=call_id)
        started, context = time.monotonic(), ""
        while True:
            # What is checked must be what will run, and the arguments may have changed during a wait.
            request.ClearField("action")
            fill(request.action, action)
            decision = await self.calls.call(request, CheckActionResponse)
            # Rules come only once, so those that came with the ask are kept.
            context = decision.context = paragraphs(context, decision.context)
            left = None if wait is None else wait - (time.monotonic() - started)
            if not awaits_approver(decision) or (left is not None and left <= 0):
                return decision
            log.info("%s awaits approval of escalation %s", request.action.tool, decision.escalation_id)
            if (await self.calls.wait(decision.escalation_id, left)).state == ESCALATION_STATE_OPEN:
                return decision

    async def explain(self, action: Action) -> ExplainActionResponse:
        request = ExplainActionRequest(session_id=self.id)
        fill(request.action, action)
        return await self.calls.call(request, ExplainActionResponse)

    async def record(self, decision_id: str, result: Result, failure_rules: bool = False) -> RecordResultResponse:
        """Set failure_rules only if the agent will be shown the answer's context, which counts as delivered."""
        output = fit(text(result.output, "output"), _MAX_OUTPUT_BYTES)
        request = RecordResultRequest(
            session_id=self.id,
            decision_id=exact(decision_id, "decision_id"),
            output=output,
            background=result.background,
            junit_xml=text(result.junit_xml, "junit_xml"),
            workspace_digest=exact(result.workspace_digest, "workspace_digest"),
        )
        if result.exit_code is not None:
            # Windows gives a crash an unsigned code that int32 cannot hold.
            request.exit_code = result.exit_code - 2**32 if result.exit_code >= 2**31 else result.exit_code
        if failure_rules and result.exit_code != 0:
            request.failure_text = tail(output, _MAX_FAILURE_BYTES)
        return await self.calls.waiter.complete(self.calls.call(request, RecordResultResponse))

    async def guard(self, action: Action, run: Callable[[], Awaitable[T]], wait: float | None) -> Guarded[T]:
        decision = await self.check(action, wait)
        if not permitted(decision.effect):
            raise DeniedError(decision)
        value = await self.run(decision, run)
        try:
            await self.record(decision.decision_id, result_of(value))
        except CharterError as error:
            failure = UnrecordedError(
                error.code, f"the action ran, but was not recorded: {error.message}", error.reason
            )
            failure.value = value
            raise failure from None
        return Guarded(value, decision, for_agent(decision))

    async def run(
        self,
        decision: CheckActionResponse,
        run: Callable[[], Awaitable[T]],
        read_error: Callable[[BaseException], Result] = result_of_error,
    ) -> T:
        """Runs what was permitted. If that fails it is recorded here, since it may have had its effect."""
        try:
            return await run()
        except (Exception, asyncio.CancelledError, KeyboardInterrupt, SystemExit) as error:
            await self.record_or_log(decision, read_error(error))
            raise

    async def record_or_log(self, decision: CheckActionResponse, result: Result, failure_rules: bool = False) -> str:
        """Records where an error would hide the tool's own, or have it run again. Returns text for the agent."""
        try:
            return (await self.record(decision.decision_id, result, failure_rules)).context
        except CharterError as error:
            log.error("the action of decision %s ran, but was not recorded: %s", decision.decision_id, error)
            return "The action ran, but Charter could not record its result, so it is no evidence."

    async def activate_skill(self, name: str, digest: str) -> Skill:
        request = skill_pb2.ActivateSkillRequest(
            session_id=self.id, name=exact(name, "name"), digest=exact(digest, "digest")
        )
        activated = await self.calls.call(request, skill_pb2.ActivateSkillResponse)
        files = {file.path: getattr(file, file.WhichOneof("content") or "text") for file in activated.skill.files}
        return Skill(activated.skill.name, activated.skill.version, files, list(activated.checks))

    async def propose_skill(
        self, name: str, version: str, files: Mapping[str, str | bytes], governance_refs: Sequence[str], generator: str
    ) -> skill_pb2.Skill:
        request = skill_pb2.ProposeSkillRequest(
            session_id=self.id,
            name=exact(name, "name"),
            version=exact(version, "version"),
            governance_refs=governance_refs,
            generator=exact(generator, "generator"),
        )
        for path, content in files.items():
            file = request.files.add(path=exact(path, "files.path"))
            if isinstance(content, bytes):
                file.data = content
            else:
                file.text = exact(content, "files.text")
        return (await self.calls.call(request, skill_pb2.ProposeSkillResponse)).skill

    async def verify(
        self, report: str | Report, workspace_digest: str = "", turn_end: TurnEnd | None = None
    ) -> VerifyEvidenceResponse:
        if not isinstance(report, Report):
            report = Report(markdown=fit(text(report, "report"), _MAX_REPORT_BYTES))
        request = VerifyEvidenceRequest(
            session_id=self.id,
            report=report,
            workspace_digest=exact(workspace_digest, "workspace_digest"),
            turn_end=turn_end,
        )
        return await self.calls.call(request, VerifyEvidenceResponse)

    async def end(self) -> EndSessionResponse:
        ending = self.calls.call(EndSessionRequest(session_id=self.id), EndSessionResponse)
        return await self.calls.waiter.complete(ending)

    async def leave(self, error: BaseException | None) -> None:
        """Ends the session at the end of a block, and never hides the block's own error."""
        try:
            await self.end()
        except CharterError as failure:
            if error is None:
                raise
            log.error("session %s was not ended: %s", self.id, failure)


def blocking(run: Callable[[], T]) -> Callable[[], Awaitable[T]]:
    """Lets a plain function be guarded."""
    _require_callable(run)

    async def call() -> T:
        value = run()
        if inspect.isawaitable(value):
            if inspect.iscoroutine(value):
                value.close()
            raise TypeError("the tool would run only after it was recorded; guard a coroutine with charter.aio")
        return _finished(value)

    return call


def awaiting(run: Callable[[], Awaitable[T] | T]) -> Callable[[], Awaitable[T]]:
    """Lets asyncio guard a plain function too, which has had its effect by the time that it proves to be one."""
    _require_callable(run)

    async def call() -> T:
        value = run()
        return _finished(await value if inspect.isawaitable(value) else value)

    return call


def _require_callable(run: object) -> None:
    if not callable(run):
        raise TypeError("pass the tool to the guard, and not what it returned")


def _finished(value: T) -> T:
    if inspect.isgenerator(value) or inspect.isasyncgen(value):
        raise TypeError("a generator cannot be guarded, since it runs only after it has returned")
    return value
