"""The client for asyncio. It belongs to no one event loop."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from google.protobuf.message import Message

from charter._actions import Action, Guarded, Result, Skill
from charter._calls import Calls, Reply, Watch
from charter._handles import BaseClient, BaseSession
from charter._steps import SessionOptions, awaiting, start
from charter._values import Text
from charter._waiting import ASYNCIO
from charter.v1 import skill_pb2
from charter.v1.action_pb2 import CheckActionResponse
from charter.v1.audit_pb2 import WatchEventsRequest, WatchEventsResponse
from charter.v1.escalation_pb2 import Escalation
from charter.v1.evidence_pb2 import RecordResultResponse, Report, TurnEnd, VerifyEvidenceResponse
from charter.v1.session_pb2 import EndSessionResponse

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Client", "Session", "start_session"]

T = TypeVar("T")


async def start_session(agent: str, task: str = "", **options: Unpack[SessionOptions]) -> Session:
    """Starts a session on a client of its own, which closes at the end of the session's `async with` block."""
    client = Client()
    try:
        session = await client.start_session(agent, task, **options)
    except BaseException:
        client.close()
        raise
    session._owns_client = True
    return session


class Client(BaseClient):
    """A connection to Charter, which tasks may share."""

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    @property
    def _calls(self) -> Calls:
        return Calls(self._connection, ASYNCIO)

    async def start_session(self, agent: str, task: str = "", **options: Unpack[SessionOptions]) -> Session:
        """Starts a session, or finds the one that has `external_id`."""
        started = await start(self._calls, agent, task, options)
        return Session(self, started.session.id, started.agent_token)

    def session(self, session_id: str) -> Session:
        """Returns a handle on a session that exists already. It makes no call."""
        return Session(self, session_id)

    async def wait(self, escalation_id: str, timeout: float | None = None) -> Escalation:
        """Returns an escalation once it is no longer open, or still open after `timeout` seconds.

        Once it has begun, the wait outlasts lost connections and restarts. After an approval, check the action again.
        """
        return await self._calls.wait(escalation_id, timeout)

    async def call(self, request: Message, reply: type[Reply], *, timeout: float | None = None) -> Reply:
        """Calls the method that takes this request, with the token, a deadline and safe retries."""
        return await self._calls.call(request, reply, timeout)

    async def watch(self, request: WatchEventsRequest) -> AsyncGenerator[WatchEventsResponse, None]:
        """Yields the ledger's entries in batches, of which the first is empty.

        Once it has begun, a watch outlasts lost connections and restarts, and neither misses nor repeats an entry.
        """
        watch = Watch(self._calls, request)
        try:
            while True:
                yield await watch.next()
        finally:
            watch.close()


class Session(BaseSession):
    """One agent on one task, which tasks may share. Leaving its `async with` block ends it."""

    def __init__(self, client: Client, session_id: str, agent_token: str = "") -> None:
        super().__init__(client, session_id, agent_token)
        self.client = client

    async def __aenter__(self) -> Session:
        return self

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        await self._leave(self._asyncio, error)

    async def rules(
        self, task: str = "", *, paths: Iterable[Text] = (), only_new: bool = False, compacted: bool = False
    ) -> str:
        """Returns the rules for a task, by default the session's, as text for the prompt."""
        return await self._asyncio.rules(task, paths, only_new, compacted)

    async def check(self, action: Action, *, wait: float | None = 0) -> CheckActionResponse:
        """Asks whether an action may run. A denial is an answer, not an error: see `permitted`."""
        return await self._asyncio.check(action, wait)

    async def record(self, decision_id: str, result: Result) -> RecordResultResponse:
        """Records the result of a permitted action."""
        return await self._asyncio.record(decision_id, result)

    @overload
    async def guard(self, action: Action, run: Callable[[], Awaitable[T]], *, wait: float | None = 0) -> Guarded[T]: ...

    @overload
    async def guard(self, action: Action, run: Callable[[], T], *, wait: float | None = 0) -> Guarded[T]: ...

    async def guard(self, action: Action, run: Callable[[], Any], *, wait: float | None = 0) -> Guarded[Any]:
        """Checks an action, awaits `run()` only if it is permitted, and records how that ends, even if it is cancelled.

        It raises DeniedError if the action is not permitted, and CharterError if the check fails.
        An ask waits for an approver for `wait` seconds, or with None for as long as it takes.
        """
        return await self._asyncio.guard(action, awaiting(run), wait)

    async def activate_skill(self, name: str, *, digest: str = "") -> Skill:
        """Returns the approved version of a skill, and records its use."""
        return await self._asyncio.activate_skill(name, digest)

    async def propose_skill(
        self,
        name: str,
        version: str,
        files: Mapping[str, str | bytes],
        *,
        governance_refs: Sequence[str] = (),
        generator: str = "",
    ) -> skill_pb2.Skill:
        """Submits a skill that the agent wrote, and returns it with its state and the review's findings."""
        return await self._asyncio.propose_skill(name, version, files, governance_refs, generator)

    async def verify(
        self, report: str | Report, *, workspace_digest: str = "", turn_end: TurnEnd | None = None
    ) -> VerifyEvidenceResponse:
        """Compares the agent's closing message with the record. A rejection is an answer, not an error."""
        return await self._asyncio.verify(report, workspace_digest, turn_end)

    async def start_child(self, agent: str, task: str = "", **options: Unpack[SessionOptions]) -> Session:
        """Starts a subagent's session. It shares this one's workspace and halts, and this one's report covers it."""
        options["parent_id"] = self.id
        return await self.client.start_session(agent, task, **options)

    async def end(self) -> EndSessionResponse:
        """Ends the session and its descendants. Work with no accepted report is recorded as unverified."""
        return await self._asyncio.end()
