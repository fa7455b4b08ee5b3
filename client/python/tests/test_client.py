"""What the scenarios of client/conformance leave out."""

import asyncio
import contextlib
import importlib
import pickle
import pkgutil
import socket
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from google.protobuf.json_format import MessageToDict
from harness import Server, digest, serve

import charter
import charter.v1
from charter._calls import _method
from charter.v1 import audit_pb2, session_pb2, skill_pb2

DEPLOY = charter.Action("deploy")


def test_a_decorated_function_sends_its_arguments_by_name(server: Server, session: charter.Session) -> None:
    class Billing:
        @session.guarded(omit=["database"])
        def refund(self, database: object, order: str, amount: int = 900, *tags: str, **more: bool) -> dict[str, int]:
            return {"paid": amount}

    assert Billing().refund(object(), "A-17", 40, "late", urgent=True) == {"paid": 40}
    with pytest.raises(charter.DeniedError, match="action denied; support/refunds: ") as raised:
        Billing().refund(object(), "A-17")

    sent = MessageToDict(server.events(session.id, "decision")[0].decision.action.arguments)
    assert sent == {"order": "A-17", "amount": 40, "tags": ["late"], "urgent": True}
    assert server.results(session.id) == [(None, digest('{"paid": 40}'))]
    assert pickle.loads(pickle.dumps(raised.value)).decision == raised.value.decision


def test_a_function_with_a_built_in_name_is_judged_as_that_tool(session: charter.Session) -> None:
    @session.guarded(tool="Write")
    def write(file_path: Path, content: bytes, **_: str) -> str:
        return "written"

    assert write(Path("menu.txt"), b"caf\xe9") == "written"
    with pytest.raises(charter.DeniedError, match="protect-governance"):
        write(Path("governance/charter.yaml"), b"")
    with pytest.raises(charter.CharterError, match="both path and file_path"):
        write(Path("governance/charter.yaml"), b"", path="menu.txt")


def test_a_warning_is_kept_for_the_agent(session: charter.Session) -> None:
    @session.guarded(tool="export")
    async def dump() -> str:
        return "rows"

    assert [asyncio.run(dump()), asyncio.run(dump())] == ["rows", "rows"]
    assert session.take_context().count("Prefer a query") == 1
    assert session.take_context() == ""
    assert "Prefer a query" in session.guard(charter.Action("export"), lambda: None).context


def test_a_tool_that_would_run_after_its_record_is_refused(session: charter.Session) -> None:
    def rows() -> Any:
        yield 1

    with pytest.raises(TypeError, match="generator"):
        session.guarded(rows)
    with pytest.raises(TypeError, match=r"charter\.aio"):
        session.guard(charter.Action("nap"), lambda: asyncio.sleep(0))


def test_asyncio_guards_a_plain_function(server: Server, session: charter.Session) -> None:
    async def rows() -> Any:
        yield 1

    async def main() -> None:
        async with charter.aio.Client(data_dir=server.data_dir) as client:
            same = client.session(session.id)
            assert (await same.guard(charter.Action("lookup"), lambda: "found")).value == "found"
            with pytest.raises(TypeError, match="not what it returned"):
                await same.guard(charter.Action("lookup"), "found")  # type: ignore[call-overload]
            assert server.results(session.id) == [(None, digest("found"))]
            with pytest.raises(TypeError, match="generator"):
                await same.guard(charter.Action("lookup"), rows)

    asyncio.run(main())


@pytest.mark.parametrize(
    ("value", "exit_code", "output"),
    [
        ({"stdout": "a\n", "stderr": "b", "returncode": 0}, 0, "a\n\nb"),
        ({"output": "a\n", "exit_code": 2}, 2, "a\n"),
        (types.SimpleNamespace(stdout=b"a", code=0), 0, "a"),
        ({"output": "a", "status": 0}, None, '{"output": "a", "status": 0}'),
        ('{"stdout": "a\\n", "exit_code": 0}', None, "a\n"),
        ('{"stdout": "a\\n", "exit_code": 3}', 3, "a\n"),
        ("{a", None, "{a"),
    ],
)
def test_a_description_of_a_process_is_read(
    server: Server, session: charter.Session, value: object, exit_code: int | None, output: str
) -> None:
    session.guard(charter.Action("build"), lambda: value)
    assert server.results(session.id) == [(exit_code, digest(output))]


