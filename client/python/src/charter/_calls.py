"""Calls to the server, with the token, deadlines and safe retries."""

import copy
import functools
import importlib
import itertools
import math
import os
import pkgutil
import random
import re
import secrets
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import grpc
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from charter import _settings, v1
from charter._errors import CharterError, from_rpc, invalid
from charter._values import exact
from charter._waiting import Waiter
from charter.v1.action_pb2 import CheckActionRequest
from charter.v1.audit_pb2 import WatchEventsRequest, WatchEventsResponse
from charter.v1.constitution_pb2 import PublishRequest
from charter.v1.escalation_pb2 import (
    ESCALATION_STATE_OPEN,
    Escalation,
    WaitForEscalationRequest,
    WaitForEscalationResponse,
)
from charter.v1.evidence_pb2 import VerifyEvidenceRequest
from charter.v1.routing_pb2 import RouteRulesRequest
from charter.v1.session_pb2 import StartSessionRequest

Reply = TypeVar("Reply", bound=Message)

# Keeps each call of a wait shorter than a proxy lets a silent one last.
_WAIT_ROUND = 50.0
_CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": 64 << 20,
    "grpc.max_send_message_length": 64 << 20,
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
    # Agents are blocked while the server is down, so reconnect far sooner than gRPC's default would.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 2_000,
    "grpc.use_local_subchannel_pool": 1,
    # A service config from DNS costs a lookup, and could retry calls that are not safe to repeat.
    "grpc.service_config_disable_resolution": 1,
}


class Connection:
    """A channel, which blocking and asyncio callers may share."""

    def __init__(self, addr: str | None, options: _settings.Options) -> None:
        self.timeout, self.attempts = options.get("timeout", 30.0), options.get("max_attempts", 4)
        if not 0 < self.timeout < math.inf:
            raise invalid("timeout", "must be a positive number of seconds")
        if self.attempts < 1:
            raise invalid("max_attempts", "must be at least 1")
        self._target, self._token = _settings.find(addr, options)
        self.addr = self._target.host_port
        self._channel: Any = None
        self._lock = threading.Lock()
        self._closed = False

    @property
    def channel(self) -> Any:
        """Opens on first use, so that a client which is made before a fork serves each process."""
        # Across a fork gRPC hangs, past any deadline, and writes to the parent's connection.
        if _forked_while_open:
            raise CharterError(
                "FAILED_PRECONDITION",
                "this process was forked while a client was connected, which gRPC does not survive; "
                'fork before the first call, or use the start method "spawn"',
            )
        with self._lock:
            if self._closed:
                raise CharterError("CANCELLED", "the client is closed")
            if self._channel is None:
                self._channel = _open(self._target)
                _connected.add(self)
            return self._channel

    def close(self) -> None:
        if _forked_while_open:
            return
        with self._lock:
            self._closed = True
            if self._channel is not None:
                self._channel.close()
            _connected.discard(self)

    def metadata(self) -> list[tuple[str, str]]:
        """Returns what a call that is about to be made carries."""
        token = self._token()
        # gRPC's own refusal would print the token.
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise CharterError("UNAUTHENTICATED", "the token is empty, or holds a character that no token has")
        return [("authorization", f"Bearer {token}")]


def _open(target: _settings.Target) -> Any:
    # gRPC would send even a call to loopback, with its token in clear text, through $http_proxy.
    tuning = [*_CHANNEL_OPTIONS.items(), ("grpc.enable_http_proxy", int(target.tls and not target.loopback))]
    if target.tls:
        return grpc.secure_channel(f"dns:///{target.host_port}", grpc.ssl_channel_credentials(target.roots), tuning)
    return grpc.insecure_channel(f"dns:///{target.host_port}", tuning)


_connected: weakref.WeakSet[Connection] = weakref.WeakSet()
_forked_while_open = False


def _note_fork() -> None:
    global _forked_while_open
    _forked_while_open |= bool(_connected)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


