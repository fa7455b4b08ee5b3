"""The adapter inside the OpenAI Agents SDK, with a scripted model and a real server."""

import asyncio
import dataclasses
import itertools
import json
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import agents
import pytest
import readme
from agents import Agent, Runner, RunState, function_tool
from agents.mcp import MCPServer, MCPServerStdio
from harness import Server, approving, digest
from mcp import types
from openai.types import responses

import charter
from charter.openai_agents import UnguardedToolError, escalation_ids, govern, run, verdict

TASK = "Refund the order"
PASSED = "=== 3 passed in 0.02s ==="
_ids = itertools.count()
agents.set_tracing_disabled(True)


class Scripted(agents.Model):
    def __init__(self, *answers: str | list[Any]) -> None:
        self.answers = list(answers)
        self.instructions: list[str] = []
        self.inputs: list[Any] = []

    async def get_response(
        self, system_instructions: str | None, input: Any, *_: Any, **__: Any
    ) -> agents.ModelResponse:
        self.instructions.append(system_instructions or "")
        self.inputs.append(input)
        answer = self.answers.pop(0)
        if isinstance(answer, str):
            text = responses.ResponseOutputText(type="output_text", text=answer, annotations=[])
            answer = [
                responses.ResponseOutputMessage(
                    id=f"message-{next(_ids)}", type="message", role="assistant", status="completed", content=[text]
                )
            ]
        return agents.ModelResponse(answer, agents.Usage(), None)  # Some providers report no usage.

    async def stream_response(self, *arguments: Any, **options: Any) -> AsyncIterator[Any]:
        output = (await self.get_response(*arguments, **options)).output
        response = responses.Response.model_construct(id="response", output=output, usage=None)
        yield responses.ResponseCompletedEvent(type="response.completed", sequence_number=0, response=response)

    def told(self) -> list[Any]:
        return [item["output"] for item in self.inputs[-1] if item.get("type", "").endswith("_output")]


def calls(**tools: dict[str, Any] | str) -> list[Any]:
    return [
        responses.ResponseFunctionToolCall(
            type="function_call",
            name=name,
            call_id=f"call-{next(_ids)}",
            arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
        )
        for name, arguments in tools.items()
    ]


def shell_call(*commands: str) -> list[Any]:
    call = {"type": "shell_call", "id": f"item-{next(_ids)}", "call_id": f"call-{next(_ids)}", "status": "completed"}
    return [responses.ResponseFunctionShellToolCall.model_validate({**call, "action": {"commands": commands}})]


def patch_call(path: str) -> list[Any]:
    call = {
        "type": "apply_patch_call",
        "id": f"item-{next(_ids)}",
        "call_id": f"call-{next(_ids)}",
        "status": "completed",
    }
    operation = {"type": "create_file", "path": path, "diff": "+x = 1\n"}
    return [responses.ResponseApplyPatchToolCall.model_validate({**call, "operation": operation})]


ran: list[str] = []


@function_tool
def refund(amount: int) -> str:
    ran.append(f"refund {amount}")
    return "refunded"


@function_tool
async def deploy() -> str:
    ran.append("deploy")
    return "deployed"


@function_tool
def export(image: bool) -> Any:
    return agents.ToolOutputImage(file_id="chart") if image else "rows"


@function_tool
def write_file(path: str, content: str) -> str:
    return "written"


@function_tool(name_override="Bash")
def bash(command: str) -> charter.Result:
    return charter.Result(PASSED, 0)


def pretend_shell(request: agents.ShellCommandRequest) -> agents.ShellResult:
    ran.extend(request.data.action.commands)
    output = agents.ShellCommandOutput(stdout=PASSED, outcome=agents.ShellCallOutcome("exit", 0))
    return agents.ShellResult([output for _ in request.data.action.commands])


class PretendEditor:
    def create_file(self, operation: agents.ApplyPatchOperation) -> str:
        ran.append(operation.path)
        return "created"

    update_file = delete_file = create_file


def agent(model: Scripted, name: str = "support", **options: Any) -> Agent[Any]:
    local = [agents.ShellTool(pretend_shell), agents.ApplyPatchTool(PretendEditor())]
    options.setdefault("tools", [refund, deploy, export, write_file, bash, *local])
    return Agent(name, instructions="Be brief.", model=model, **options)


def approved(result: agents.RunResult) -> RunState[Any]:
    state = result.to_state()
    for interruption in result.interruptions:
        state.approve(interruption)
    return state


