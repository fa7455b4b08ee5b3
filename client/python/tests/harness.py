"""A real server, and what its admin does in the tests."""

import contextlib
import hashlib
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import charter
from charter.v1 import audit_pb2, escalation_pb2, session_pb2


def digest(output: str) -> str:
    return "sha256:" + hashlib.sha256(output.encode()).hexdigest() if output else ""


@dataclass
class Server:
    data_dir: Path
    admin: charter.Client

    def events(self, session_id: str, kind: str) -> list[audit_pb2.Event]:
        request = audit_pb2.ListEventsRequest(session_id=session_id, kinds=[kind])
        return list(self.admin.call(request, audit_pb2.ListEventsResponse).events)

    def decisions(self, session_id: str) -> list[str]:
        """Returns each decision as "TOOL EFFECT"."""
        decisions = [event.decision for event in self.events(session_id, "decision")]
        return [f"{d.action.tool} {charter.Effect.Name(d.effect).removeprefix('EFFECT_').lower()}" for d in decisions]

    def results(self, session_id: str) -> list[tuple[int | None, str]]:
        """Returns each result's exit code and the digest of its output, which the ledger may not keep."""
        events = self.events(session_id, "result")
        return [
            (e.result.exit_code if e.result.HasField("exit_code") else None, e.result.output_digest) for e in events
        ]

    def children(self, session_id: str) -> dict[str, str]:
        """Returns the ids of a session's children, by agent."""
        listed = self.admin.call(session_pb2.ListSessionsRequest(page_size=1000), session_pb2.ListSessionsResponse)
        return {child.agent: child.id for child in listed.sessions if child.parent_id == session_id}

    def answer(self, escalation_id: str, *, approve: bool = True, reason: str = "") -> None:
        resolution = escalation_pb2.RESOLUTION_APPROVE if approve else escalation_pb2.RESOLUTION_REJECT
        request = escalation_pb2.ResolveEscalationRequest(id=escalation_id, resolution=resolution, reason=reason)
        self.admin.call(request, escalation_pb2.ResolveEscalationResponse)

    def next_ask(self, session_id: str) -> str:
        """Waits for a session's first escalation, and returns its id."""
        request = audit_pb2.WatchEventsRequest(session_id=session_id, kinds=["escalation_raised"], from_start=True)
        with contextlib.closing(self.admin.watch(request)) as batches:
            return next(str(event.body["id"]) for batch in batches for event in batch.events)


@contextlib.contextmanager
def serve(binary: str, data_dir: Path, *flags: str | Path, ca_file: Path | None = None) -> Iterator[Server]:
    command = [binary, "serve", "--data-dir", data_dir, "--listen", "127.0.0.1:0", "--http", "", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            assert process.stdout.readline(), "the server did not start"
            with charter.Client(data_dir=data_dir, token_file=data_dir / "admin.token", ca_file=ca_file or "") as admin:
                yield Server(data_dir, admin)
        finally:
            process.terminate()


@contextlib.contextmanager
def approving(server: Server) -> Iterator[None]:
    """Approves the first ask that is raised within the block."""
    batches = server.admin.watch(audit_pb2.WatchEventsRequest(kinds=["escalation_raised"]))
    next(batches)

    def approve() -> None:
        with contextlib.closing(batches):
            server.answer(next(str(e.body["id"]) for batch in batches for e in batch.events if e.body["kind"] == "ask"))

    approver = threading.Thread(target=approve, daemon=True)
    approver.start()
    yield
    approver.join()