FORKS = """
import os, sys, charter
client = charter.Client(data_dir=sys.argv[1])
for _ in range(2):
    if os.fork() == 0:
        try:
            print(bool(client.start_session("child").id), flush=True)
        except charter.CharterError as error:
            print(error.code, flush=True)
        os._exit(0)
    os.wait()
    client.start_session("parent")
"""


def test_a_client_serves_a_fork_only_if_it_had_not_connected(server: Server) -> None:
    source = Path(charter.__file__).parent.parent
    command = [sys.executable, "-B", "-c", FORKS, str(server.data_dir)]
    assert subprocess.check_output(command, cwd=source, timeout=60).split() == [b"True", b"FAILED_PRECONDITION"]


def test_a_process_is_recorded_with_its_exit_code(server: Server, session: charter.Session) -> None:
    program = [sys.executable, "-c", "print(end='out'); exit('err')"]
    session.guard(charter.Action("build"), lambda: subprocess.run(program, capture_output=True))
    with pytest.raises(subprocess.CalledProcessError):
        session.guard(charter.Action("build"), lambda: subprocess.check_output([*program[:2], "exit(3)"]))
    assert server.results(session.id) == [(1, digest("out\nerr\n")), (3, digest(""))]


def test_a_value_outlasts_a_failure_to_record_it(session: charter.Session) -> None:
    with pytest.raises(charter.UnrecordedError, match="junit_xml") as raised:
        session.guard(charter.Action("lookup"), lambda: charter.Result("kept", junit_xml=" " * (17 << 20)))
    assert raised.value.value.output == "kept"


def test_a_guard_waits_for_the_approver(server: Server, session: charter.Session) -> None:
    with pytest.raises(charter.DeniedError, match="awaits approval") as raised:
        session.guard(DEPLOY, lambda: "done", wait=0.05)
    assert not charter.confirmable(raised.value.decision)

    with session.start_child("deployer") as child, ThreadPoolExecutor() as pool:
        waiting = pool.submit(child.guard, DEPLOY, lambda: "done", wait=None)
        server.answer(server.next_ask(child.id))
        assert waiting.result().value == "done"
    assert server.decisions(child.id) == ["deploy ask", "deploy allow"]


def test_nobody_waits_for_an_ask_that_cannot_be_approved(session: charter.Session) -> None:
    with pytest.raises(charter.DeniedError, match=r"action denied.*cannot-be-shown"):
        session.guard(charter.Action("deploy", arguments={"plan": "x " * (1 << 20)}), lambda: None, wait=None)


def test_a_cancelled_tool_is_recorded_and_its_session_ended(server: Server) -> None:
    async def main() -> str:
        running: asyncio.Queue[str] = asyncio.Queue()

        async def agent(client: charter.aio.Client) -> None:
            async with await client.start_session("support") as session:

                async def tool() -> None:
                    running.put_nowait(session.id)
                    await asyncio.Event().wait()

                await session.guard(charter.Action("lookup"), tool)

        async with charter.aio.Client(data_dir=server.data_dir) as client:
            task = asyncio.create_task(agent(client))
            session_id = await running.get()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        return session_id

    session_id = asyncio.run(main())
    assert server.results(session_id) == [(None, digest("CancelledError: "))]
    assert len(server.events(session_id, "session_ended")) == 1


