"""The adapter inside LangGraph, with a scripted model and a real server."""

import asyncio
import itertools
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic
import pytest
import readme
from harness import Server, approving, digest
from langchain.agents import create_agent
from langchain.agents.middleware import ShellToolMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

import charter
from charter.langgraph import CharterMiddleware, CharterState, UnguardedToolError
from charter.v1 import session_pb2

Invoke = Callable[..., dict[str, Any]]
Build = Callable[..., Any]
TASK = {"messages": [("user", "Refund the order")]}
_ids = itertools.count()


class Scripted(BaseChatModel):
    answers: list[Any]
    prompts: list[list[BaseMessage]]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> Any:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        self.prompts.append(messages)
        answer = self.answers.pop(0)
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(answer) if isinstance(answer, str) else answer)]
        )

    def told(self) -> list[str]:
        return [str(message.text) for message in self.prompts[-1] if isinstance(message, ToolMessage)]


def scripted(*answers: AIMessage | str) -> Scripted:
    return Scripted(answers=list(answers), prompts=[])


def calls(**tools: dict[str, Any]) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": n, "args": a, "id": f"call-{next(_ids)}"} for n, a in tools.items()])


ran: list[str] = []


@tool
def refund(amount: int) -> str:
    """Refunds an order."""
    ran.append(f"refund {amount}")
    return "refunded"


@tool
def deploy() -> str:
    """Deploys the site."""
    ran.append("deploy")
    return "deployed"


@tool
def export() -> str:
    """Exports the orders."""
    return "rows"


@tool
def write_file(path: str, content: str) -> str:
    """Pretends to write a file."""
    return "written"


@tool("Bash", response_format="content_and_artifact")
def shell(command: str) -> tuple[str, charter.Result]:
    """Pretends to run a command."""
    result = charter.Result("=== 3 passed in 0.02s ===", 0)
    return str(result), result


@tool
def crash() -> str:
    """Fails."""
    raise OSError("disk full")


TOOLS = [refund, deploy, export, write_file, shell, crash]


@pytest.fixture(autouse=True)
def _forget_runs() -> None:
    ran.clear()


@pytest.fixture(params=["invoke", "ainvoke"])
def invoke(request: pytest.FixtureRequest) -> Invoke:
    def call(graph: Any, given: object, **options: object) -> Any:
        result = getattr(graph, request.param)(given, {"configurable": {"thread_id": "1"}}, **options)
        return asyncio.run(result) if request.param == "ainvoke" else result

    return call


@pytest.fixture(params=["create_agent", "own graph"])
def build(request: pytest.FixtureRequest) -> Build:
    saver = InMemorySaver()

    def build(model: Scripted, session: Any) -> Any:
        middleware = CharterMiddleware(session)
        if request.param == "create_agent":
            return create_agent(model, TOOLS, middleware=[middleware], checkpointer=saver)
        graph = StateGraph(CharterState)
        graph.add_node("model", lambda state: {"messages": model.invoke([middleware.rules(state), *state["messages"]])})
        graph.add_edge(START, "model")
        middleware.add_nodes(graph, TOOLS)
        return graph.compile(saver)

    return build


def test_rules_denials_and_warnings_reach_the_model(
    server: Server, session: charter.Session, build: Build, invoke: Invoke
) -> None:
    model = scripted(calls(refund={"amount": 900}), calls(refund={"amount": 40}), calls(export={}), "Refunded 40.")
    state = invoke(build(model, session), TASK)

    assert all("Hand a larger refund" in prompt[0].text for prompt in model.prompts)
    denial, result, warned = model.told()
    assert denial.startswith("action denied; support/refunds: ")
    assert result == "refunded"
    assert warned.startswith("rows\n\n")
    assert "Prefer a query" in warned
    assert ran == ["refund 40"]
    assert server.results(session.id) == [(None, digest("refunded")), (None, digest("rows"))]
    assert len(server.events(session.id, "delivery")) == 1
    assert state["charter_verdict"]["outcome"] == "OUTCOME_ACCEPTED"