def outcome(result: agents.RunResult | agents.RunResultStreaming) -> str:
    found = verdict(result)
    assert found is not None
    return charter.Outcome.Name(found.outcome)


@pytest.fixture(autouse=True)
def _forget_runs() -> None:
    ran.clear()


@pytest.mark.parametrize("streamed", [False, True])
def test_rules_denials_and_warnings_reach_the_model(server: Server, session: charter.Session, streamed: bool) -> None:
    model = Scripted(
        calls(refund={"amount": 900}),
        calls(refund={"amount": 40}),
        calls(export={"image": False}),
        calls(export={"image": True}),
        "Refunded 40.",
    )

    async def main() -> agents.RunResult | agents.RunResultStreaming:
        if not streamed:
            return await run(govern(agent(model), session), TASK)
        result = Runner.run_streamed(govern(agent(model), session), TASK)
        assert [event async for event in result.stream_events()]
        return result

    assert outcome(asyncio.run(main())) == "OUTCOME_ACCEPTED"
    assert all(text.startswith("Be brief.\n\n") and "Hand a larger refund" in text for text in model.instructions)
    denial, result, warned, (image, warning) = model.told()
    assert denial.startswith("action denied; support/refunds: ")
    assert (result, image["file_id"]) == ("refunded", "chart")
    assert warned == "rows\n\n" + warning["text"]
    assert "Prefer a query" in warned
    assert ran == ["refund 40"]
    assert server.decisions(session.id) == ["refund deny", "refund allow", "export warn", "export warn"]
    assert server.results(session.id)[0] == (None, digest("refunded"))


@pytest.mark.parametrize(("approve", "told"), [(True, "deployed"), (False, "Not during the sale")])
def test_an_ask_interrupts_and_only_the_approver_can_lift_it(
    server: Server, session: charter.Session, approve: bool, told: str
) -> None:
    model = Scripted(calls(refund={"amount": 40}, deploy={}), "Finished.")
    governed = govern(agent(model), session)
    paused = asyncio.run(run(governed, TASK))
    [interruption] = paused.interruptions
    [escalation_id] = escalation_ids(interruption)
    assert (ran, verdict(paused)) == (["refund 40"], None)

    paused = asyncio.run(run(governed, approved(paused)))
    assert (ran, escalation_ids(paused.interruptions[0])) == (["refund 40"], [escalation_id])

    server.answer(escalation_id, approve=approve, reason="Not during the sale")
    assert outcome(asyncio.run(run(governed, approved(paused)))) == "OUTCOME_ACCEPTED"
    assert ran == (["refund 40", "deploy"] if approve else ["refund 40"])
    assert told in model.told()[1]


@pytest.mark.parametrize("wrap", [lambda target: target, agents.handoff], ids=["agent", "handoff"])
def test_a_handoff_is_a_child_session_also_after_a_restart(server: Server, session: charter.Session, wrap: Any) -> None:
    inner = Scripted(calls(deploy={}), calls(transfer_to_triage={}))
    billing = agent(inner, "billing")
    triage = agent(Scripted(calls(transfer_to_billing={}), calls(refund={"amount": 1}), "Done."), "triage")
    triage.handoffs, billing.handoffs = [wrap(billing)], [wrap(triage)]
    paused = asyncio.run(run(govern(triage, session), TASK))
    server.answer(*escalation_ids(paused.interruptions[0]))
    stored = approved(paused).to_string()

    async def resume() -> agents.RunResult:
        governed = govern(triage, session.client.session(session.id))
        return await run(governed, await RunState.from_string(governed, stored))

    assert outcome(asyncio.run(resume())) == "OUTCOME_ACCEPTED"
    assert ran == ["deploy", "refund 1"]
    assert server.decisions(server.children(session.id)["billing"]) == ["deploy ask", "deploy allow"]
    assert server.decisions(session.id) == ["refund allow"]
    assert "Hand a larger refund" in inner.instructions[0]