def test_tasks_go_on_while_others_wait(server: Server, session: charter.Session) -> None:
    async def main() -> None:
        async with charter.aio.Client(data_dir=server.data_dir) as client:
            same = client.session(session.id)
            waiting = asyncio.create_task(same.check(DEPLOY, wait=None))
            request = audit_pb2.WatchEventsRequest(session_id=session.id, kinds=["escalation_raised"], from_start=True)
            async with contextlib.aclosing(client.watch(request)) as batches:
                raised = await anext(event async for batch in batches for event in batch.events)
            checks = await asyncio.gather(*(same.check(charter.Action("lookup")) for _ in range(50)))
            assert len({check.decision_id for check in checks}) == 50
            assert not waiting.done()
            server.answer(str(raised.body["id"]), approve=False)
            assert (await waiting).effect == charter.Effect.EFFECT_DENY

    asyncio.run(main())


def test_a_failure_to_end_never_hides_the_blocks_error(session: charter.Session) -> None:
    with pytest.raises(KeyError), session.client.session("unknown"):
        raise KeyError
    with pytest.raises(charter.CharterError, match="NOT_FOUND"), session.client.session("unknown"):
        pass


def test_a_skill_is_proposed_from_the_session(session: charter.Session) -> None:
    text = "---\nname: triage\ndescription: Sort a support ticket\n---\nRead the ticket, then name its queue.\n"
    skill = session.propose_skill("triage", "1.0.0", {"SKILL.md": text, "queues.txt": b"billing\n"})
    assert (skill.session_id, skill.state) == (session.id, skill_pb2.SKILL_STATE_PENDING)
    with pytest.raises(charter.CharterError, match="triage"):
        session.activate_skill("triage")


def test_no_token_is_shown(server: Server, session: charter.Session, capfd: pytest.CaptureFixture[str]) -> None:
    token = (server.data_dir / "orchestrator.token").read_text().strip()
    shown = repr([session, session.client, session._blocking, vars(session.client._connection)])
    with (
        charter.Client(data_dir=server.data_dir, token=f"{token}\né") as client,
        pytest.raises(charter.CharterError, match="UNAUTHENTICATED") as raised,
    ):
        client.start_session("support")
    shown += repr(raised.value) + "".join(capfd.readouterr())
    assert token not in shown
    assert session.agent_token not in shown


def test_a_call_to_loopback_goes_through_no_proxy(server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{silent_proxy.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "elsewhere.example")
        with charter.Client(data_dir=server.data_dir) as client, client.start_session("support") as session:
            assert session.id


def test_every_single_call_can_be_made() -> None:
    found = 0
    for info in pkgutil.iter_modules(charter.v1.__path__):
        module = importlib.import_module(f"charter.v1.{info.name}")
        for service in module.DESCRIPTOR.services_by_name.values() if info.name.endswith("_pb2") else ():
            for method in service.methods:
                if not method.server_streaming:
                    path, _ = _method(method.input_type, method.output_type)
                    assert path == f"/{service.full_name}/{method.name}"
                    found += 1
    assert found > 50
    with pytest.raises(TypeError, match="no method takes"):
        _method(session_pb2.GetSessionRequest.DESCRIPTOR, session_pb2.EndSessionResponse.DESCRIPTOR)


def test_a_client_and_its_watch_outlast_a_restart_under_tls(spare_folder: tuple[str, Path]) -> None:
    binary, folder = spare_folder
    data, certificate, key = folder / "data", folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    flags: list[str | Path] = ["--tls-cert", certificate, "--tls-key", key]

    with serve(binary, data, *flags, ca_file=certificate):
        with charter.Client(data_dir=data) as stranger, pytest.raises(charter.CharterError, match="cannot reach"):
            stranger.start_session("untrusting")
        client = charter.Client(data_dir=data, ca_file=certificate, token_file=data / "admin.token")
        batches = client.watch(audit_pb2.WatchEventsRequest(kinds=["session_started"]))
        assert not next(batches).events
    address = (data / "addr").read_text().strip().removeprefix("https://")

    with (
        client,
        serve(binary, data, *flags, "--listen", address, ca_file=certificate),
        charter.Client(data_dir=data, ca_file=certificate) as orchestrator,
    ):
        started = [orchestrator.start_session("support").id for _ in range(2)]
        events = (event.session_id for batch in batches for event in batch.events)
        assert [next(events), next(events)] == started