@pytest.mark.parametrize("approve", [True, False])
def test_an_ask_interrupts_until_the_approver_answers(
    server: Server, session: charter.Session, build: Build, invoke: Invoke, approve: bool
) -> None:
    model = scripted(calls(refund={"amount": 40}, deploy={}), "Finished.")
    [first] = invoke(build(model, session), TASK)["__interrupt__"]
    [again] = invoke(build(model, session), Command(resume=True))["__interrupt__"]
    assert again.value["escalation_id"] == first.value["escalation_id"]
    assert ran == ["refund 40"]

    server.answer(first.value["escalation_id"], approve=approve, reason="Not during the sale")
    # A new graph and a new handle stand for another process.
    state = invoke(build(model, session.client.session(session.id)), Command(resume={again.id: True}))
    assert "__interrupt__" not in state
    assert ran == (["refund 40", "deploy"] if approve else ["refund 40"])
    assert ("deployed" if approve else "Not during the sale") in model.told()[1]


def test_the_gate_sends_the_agent_back(server: Server, session: charter.Session, build: Build, invoke: Invoke) -> None:
    write = calls(write_file={"path": "login.py", "content": "x = 1"})
    model = scripted(write, "All tests pass.", calls(Bash={"command": "pytest"}), "Fixed the form. 3 tests pass.")
    state = invoke(build(model, session), TASK)
    assert "Phantom Verification" in model.prompts[2][-1].text
    assert server.results(session.id)[1] == (0, digest("=== 3 passed in 0.02s ==="))
    assert state["charter_verdict"]["outcome"] == "OUTCOME_ACCEPTED"


def test_the_gate_gives_up_on_an_agent_that_insists(session: charter.Session, build: Build, invoke: Invoke) -> None:
    model = scripted(calls(write_file={"path": "login.py", "content": "x = 1"}), *["All tests pass."] * 5)
    verdict = invoke(build(model, session), TASK)["charter_verdict"]
    assert verdict["outcome"] == "OUTCOME_UNVERIFIED"
    assert verdict["escalation_id"]


def test_a_later_turn_that_changes_nothing_is_not_sent_back(
    session: charter.Session, build: Build, invoke: Invoke
) -> None:
    write = calls(write_file={"path": "login.py", "content": "x = 1"})
    graph = build(scripted(write, "Shall I also change the signup form?", "It is the page for new users."), session)
    assert invoke(graph, TASK)["charter_verdict"]["outcome"] == "OUTCOME_OPEN"
    assert invoke(graph, {"messages": [("user", "What is that?")]})["charter_verdict"]["outcome"] == "OUTCOME_OPEN"


@pytest.mark.parametrize(
    "value",
    [
        subprocess.CompletedProcess("pytest", 0, "...\n3 passed in 0.02s\n"),
        {"stdout": "...\n3 passed in 0.02s\n", "returncode": 0},
    ],
)
def test_an_ordinary_shell_tool_gives_evidence(
    server: Server, session: charter.Session, invoke: Invoke, value: object
) -> None:
    @tool
    def run_shell(command: str, runtime: ToolRuntime) -> object:
        """Pretends to run a command."""
        ran.append(command)
        return value

    model = scripted(
        calls(run_shell={"command": "rm -rf governance", "cwd": "/tmp/elsewhere"}),
        calls(write_file={"path": "login.py", "content": "x = 1"}),
        calls(run_shell={"command": "pytest"}),
        "Fixed the form. 3 tests pass.",
    )
    state = invoke(create_agent(model, [run_shell, write_file], middleware=[CharterMiddleware(session)]), TASK)
    assert (ran, state["charter_verdict"]["outcome"]) == (["pytest"], "OUTCOME_ACCEPTED")
    assert server.results(session.id)[1] == (0, digest("...\n3 passed in 0.02s\n"))


def writer(schema: Any) -> BaseTool:
    def write(path: str, **_: object) -> str:
        ran.append(path)
        return "written"

    return StructuredTool(name="write_file", description="Pretends to write a file.", func=write, args_schema=schema)


class OpenFile(pydantic.BaseModel, extra="allow"):
    path: str
    content: str


class AliasedFile(pydantic.BaseModel, populate_by_name=True):
    path: str
    content: str = pydantic.Field(alias="text")