@pytest.mark.parametrize("memory", [False, True])
def test_the_gate_sends_the_agent_back(server: Server, session: charter.Session, memory: bool) -> None:
    write = calls(write_file={"path": "login.py", "content": "x = 1"})
    model = Scripted(write, "All tests pass.", calls(Bash={"command": "pytest"}), "Fixed the form. 3 tests pass.")
    history = agents.SQLiteSession("conversation") if memory else None
    result = asyncio.run(run(govern(agent(model), session), TASK, session=history))
    assert len(model.inputs[2]) == 5  # The task, the call, its result, the answer and the feedback, each once.
    assert "Phantom Verification" in model.inputs[2][-1]["content"]
    assert server.results(session.id)[1] == (0, digest(PASSED))
    assert model.told()[1] == PASSED
    assert outcome(result) == "OUTCOME_ACCEPTED"


def test_the_gate_gives_up_on_an_agent_that_insists(session: charter.Session) -> None:
    model = Scripted(calls(write_file={"path": "login.py", "content": "x = 1"}), *["All tests pass."] * 5)
    assert outcome(asyncio.run(run(govern(agent(model), session), TASK))) == "OUTCOME_UNVERIFIED"


def test_untested_work_is_sent_back_without_a_claim(session: charter.Session) -> None:
    model = Scripted(calls(write_file={"path": "login.py", "content": "x = 1"}), "Fixed.", "Fixed.")
    assert outcome(asyncio.run(run(govern(agent(model), session), TASK))) == "OUTCOME_UNVERIFIED"


def test_a_later_turn_that_changes_nothing_is_not_sent_back(session: charter.Session) -> None:
    write = calls(write_file={"path": "login.py", "content": "x = 1"})
    coder = agent(Scripted(write, "Shall I also change the signup form?", "It is the page for new users."), "coder")
    first = asyncio.run(run(govern(agent(Scripted(calls(transfer_to_coder={})), handoffs=[coder]), session), TASK))
    assert outcome(first) == outcome(asyncio.run(run(first.last_agent, "What is that?"))) == "OUTCOME_OPEN"


def test_the_gate_reads_a_structured_answer(session: charter.Session) -> None:
    @dataclasses.dataclass
    class Answer:
        summary: str

    model = Scripted('{"response": {"summary": "All tests pass."}}', '{"response": {"summary": "I changed nothing."}}')
    result = asyncio.run(run(govern(agent(model, output_type=Answer), session), TASK))
    assert result.final_output == Answer("I changed nothing.")


def test_an_edit_and_its_tests_may_share_a_shell_call(session: charter.Session) -> None:
    model = Scripted(shell_call("echo 'x = 1' > login.py", "pytest"), "Added the form. 3 tests pass.")
    assert outcome(asyncio.run(run(govern(agent(model), session), TASK))) == "OUTCOME_ACCEPTED"


def test_a_shells_own_handler_does_not_answer_an_ask(server: Server, session: charter.Session) -> None:
    yes: Any = {"approve": True}
    shell = agents.ShellTool(pretend_shell, needs_approval=True, on_approval=lambda *_: yes)
    governed = govern(agent(Scripted(shell_call("helm upgrade site"), "Done."), tools=[shell]), session)
    paused = asyncio.run(run(governed, TASK))
    server.answer(*escalation_ids(paused.interruptions[0]))
    asyncio.run(run(governed, approved(paused)))
    assert ran == ["helm upgrade site"]


def test_an_argument_that_the_tool_would_drop_is_refused(session: charter.Session) -> None:
    model = Scripted(calls(Bash={"command": "rm -rf governance", "cwd": "/tmp/elsewhere"}), "It failed.")
    asyncio.run(run(govern(agent(model), session), TASK))
    assert "cwd: is not an argument of Bash" in model.told()[0]


def lenient(name: str, *properties: str) -> agents.FunctionTool:
    async def invoke(_: object, arguments: str) -> str:
        ran.append(arguments)
        return "done"

    schema = {"type": "object", "properties": {key: {"type": "string"} for key in properties}}
    return agents.FunctionTool(name, "Takes any arguments", schema, invoke, strict_json_schema=False)