@dataclass(frozen=True)
class Calls:
    connection: Connection
    waiter: Waiter

    async def call(self, request: Message, reply: type[Reply], timeout: float | None = None) -> Reply:
        """Tries a call until the server answers, or the attempts or the time are spent."""
        path, idempotent = _method(request.DESCRIPTOR, reply.DESCRIPTOR)
        request, safe = _repeatable(request, idempotent)
        deadline = time.monotonic() + (self.connection.timeout if timeout is None else timeout)
        attempt = 0
        while True:
            attempt += 1
            metadata = self.connection.metadata()
            method = self.connection.channel.unary_unary(path, type(request).SerializeToString, reply.FromString)
            try:
                left = deadline - time.monotonic()
                answer: Reply = await self.waiter.call(method, request, timeout=left, metadata=metadata)
                return answer
            except grpc.RpcError as error:
                failure = from_rpc(error, self.connection.addr)
            pause = _pause(attempt)
            spent = attempt >= self.connection.attempts or time.monotonic() + pause >= deadline
            if spent or not safe or failure.code != "UNAVAILABLE":
                raise failure
            await self.waiter.sleep(pause)

    async def wait(self, escalation_id: str, timeout: float | None) -> Escalation:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        # The first call returns at once, so that a server that is away is told from one that goes away.
        latest, failures = await self._wait_round(escalation_id, 0, self.connection.timeout), 0
        while latest.state == ESCALATION_STATE_OPEN and (left := deadline - time.monotonic()) > 0:
            seconds = min(left, _WAIT_ROUND)
            try:
                bound = min(seconds + self.connection.timeout, left + 1)
                latest, failures = await self._wait_round(escalation_id, seconds, bound), 0
            except CharterError as error:
                if error.code not in ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED"):
                    raise
                failures += 1
                await self.waiter.sleep(max(0, min(_pause(failures), deadline - time.monotonic())))
        return latest

    async def _wait_round(self, escalation_id: str, seconds: float, timeout: float) -> Escalation:
        request = WaitForEscalationRequest(id=exact(escalation_id, "id"), timeout=Duration())
        request.timeout.FromMilliseconds(math.ceil(seconds * 1000))
        return (await self.call(request, WaitForEscalationResponse, timeout)).escalation


class Watch:
    """A stream of the ledger's entries, which is opened again from its cursor when it breaks."""

    def __init__(self, calls: Calls, request: WatchEventsRequest) -> None:
        self._calls, self._request = calls, copy.deepcopy(request)
        self._stream: Any = None
        self._begun = False

    async def next(self) -> WatchEventsResponse:
        failures = 0
        while True:
            try:
                batch = await self._calls.waiter.block(self._reader())
            except CharterError as error:
                self.close()
                failures += 1
                # The token's source may have the next one by now.
                renewed = error.reason == "TOKEN_EXPIRED" and self._begun and failures == 1
                transient = renewed or error.code in ("UNAVAILABLE", "RESOURCE_EXHAUSTED")
                if not transient or (not self._begun and failures >= self._calls.connection.attempts):
                    raise
                await self._calls.waiter.sleep(_pause(failures))
                continue
            self._begun = True
            if batch.cursor:
                self._request.cursor, self._request.from_start = batch.cursor, False
            return batch

    def close(self) -> None:
        if self._stream is not None:
            self._stream.cancel()
            self._stream = None

    def _reader(self) -> Callable[[], WatchEventsResponse]:
        connection = self._calls.connection
        if self._stream is None:
            metadata = connection.metadata()
            self._stream = connection.channel.unary_stream(
                "/charter.v1.AuditService/WatchEvents",
                WatchEventsRequest.SerializeToString,
                WatchEventsResponse.FromString,
            )(self._request, metadata=metadata)
        stream = self._stream

        def read() -> WatchEventsResponse:
            try:
                batch: WatchEventsResponse | None = next(stream, None)
            except grpc.RpcError as error:
                raise from_rpc(error, connection.addr) from None
            if batch is None:
                raise CharterError("UNAVAILABLE", "the server ended the stream")
            return batch

        return read


def _pause(attempt: int) -> float:
    return 0.04 * (1 << min(attempt, 6)) * random.uniform(1, 1.5)


@functools.cache
def _method(request: Any, reply: Any) -> tuple[str, bool]:
    """Returns the path of the one method that takes a request, and whether the protos call it idempotent."""
    for service in itertools.chain(request.file.services_by_name.values(), _services()):
        for method in service.methods:
            if (method.input_type, method.output_type) == (request, reply):
                if method.client_streaming or method.server_streaming:
                    raise TypeError(f"{method.name} is a stream, and not a single call")
                return f"/{service.full_name}/{method.name}", bool(method.GetOptions().idempotency_level)
    raise TypeError(f"no method takes a {request.name} and returns a {reply.name}")


def _services() -> Iterator[Any]:
    """Yields every service, since a request may be declared in another file than its service."""
    for module in pkgutil.iter_modules(v1.__path__):
        if module.name.endswith("_pb2"):
            yield from importlib.import_module(f"charter.v1.{module.name}").DESCRIPTOR.services_by_name.values()


def _repeatable(request: Message, idempotent: bool) -> tuple[Message, bool]:
    """Returns the request to send, with an id if the server needs one to know a repeat, and whether to repeat it."""
    if isinstance(request, CheckActionRequest | VerifyEvidenceRequest):
        field = "call_id" if isinstance(request, CheckActionRequest) else "request_id"
        if not getattr(request, field):
            request = copy.deepcopy(request)
            setattr(request, field, secrets.token_hex(10))
        return request, True
    if isinstance(request, StartSessionRequest):
        return request, bool(request.external_id)
    if isinstance(request, RouteRulesRequest):
        # A repeat would leave out the rules of an answer that was lost.
        return request, not request.only_new
    if isinstance(request, PublishRequest):
        return request, request.dry_run
    return request, idempotent