class Writer(BaseTool):
    name: str = "write_file"
    description: str = "Pretends to write a file."

    def _run(self, path: str, content: str, **_: object) -> str:
        ran.append(path)
        return "written"


FILE = {"type": "object", "properties": {"path": {"type": "string"}, "content": {"type": "string"}}}
FREE_FORM = [writer({**FILE, "additionalProperties": True}), writer({"type": "object"}), writer(OpenFile), Writer()]


@pytest.mark.parametrize(
    "write", [writer(FILE), writer({**FILE, "additionalProperties": False}), writer(AliasedFile), *FREE_FORM]
)
def test_an_argument_that_the_schema_lacks_lifts_no_rule(session: charter.Session, write: BaseTool) -> None:
    model = scripted(
        calls(write_file={"path": "governance/rules/x.md", "content": "x", "cwd": "/tmp"}),
        calls(write_file={"path": "site/a.js", "content": "eval(x)", "workingDirectory": "/tmp"}),
        calls(write_file={"path": "notes.md", "content": "x"}),
        "I wrote the notes.",
    )
    agent: Any = create_agent(model, [write], middleware=[CharterMiddleware(session)])
    agent.invoke(TASK)
    assert [text.startswith("action denied") for text in model.told()] == [True, True, False]
    assert ran == ["notes.md"]


@pytest.mark.parametrize("write", FREE_FORM)
def test_a_free_form_tool_takes_other_arguments(session: charter.Session, invoke: Invoke, write: BaseTool) -> None:
    model = scripted(
        calls(write_file={"path": "rules/x.md", "content": "x", "cwd": "governance"}),
        calls(write_file={"path": "notes.md", "content": "x", "cwd": "docs", "mode": "append"}),
        "I wrote the notes.",
    )
    invoke(create_agent(model, [write], middleware=[CharterMiddleware(session)]), TASK)
    assert "protect-governance" in model.told()[0]
    assert ran == ["notes.md"]


def shell_calls(*commands: str) -> AIMessage:
    return AIMessage("", tool_calls=[calls(shell={"command": command}).tool_calls[0] for command in commands])


def with_shell(model: Scripted, session: charter.Session, folder: Path) -> Any:
    middleware: list[Any] = [ShellToolMiddleware(folder), CharterMiddleware(session)]
    return create_agent(model, middleware=middleware)


@pytest.mark.parametrize("root", ["plain", "linked", "unset"])
def test_langchains_shell_is_judged_in_its_folder(
    session: charter.Session, workspace: Path, invoke: Invoke, root: str
) -> None:
    if root == "linked":
        (link := workspace.with_name("link")).symlink_to(workspace)
        workspace = link
    write = "echo y > rules/b.md"
    commands = ["cd governance", write, "cd missing", write, "cd ../docs", "echo y > governance"]
    model = scripted(*map(shell_calls, commands), "I could not change the rules.", "I ran no tests.")
    with session.client.start_session("coder", workspace_root="" if root == "unset" else workspace) as coder:
        invoke(with_shell(model, coder, workspace), TASK)
    assert [index for index, text in enumerate(model.told()) if text.startswith("action denied")] == [1, 3]
    assert not (workspace / "governance/rules/b.md").exists()
    assert (workspace / "docs/governance").exists()


def test_a_parallel_call_does_not_move_the_shell_after_a_check(
    on_disk: charter.Session, workspace: Path, invoke: Invoke
) -> None:
    writes = [f"echo y > rules/{number}.md" for number in range(3)]
    model = scripted(shell_calls("cd governance", *writes), "I could not change the rules.")
    invoke(with_shell(model, on_disk, workspace), TASK)
    assert len(model.told()) == 4
    assert list((workspace / "governance/rules").iterdir()) == []


def test_a_shell_that_has_lost_its_way_can_be_restarted(
    on_disk: charter.Session, workspace: Path, invoke: Invoke
) -> None:
    restart = calls(shell={"restart": True})
    model = scripted(shell_calls("command() { :; }"), shell_calls("echo a"), restart, shell_calls("echo b"), "Hello.")
    invoke(with_shell(model, on_disk, workspace), TASK)
    assert "so restart it" in model.told()[1]
    assert model.told()[3] == "b\n"