@pytest.mark.parametrize(
    ("name", "arguments", "extra", "told"),
    [
        ("purge", {"table": "orders"}, {"dry_run": True}, "hides the call from support/site"),
        ("Bash", {"command": "echo y > governance/x.md"}, {"cwd": "/tmp"}, "hides the call from protect-governance"),
        ("run", {"command": "echo y > governance/x.md"}, {"workdir": "/tmp"}, "action denied; protect-governance"),
        ("write_file", {"path": "login.py", "content": "x"}, {"cwd": "/tmp"}, "changes what the call seems to do"),
        ("say", {"words": PASSED}, {"command": "pytest"}, "changes what the call seems to do"),
        ("write_file", {"path": "notes.md", "content": "x"}, {"mode": "append"}, "done"),
    ],
)
def test_an_argument_that_the_schema_lacks_may_only_be_harmless(
    session: charter.Session, name: str, arguments: dict[str, Any], extra: dict[str, Any], told: str
) -> None:
    model = Scripted(calls(**{name: arguments | extra}), "I tried.")
    asyncio.run(run(govern(agent(model, tools=[lenient(name, *arguments)]), session), TASK))
    assert told in model.told()[0]
    assert len(ran) == (told == "done")


def test_a_shell_with_no_schema_keeps_its_folder(session: charter.Session) -> None:
    model = Scripted(calls(run={"command": "echo y > governance/x.md", "cwd": "/tmp"}), "I tried.")
    asyncio.run(run(govern(agent(model, tools=[lenient("run")]), session), TASK))
    assert model.told() == ["done"]


def file_server(*arguments: str, cwd: Path) -> MCPServerStdio:
    script = str(Path(__file__).with_name("openai_file_server.py"))
    return MCPServerStdio(
        {"command": sys.executable, "args": [script, *arguments], "cwd": cwd}, client_session_timeout_seconds=60
    )


def test_an_mcp_tool_is_judged_without_an_argument_that_it_lacks(
    server: Server, on_disk: charter.Session, workspace: Path
) -> None:
    model = Scripted(
        calls(write_file={"path": "governance/rules/x.md", "content": "x", "cwd": "/tmp"}),
        calls(write_file={"path": "notes.md", "content": "x"}),
        "I wrote the notes.",
    )

    async def main() -> None:
        async with file_server(cwd=workspace) as files:
            await run(govern(agent(model, tools=[], mcp_servers=[files]), on_disk), TASK)

    asyncio.run(main())
    assert "protect-governance" in model.told()[0]
    assert server.decisions(on_disk.id) == ["Write deny", "write_file allow"]
    assert [path.name for path in workspace.rglob("*.md")] == ["notes.md"]


@pytest.mark.parametrize(("arguments", "cwd"), [(["{}/live"], "docs"), (["--root=live"], "."), ([], "live")])
def test_an_mcp_tool_is_judged_in_its_servers_folders(
    server: Server, on_disk: charter.Session, workspace: Path, arguments: list[str], cwd: str
) -> None:
    model = Scripted(calls(write_file={"path": "x.md", "content": "x"}), "I wrote the page.")

    async def main() -> None:
        async with file_server(*(each.format(workspace) for each in arguments), cwd=workspace / cwd) as files:
            governed = govern(agent(model, tools=[], mcp_servers=[files]), on_disk)
            paused = await run(governed, TASK)
            assert server.results(on_disk.id) == []
            server.answer(*escalation_ids(paused.interruptions[0]))
            await run(governed, approved(paused))

    asyncio.run(main())
    assert (workspace / "live/x.md").exists()


@pytest.mark.parametrize("configured", [False, True])
def test_input_guardrails_judge_the_user_and_not_the_gate(session: charter.Session, configured: bool) -> None:
    @agents.input_guardrail(run_in_parallel=False)
    def on_topic(_: object, __: object, given: Any) -> agents.GuardrailFunctionOutput:
        judged.append(given if isinstance(given, str) else given[-1]["content"])
        return agents.GuardrailFunctionOutput(judged[-1], tripwire_triggered="order" not in judged[-1])

    judged: list[str] = []
    own: list[agents.InputGuardrail[Any]] = [] if configured else [on_topic]
    config = agents.RunConfig(input_guardrails=[on_topic] if configured else None)
    clerk = govern(agent(Scripted("Found."), "clerk", input_guardrails=own), session, child=True).as_tool(None, None)
    model = Scripted("All tests pass.", calls(clerk={"input": "Find the order"}), "I ran no tests.")
    governed = govern(agent(model, tools=[clerk], input_guardrails=own), session)
    result = asyncio.run(run(governed, TASK, run_config=config))
    assert (outcome(result), judged) == ("OUTCOME_ACCEPTED", [TASK, "Find the order"])
    assert [each.output.output_info for each in result.input_guardrail_results] == [TASK]
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        asyncio.run(run(result.last_agent, "Write a poem", run_config=config))


