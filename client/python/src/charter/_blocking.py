"""The blocking client. `charter.aio` has the same names for asyncio."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from google.protobuf.message import Message

from charter._actions import Action, Guarded, Result, Skill
from charter._calls import Calls, Reply, Watch
from charter._handles import BaseClient, BaseSession
from charter._steps import SessionOptions, blocking, start
from charter._values import Text
from charter._waiting import BLOCKING, finish
from charter.v1 import skill_pb2
from charter.v1.action_pb2 import CheckActionResponse
from charter.v1.audit_pb2 import WatchEventsRequest, WatchEventsResponse
from charter.v1.escalation_pb2 import Escalation
from charter.v1.evidence_pb2 import RecordResultResponse, Report, TurnEnd, VerifyEvidenceResponse
from charter.v1.session_pb2 import EndSessionResponse

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


def start_session(agent: str, task: str = "", **options: Unpack[SessionOptions]) -> Session:
    """Starts a session on a client of its own, which closes at the end of the session's `with` block."""
    client = Client()
    try:
        session = client.start_session(agent, task, **options)
    except BaseException:
        client.close()
        raise
    session._owns_client = True
    return session


class Client(BaseClient):
    """A connection to Charter, which threads may share."""

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _calls(self) -> Calls:
        return Calls(self._connection, BLOCKING)

    def start_session(self, agent: str, task: str = "", **options: Unpack[SessionOptions]) -> Session:
        """Starts a session, or finds the one that has `external_id`."""
        started = finish(start(self._calls, agent, task, options))
        return Session(self, started.session.id, started.agent_token)

    def session(self, session_id: str) -> Session:
        """Returns a handle on a session that exists already. It makes no call."""
        return Session(self, session_id)

    def wait(self, escalation_id: str, timeout: float | None = None) -> Escalation:
        """Returns an escalation once it is no longer open, or still open after `timeout` seconds.

        Once it has begun, the wait outlasts lost connections and restarts. After an approval, check the action again.
        """
        return finish(self._calls.wait(escalation_id, timeout))

    def call(self, request: Message, reply: type[Reply], *, timeout: float | None = None) -> Reply:
        """Calls the method that takes this request, with the token, a deadline and safe retries."""
        return finish(self._calls.call(request, reply, timeout))

    def watch(self, request: WatchEventsRequest) -> Generator[WatchEventsResponse, None, None]:
        """Yields the ledger's entries in batches, of which the first is empty.

        Once it has begun, a watch outlasts lost connections and restarts, and neither misses nor repeats an entry.
        """
        watch = Watch(self._calls, request)
        try:
            while True:
                yield finish(watch.next())
        finally:
            watch.close()


class Session(BaseSession):
    """One agent on one task, which threads may share. Leaving its `with` block ends it."""

    def __init__(self, client: Client, session_id: str, agent_token: str = "") -> None:
        super().__init__(client, session_id, agent_token)
        self.client = client

    def __enter__(self) -> Session:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        finish(self._leave(self._blocking, error))

    def rules(
        self, task: str = "", *, paths: Iterable[Text] = (), only_new: bool = False, compacted: bool = False
    ) -> str:
        """Returns the rules for a task, by default the session's, as text for the prompt."""
        return finish(self._blocking.rules(task, paths, only_new, compacted))

    def check(self, action: Action, *, wait: float | None = 0) -> CheckActionResponse:
        """Asks whether an action may run. A denial is an answer, not an error: see `permitted`."""
        return finish(self._blocking.check(action, wait))

    def record(self, decision_id: str, result: Result) -> RecordResultResponse:
        """Records the result of a permitted action."""
        return finish(self._blocking.record(decision_id, result))

    def guard(self, action: Action, run: Callable[[], T], *, wait: float | None = 0) -> Guarded[T]:
        """Checks an action, calls `run` only if it is permitted, and records what it returns or raises.

        It raises DeniedError if the action is not permitted, and CharterError if the check fails.
        An ask waits for an approver for `wait` seconds, or with None for as long as it takes.
        """
        return finish(self._blocking.guard(action, blocking(run), wait))

    def activate_skill(self, name: str, *, digest: str = "") -> Skill:
        """Returns the approved version of a skill, and records its use."""
        return finish(self._blocking.activate_skill(name, digest))

    def propose_skill(
        self,
        name: str,
        version: str,
        files: Mapping[str, str | bytes],
        *,
        governance_refs: Sequence[str] = (),
        generator: str = "",
    ) -> skill_pb2.Skill:
        """Submits a skill that the agent wrote, and returns it with its state and the review's findings."""
        return finish(self._blocking.propose_skill(name, version, files, governance_refs, generator))

    def verify(
        self, report: str | Report, *, workspace_digest: str = "", turn_end: TurnEnd | None = None
    ) -> VerifyEvidenceResponse:
        """Compares the agent's closing message with the record. A rejection is an answer, not an error."""
        return finish(self._blocking.verify(report, workspace_digest, turn_end))

    def start_child(self, agent: str, task: str = "", **options: Unpack[SessionOptions]) -> Session:
        """Starts a subagent's session. It shares this one's workspace and halts, and this one's report covers it."""
        options["parent_id"] = self.id
        return self.client.start_session(agent, task, **options)

    def end(self) -> EndSessionResponse:
        """Ends the session and its descendants. Work with no accepted report is recorded as unverified."""
        return finish(self._blocking.end())