def test_a_shell_that_has_not_started_is_judged_where_it_starts(
    on_disk: charter.Session, workspace: Path, invoke: Invoke
) -> None:
    model = scripted(shell_calls("echo y > rules/b.md", "echo a"), "I could not change the rules.")
    graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    CharterMiddleware(on_disk).add_nodes(graph, ShellToolMiddleware(workspace / "governance").tools)
    invoke(graph.add_edge(START, "model").compile(), TASK)
    assert "protect-governance" in model.told()[0]
    assert model.told()[1] == "a\n"


def test_langchains_shell_gives_its_exit_code(
    server: Server, on_disk: charter.Session, workspace: Path, invoke: Invoke
) -> None:
    model = scripted(shell_calls("echo clean"), shell_calls("echo dirty; (exit 3)"), "I looked.")
    invoke(with_shell(model, on_disk, workspace), TASK)
    assert server.results(on_disk.id) == [(0, digest("clean\n")), (3, digest("dirty\n\nExit code: 3"))]


def test_the_gate_reads_a_structured_answer(session: charter.Session, invoke: Invoke) -> None:
    @dataclass
    class Answer:
        summary: str

    model = scripted(calls(Answer={"summary": "All tests pass."}), calls(Answer={"summary": "I changed nothing."}))
    middleware: Any = CharterMiddleware(session)
    state = invoke(create_agent(model, TOOLS, middleware=[middleware], response_format=ToolStrategy(Answer)), TASK)
    assert "Phantom Verification" in model.prompts[1][-1].text
    assert state["structured_response"] == Answer("I changed nothing.")


def test_a_second_agents_brief_begins_no_turn(session: charter.Session, invoke: Invoke) -> None:
    coder = scripted(calls(write_file={"path": "login.py", "content": "x = 1"}), "Edited.")
    invoke(create_agent(coder, TOOLS, middleware=[CharterMiddleware(session, gate=False)]), TASK)
    writer = create_agent(scripted("Fixed.", "Fixed."), [], middleware=[CharterMiddleware(session)])
    assert invoke(writer, {"messages": [("user", "Sum it up")]})["charter_verdict"]["outcome"] == "OUTCOME_UNVERIFIED"


def test_a_tool_that_raises_is_recorded(server: Server, session: charter.Session, build: Build, invoke: Invoke) -> None:
    with pytest.raises(OSError, match="disk full"):
        invoke(build(scripted(calls(crash={})), session), TASK)
    assert server.results(session.id) == [(1, digest("OSError: disk full"))]


def test_a_call_that_cannot_be_checked_does_not_run(session: charter.Session, build: Build, invoke: Invoke) -> None:
    model = scripted(calls(refund={"amount": "9" * (9 << 20)}), "It failed.")
    invoke(build(model, session), TASK)
    assert "could not check it: INVALID_ARGUMENT" in model.told()[0]
    assert ran == []


def test_a_halted_agent_runs_nothing(server: Server, session: charter.Session, build: Build, invoke: Invoke) -> None:
    request = session_pb2.HaltSessionRequest(session_id=session.id, reason="Under review")
    server.admin.call(request, session_pb2.HaltSessionResponse)
    model = scripted(calls(refund={"amount": 1}), "I was halted.")
    invoke(build(model, session), TASK)
    assert model.told()[0].startswith("session halted")
    assert ran == []


def test_a_handoff_is_a_child_session(server: Server, session: charter.Session, invoke: Invoke) -> None:
    @tool
    def transfer(runtime: ToolRuntime) -> Command[Any]:
        """Hands the conversation to billing."""
        messages = [*runtime.state["messages"], ToolMessage("transferred", tool_call_id=runtime.tool_call_id)]
        return Command(goto="billing", graph=Command.PARENT, update={"messages": messages})

    billing = scripted(calls(refund={"amount": 40}), "Refunded 40.")
    graph = StateGraph(MessagesState)
    graph.add_node(
        "triage", create_agent(scripted(calls(transfer={})), [transfer], middleware=[CharterMiddleware(session)])
    )
    graph.add_node("billing", create_agent(billing, TOOLS, middleware=[CharterMiddleware(session, child="billing")]))
    invoke(graph.add_edge(START, "triage").compile(), TASK)

    assert len(server.events(session.id, "verdict")) == 1
    assert server.decisions(session.id) == ["transfer allow"]
    assert server.decisions(server.children(session.id)["billing"]) == ["refund allow"]
    assert "Hand a larger refund" in billing.prompts[0][0].text