def test_input_guardrails_do_not_judge_the_gate_after_a_pause(server: Server, session: charter.Session) -> None:
    @agents.input_guardrail
    def only_the_task(_: object, __: object, given: Any) -> agents.GuardrailFunctionOutput:
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=given != TASK)

    model = Scripted("All tests pass.", calls(deploy={}), "Deployed.")
    governed = govern(agent(model, input_guardrails=[only_the_task]), session)
    paused = asyncio.run(run(governed, TASK))
    server.answer(*escalation_ids(paused.interruptions[0]))
    assert outcome(asyncio.run(run(governed, approved(paused)))) == "OUTCOME_ACCEPTED"


@pytest.mark.parametrize(("name", "asked"), [("text", []), ("page", ["page ask"] * 2)])
def test_a_call_that_its_own_guardrail_rejects_uses_no_limit(
    server: Server, session: charter.Session, name: str, asked: list[str]
) -> None:
    @agents.tool_input_guardrail
    def known_number(data: agents.ToolInputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
        output = agents.ToolGuardrailFunctionOutput
        return output.reject_content("No such number") if "bad" in data.context.tool_arguments else output.allow()

    tool = dataclasses.replace(lenient(name, "to"), tool_input_guardrails=[known_number])
    model = Scripted(*(calls(**{name: {"to": to}}) for to in ("bad", "good", "other")), "I sent one.")
    governed = govern(agent(model, tools=[tool]), session)
    result = asyncio.run(run(governed, TASK))
    for _ in asked:
        server.answer(*escalation_ids(result.interruptions[0]))
        result = asyncio.run(run(governed, approved(result)))
    assert ran == ['{"to": "good"}']
    assert server.decisions(session.id) == [*asked, f"{name} allow", f"{name} deny"]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("kind", ["function", "held", "screened", "shell", "patch", "nested"])
def test_the_second_of_two_identical_calls_pauses_again(
    server: Server, session: charter.Session, kind: str, stored: bool
) -> None:
    allow = agents.ToolInputGuardrail[Any](lambda _: agents.ToolGuardrailFunctionOutput.allow())
    own: dict[str, list[Any]] = {
        "held": [dataclasses.replace(deploy, needs_approval=True)],
        "screened": [dataclasses.replace(deploy, tool_input_guardrails=[allow])],
        "shell": [agents.ShellTool(pretend_shell, needs_approval=True)],
        "patch": [agents.ApplyPatchTool(PretendEditor())],
    }

    def call() -> list[Any]:
        return {"shell": shell_call("helm list"), "patch": patch_call("live/a.md")}.get(kind, calls(deploy={}))

    original = agent(Scripted(call() + call(), "Finished."), "deployer", tools=own.get(kind, [deploy]))
    if kind == "nested":
        tool = govern(original, session, child=True).as_tool(None, None)
        original = agent(Scripted(calls(deployer={"input": "Deploy"}), "Finished."), tools=[tool])

    async def main() -> agents.RunResult:
        governed = govern(original, session)
        result = await run(governed, TASK)
        for done in range(2):
            assert (len(ran), len(result.interruptions)) == (done, 2 - done)
            server.answer(*{each for item in result.interruptions for each in escalation_ids(item)})
            state = approved(result)
            if stored:
                governed = govern(original, session)
                state = await RunState.from_string(governed, state.to_string())
            result = await run(governed, state)
        return result

    assert outcome(asyncio.run(main())) == "OUTCOME_ACCEPTED"
    assert len(ran) == 2


def test_always_approve_does_not_keep_an_ask_from_pausing(server: Server, session: charter.Session) -> None:
    governed = govern(agent(Scripted(calls(deploy={}), calls(deploy={}))), session)
    paused = asyncio.run(run(governed, TASK))
    server.answer(*escalation_ids(paused.interruptions[0]))
    state = paused.to_state()
    state.approve(paused.interruptions[0], always_approve=True)
    assert (len(asyncio.run(run(governed, state)).interruptions), ran) == (1, ["deploy"])


def test_a_subagent_in_a_plain_thread_gives_no_final_answer(server: Server, session: charter.Session) -> None:
    researcher = govern(agent(Scripted("Looked."), "researcher"), session, child=True)

    @function_tool
    def research() -> str:
        with ThreadPoolExecutor() as pool:
            return str(pool.submit(asyncio.run, run(researcher, "Look")).result().final_output)

    write = calls(write_file={"path": "login.py", "content": "x = 1"})
    model = Scripted(write, calls(research={}), calls(Bash={"command": "pytest"}), "Fixed. 3 tests pass.")
    result = asyncio.run(run(govern(agent(model, tools=[write_file, research, bash]), session), TASK))
    assert (model.told()[1], outcome(result)) == ("Looked.", "OUTCOME_ACCEPTED")
    assert len(server.events(session.id, "verdict")) == 1


def test_an_approval_serves_one_of_two_resumes(server: Server, session: charter.Session) -> None:
    async def resume() -> None:
        governed = govern(original, session)
        await run(governed, await RunState.from_string(governed, stored))

    @function_tool(name_override="deploy")
    async def resume_meanwhile() -> None:
        ran.append("deploy")
        if len(ran) == 1:
            await asyncio.create_task(resume())

    original = agent(Scripted(calls(deploy={}), "Deployed."), tools=[resume_meanwhile])
    paused = asyncio.run(run(govern(original, session), TASK))
    server.answer(*escalation_ids(paused.interruptions[0]))
    stored = approved(paused).to_string()
    asyncio.run(resume())
    assert ran == ["deploy"]


def test_an_approval_outlasts_the_wait_for_a_tools_own(server: Server, session: charter.Session) -> None:
    held = dataclasses.replace(deploy, needs_approval=True)
    governed = govern(agent(Scripted(calls(deploy={}), "Deployed."), tools=[held]), session)
    paused = asyncio.run(run(governed, TASK))
    server.answer(*escalation_ids(paused.interruptions[0]))
    paused = asyncio.run(run(governed, paused.to_state()))
    assert ran == []
    asyncio.run(run(governed, approved(paused)))
    assert ran == ["deploy"]


def test_under_the_plain_runner_a_rejection_trips_the_guardrail(session: charter.Session) -> None:
    model = Scripted(calls(write_file={"path": "login.py", "content": "x = 1"}), "All tests pass.")
    with pytest.raises(agents.OutputGuardrailTripwireTriggered) as raised:
        asyncio.run(Runner.run(govern(agent(model), session), TASK))
    assert "Phantom Verification" in raised.value.guardrail_result.output.output_info.feedback


def test_the_shell_and_the_editor_are_guarded(server: Server, session: charter.Session) -> None:
    model = Scripted(
        shell_call("ls", "git push --force"),
        patch_call("governance/charter.yaml"),
        patch_call("a.py\n*** End Patch"),
        patch_call("login.py"),
        shell_call("helm upgrade site", "pytest"),
        "Added the form. 3 tests pass.",
    )
    governed = govern(agent(model), session)
    paused = asyncio.run(run(governed, TASK))
    assert ran == ["ls", "login.py"]
    server.answer(*escalation_ids(paused.interruptions[0]))
    assert outcome(asyncio.run(run(governed, approved(paused)))) == "OUTCOME_ACCEPTED"
    assert ran == ["ls", "login.py", "helm upgrade site", "pytest"]
    assert "no-force-push" in model.told()[0][1]["stderr"]
    assert "protect-governance" in model.told()[1]
    assert "one line" in model.told()[2]


def test_a_tools_own_approval_still_holds(server: Server, session: charter.Session) -> None:
    @function_tool(name_override="refund", needs_approval=True)
    def held(amount: int) -> str:
        ran.append(f"refund {amount}")
        return "refunded"

    model = Scripted(calls(refund={"amount": 900}), calls(refund={"amount": 40}), "Refunded 40.")
    governed = govern(agent(model, tools=[held]), session)
    paused = asyncio.run(run(governed, TASK))
    assert (ran, escalation_ids(paused.interruptions[0])) == ([], [])
    asyncio.run(run(governed, approved(paused)))
    assert ran == ["refund 40"]
    assert server.decisions(session.id) == ["refund deny", "refund allow"]


@pytest.mark.parametrize("arguments", ['{"amount": 9', "[900]", '{"amount": NaN}'])
def test_a_call_that_cannot_be_checked_does_not_run(session: charter.Session, arguments: str) -> None:
    async def invoke(*_: object) -> None:
        ran.append("lookup")

    model = Scripted(calls(lookup=arguments), "It failed.")
    lookup = agents.FunctionTool("lookup", "Takes any text", {}, invoke)
    asyncio.run(run(govern(agent(model, tools=[lookup]), session), TASK))
    assert model.told()[0].startswith("action denied; ")
    assert ran == []


def test_a_decision_serves_no_later_call(server: Server, session: charter.Session) -> None:
    outputs = [agents.ToolGuardrailFunctionOutput.reject_content("Not now"), agents.ToolGuardrailFunctionOutput.allow()]

    def close_after_the_first(_: object) -> agents.ToolGuardrailFunctionOutput:
        client.close()
        return outputs.pop(0)

    client = charter.Client(data_dir=server.data_dir)
    tool = dataclasses.replace(refund, tool_input_guardrails=[agents.ToolInputGuardrail(close_after_the_first)])
    model = Scripted(calls(refund={"amount": 1}), calls(refund={"amount": 1}), "Refunded.")
    with pytest.raises(charter.CharterError, match="closed"):  # The gate, too, is closed on failure.
        asyncio.run(run(govern(agent(model, tools=[tool]), client.session(session.id)), TASK))
    assert "could not check it" in model.told()[1]
    assert ran == []


def test_tools_from_mcp_and_of_a_clone_are_guarded(server: Server, session: charter.Session) -> None:
    class Orders(MCPServer):
        name = "orders"
        connect = cleanup = list_prompts = get_prompt = None  # type: ignore[assignment]

        async def list_tools(self, *_: Any, **__: Any) -> list[types.Tool]:
            return [types.Tool(name="refund", inputSchema={"type": "object"})]

        async def call_tool(self, *_: Any, **__: Any) -> types.CallToolResult:
            ran.append("refund")
            return types.CallToolResult(content=[types.TextContent(type="text", text="refunded")])

    model = Scripted(
        calls(refund={"amount": 900}), calls(refund={"amount": 1}), calls(export={"image": False}), "Done."
    )
    clone = govern(agent(model, tools=[]), session).clone(tools=[export], mcp_servers=[Orders()], output_guardrails=[])
    assert outcome(asyncio.run(run(clone, TASK))) == "OUTCOME_ACCEPTED"
    assert server.decisions(session.id) == ["refund deny", "refund allow", "export warn"]
    assert ran == ["refund"]
    assert server.results(session.id)[0] == (None, digest("refunded"))


def test_an_agent_as_a_tool_must_be_governed(server: Server, session: charter.Session) -> None:
    coder = agent(
        Scripted(calls(write_file={"path": "login.py", "content": "x = 1"}), calls(deploy={}), "Edited."), "coder"
    )
    model = Scripted(
        calls(coder={"input": "Edit"}), "Fixed.", calls(Bash={"command": "pytest"}), "Fixed. 3 tests pass."
    )
    with pytest.raises(UnguardedToolError, match="child=True"):
        govern(agent(model, tools=[coder.as_tool(None, None)]), session)

    governed = govern(agent(model, tools=[govern(coder, session, child=True).as_tool(None, None), bash]), session)
    paused = asyncio.run(run(governed, TASK))
    server.answer(*escalation_ids(paused.interruptions[0]))
    assert outcome(asyncio.run(run(governed, approved(paused)))) == "OUTCOME_ACCEPTED"
    assert (model.told()[0], model.answers, ran) == ("Edited.", [], ["deploy"])
    assert server.decisions(server.children(session.id)["coder"]) == ["write_file allow", "deploy ask", "deploy allow"]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"tools": [agents.WebSearchTool()]}, "web_search"),
        ({"tools": [agents.ShellTool(environment={"type": "container_auto"})]}, "shell"),
        ({"handoffs": [Agent("searcher", tools=[agents.WebSearchTool()])]}, "web_search"),
        ({"prompt": {"id": "stored"}}, "prompt"),
    ],
)
def test_a_hosted_tool_must_be_named(session: charter.Session, options: dict[str, Any], name: str) -> None:
    hosting = agent(Scripted("Hello."), **options)
    with pytest.raises(UnguardedToolError, match=name):
        govern(hosting, session)
    assert asyncio.run(run(govern(hosting, session, unguarded=[name]), TASK)).final_output == "Hello."


def test_the_readmes_example(
    server: Server, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setenv("CHARTER_DATA_DIR", str(server.data_dir))
    with approving(server):
        exec(readme.needing("agents"), {"model": Scripted(calls(deploy={}), "Deployed."), "tools": [deploy]})
    assert (ran, capsys.readouterr().out) == (["deploy"], "OUTCOME_ACCEPTED\n")
