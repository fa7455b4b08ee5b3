"""An asyncio client for Charter: deadlines, retries, and a denial whenever it cannot get an answer."""

import asyncio
import uuid
from dataclasses import dataclass
from typing import Awaitable, Callable, Optional, TypeVar

import grpc
from charter.v1 import (
    action_pb2,
    action_pb2_grpc,
    audit_pb2,
    audit_pb2_grpc,
    escalation_pb2,
    escalation_pb2_grpc,
    evidence_pb2,
    evidence_pb2_grpc,
    routing_pb2,
    routing_pb2_grpc,
    session_pb2,
    session_pb2_grpc,
)

DEADLINE_SECONDS = 10.0
BACKOFF_SECONDS = (0.1, 0.4, 1.6)
RETRYABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED, grpc.StatusCode.DEADLINE_EXCEEDED)

Request = TypeVar("Request")
Response = TypeVar("Response")


class Denied(Exception):
    """The action must not run. The message is for the agent."""


@dataclass(frozen=True)
class Result:
    """What happened when an action ran. An exit code of None is unknown, never zero."""

    exit_code: Optional[int]
    output: str = ""


class Charter:
    """One token's calls over a channel."""

    def __init__(self, channel: grpc.aio.Channel, token: str) -> None:
        self.metadata = (("authorization", f"Bearer {token}"),)
        self.actions = action_pb2_grpc.ActionServiceStub(channel)
        self.audit = audit_pb2_grpc.AuditServiceStub(channel)
        self.escalations = escalation_pb2_grpc.EscalationServiceStub(channel)
        self.evidence = evidence_pb2_grpc.EvidenceServiceStub(channel)
        self.routing = routing_pb2_grpc.RoutingServiceStub(channel)
        self.sessions = session_pb2_grpc.SessionServiceStub(channel)

    async def call(self, method: Callable[..., Awaitable[Response]], request: Request) -> Response:
        """Make a call that is safe to repeat."""
        for pause in BACKOFF_SECONDS:
            try:
                return await method(request, metadata=self.metadata, timeout=DEADLINE_SECONDS)
            except grpc.aio.AioRpcError as error:
                if error.code() not in RETRYABLE:
                    raise
            await asyncio.sleep(pause)
        return await method(request, metadata=self.metadata, timeout=DEADLINE_SECONDS)

    async def start_session(self, fleet: str, agent: str, task: str, workspace_root: str = "") -> "Session":
        # The external id makes a retry find the session that a lost answer made.
        request = session_pb2.StartSessionRequest(
            fleet=fleet,
            agent=agent,
            task=task,
            workspace_root=workspace_root,
            external_id=str(uuid.uuid4()),
            omit_agent_token=True,
        )
        started: session_pb2.StartSessionResponse = await self.call(self.sessions.StartSession, request)
        return Session(self, started.session.id, fleet)


@dataclass(frozen=True)
class Session:
    """One agent on one task."""

    charter: Charter
    id: str
    fleet: str

    async def new_rules(self, task: str = "") -> str:
        """Return the rules that the agent has not been given lately, as text for its prompt."""
        request = routing_pb2.RouteRulesRequest(session_id=self.id, task=task, only_new=True)
        routed: routing_pb2.RouteRulesResponse = await self.charter.call(self.charter.routing.RouteRules, request)
        return routed.context

    async def guard(
        self, action: action_pb2.Action, run: Callable[[], Awaitable[Result]], patience_seconds: float = 600
    ) -> Result:
        """Run an action only if Charter permits it, waiting for a person if one is asked, and record its result."""
        try:
            decision = await self._check(action)
            if decision.effect == action_pb2.EFFECT_ASK:
                await asyncio.wait_for(self._resolved(decision.escalation_id), patience_seconds)
                decision = await self._check(action)
        except grpc.aio.AioRpcError as error:
            raise Denied(f"Charter gave no decision ({error.code().name}): {error.details()}") from error
        except asyncio.TimeoutError:
            raise Denied("Nobody approved this in time.") from None
        # Anything but these two is a denial, an effect added in a later version included.
        if decision.effect not in (action_pb2.EFFECT_ALLOW, action_pb2.EFFECT_WARN):
            raise Denied(" ".join(violation.message for violation in decision.violations))

        result = await run()
        record = evidence_pb2.RecordResultRequest(
            session_id=self.id, decision_id=decision.decision_id, exit_code=result.exit_code, output=result.output
        )
        await self.charter.call(self.charter.evidence.RecordResult, record)
        return result

    async def report(self, report: evidence_pb2.Report) -> evidence_pb2.VerifyEvidenceResponse:
        request = evidence_pb2.VerifyEvidenceRequest(session_id=self.id, report=report, request_id=str(uuid.uuid4()))
        return await self.charter.call(self.charter.evidence.VerifyEvidence, request)

    async def end(self) -> None:
        await self.charter.call(self.charter.sessions.EndSession, session_pb2.EndSessionRequest(session_id=self.id))

    async def _check(self, action: action_pb2.Action) -> action_pb2.CheckActionResponse:
        request = action_pb2.CheckActionRequest(session_id=self.id, action=action, call_id=str(uuid.uuid4()))
        return await self.charter.call(self.charter.actions.CheckAction, request)

    async def _resolved(self, escalation_id: str) -> None:
        """Return once a person has answered, following the ledger across reconnects."""
        watch = audit_pb2.WatchEventsRequest(fleet=self.fleet, session_id=self.id, kinds=["escalation_resolved"])
        while True:
            stream = self.charter.audit.WatchEvents(watch, metadata=self.charter.metadata)
            try:
                async for message in stream:
                    # The answer may have come before the watch began.
                    if not watch.cursor and not await self._is_open(escalation_id):
                        return
                    if any(event.body["id"] == escalation_id for event in message.events):
                        return
                    watch.cursor = message.cursor
            except grpc.aio.AioRpcError as error:
                if error.code() not in RETRYABLE:
                    raise
            finally:
                stream.cancel()
            await asyncio.sleep(BACKOFF_SECONDS[-1])

    async def _is_open(self, escalation_id: str) -> bool:
        got: escalation_pb2.GetEscalationResponse = await self.charter.call(
            self.charter.escalations.GetEscalation, escalation_pb2.GetEscalationRequest(id=escalation_id)
        )
        return got.escalation.state == escalation_pb2.ESCALATION_STATE_OPEN