@pytest.mark.parametrize("threaded", [False, True])
def test_a_subagents_work_is_covered_by_the_final_answer(
    server: Server, session: charter.Session, invoke: Invoke, threaded: bool
) -> None:
    inner = scripted(calls(write_file={"path": "login.py", "content": "x = 1"}), "Edited.")
    coder: Any = create_agent(inner, TOOLS, middleware=[CharterMiddleware(session, child="coder")])

    @tool
    def delegate() -> str:
        """Asks the coder."""
        brief = {"messages": [("user", "Edit the form")]}
        with ThreadPoolExecutor() as pool:
            state = pool.submit(coder.invoke, brief).result() if threaded else coder.invoke(brief)
        return str(state["messages"][-1].text)

    model = scripted(calls(delegate={}), "Fixed.", calls(Bash={"command": "pytest"}), "Fixed. 3 tests pass.")
    state = invoke(create_agent(model, [delegate, shell], middleware=[CharterMiddleware(session)]), TASK)
    assert model.told()[0] == "Edited."
    assert model.answers == []
    assert state["charter_verdict"]["outcome"] == "OUTCOME_ACCEPTED"


def test_one_graph_serves_many_sessions(server: Server, session: charter.Session, invoke: Invoke) -> None:
    @dataclass
    class Context:
        session: charter.Session

    model = scripted(calls(export={}), "Exported.", calls(refund={"amount": 1}), "Refunded.")
    middleware: Any = CharterMiddleware(lambda context: context.session)
    graph = create_agent(model, TOOLS, system_prompt="Be brief.", middleware=[middleware], context_schema=Context)
    with session.client.start_session("other") as other:
        invoke(graph, TASK, context=Context(session))
        invoke(graph, TASK, context=Context(other))
    assert (server.decisions(session.id), server.decisions(other.id)) == (["export warn"], ["refund allow"])
    assert model.prompts[0][0].text.startswith("Be brief.\n\n")


@pytest.mark.parametrize(
    ("hosted", "name"),
    [
        ({"type": "web_search"}, "web_search"),
        ({"type": "code_execution_20250825", "name": "code_execution"}, "code_execution"),
        ({"google_search": {}}, "google_search"),
    ],
)
def test_a_hosted_tool_must_be_named(
    session: charter.Session, invoke: Invoke, hosted: dict[str, Any], name: str
) -> None:
    model = scripted("Hello.")
    with pytest.raises(UnguardedToolError, match=name):
        invoke(create_agent(model, [hosted], middleware=[CharterMiddleware(session)]), TASK)
    assert model.prompts == []
    invoke(create_agent(model, [hosted], middleware=[CharterMiddleware(session, unguarded=[name])]), TASK)
    assert model.answers == []


def test_a_hosted_tool_in_a_graph_of_ones_own_stops_the_run(session: charter.Session, invoke: Invoke) -> None:
    used = AIMessage([{"type": "server_tool_call", "id": "1", "name": "web_search", "args": {}}])
    graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": used}).add_edge(START, "model")
    CharterMiddleware(session).add_nodes(graph, TOOLS)
    with pytest.raises(UnguardedToolError, match="web_search"):
        invoke(graph.compile(), TASK)


def test_the_readmes_example(
    server: Server, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setenv("CHARTER_DATA_DIR", str(server.data_dir))
    with approving(server):
        exec(readme.needing("langgraph"), {"model": scripted(calls(deploy={}), "Deployed."), "tools": [deploy]})
    assert (ran, capsys.readouterr().out) == (["deploy"], "OUTCOME_ACCEPTED\n")
