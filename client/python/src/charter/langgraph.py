"""Governs a LangGraph agent: `create_agent(model, tools, middleware=[CharterMiddleware(session)])`."""

import dataclasses
import functools
import inspect
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, cast

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import OmitFromInput
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolCallWithContext
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command, Send, interrupt
from typing_extensions import NotRequired, TypedDict

from charter import _adapter, _langgraph_shell
from charter._actions import Result, process_result, result_of, result_of_error, tool_action
from charter._adapter import UnguardedToolError
from charter._decisions import awaits_approver, for_agent, paragraphs, permitted
from charter._errors import CharterError
from charter._handles import BaseSession
from charter._readings import Call, tool_call
from charter._steps import Steps, blocking
from charter._waiting import finish
from charter.v1.evidence_pb2 import OUTCOME_REJECTED, Outcome

__all__ = ["CharterMiddleware", "CharterState", "UnguardedToolError", "Verdict"]

_Reply = ToolMessage | Command[Any]
_HOSTED = "the model's provider runs it"


class Verdict(TypedDict):
    """The gate's verdict on the final answer, in a form that any checkpointer stores."""

    outcome: str
    feedback: str
    escalation_id: str


class CharterState(AgentState[Any]):
    charter_verdict: NotRequired[Annotated[Verdict, OmitFromInput]]


class CharterMiddleware(AgentMiddleware[CharterState, Any]):
    """Puts the rules in the prompt, guards every tool, and passes the final answer through the gate.

    List it last, so that it sees tools and their arguments as other middleware has left them.

    `session` may be a function of the run's context, so that one graph serves many sessions. With
    `child`, the agent acts in a child session of that name: give it to an agent that takes a handoff.
    Set `gate=False` for an agent whose answer goes to another agent. `unguarded` names the hosted
    tools that may run unchecked.
    """

    state_schema = CharterState

    def __init__(
        self,
        session: BaseSession | Callable[[Any], BaseSession],
        *,
        child: str = "",
        gate: bool = True,
        unguarded: Collection[str] = (),
    ) -> None:
        super().__init__()
        self._session, self._child, self._gated, self._unguarded = session, child, gate, unguarded

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        self._refuse_hosted(request.tools)
        return handler(_with_rules(request, finish(self._rules(request.state, request.runtime, False))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        self._refuse_hosted(request.tools)
        return await handler(_with_rules(request, await self._rules(request.state, request.runtime, True)))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Reply]) -> _Reply:
        return finish(self._guard(request, lambda request: blocking(lambda: handler(request))(), False))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Reply]]
    ) -> _Reply:
        return await self._guard(request, handler, True)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: CharterState, runtime: Runtime[Any]) -> dict[str, Any]:
        return finish(self._gate(state, runtime, False))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: CharterState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await self._gate(state, runtime, True)

    def rules(self, state: Any) -> SystemMessage:
        """Returns the rules, for the model's node of a graph of your own."""
        return SystemMessage(finish(self._rules(state, get_runtime(), False)))

    async def arules(self, state: Any) -> SystemMessage:
        """`rules`, for a node that is a coroutine."""
        return SystemMessage(await self._rules(state, get_runtime(), True))

    def add_nodes(
        self,
        graph: StateGraph[Any, Any, Any, Any],
        tools: Sequence[BaseTool | Callable[..., Any]],
        *,
        model: str = "model",
        then: str = END,
    ) -> None:
        """Adds to a graph of your own what follows its node `model`: guarded tools, then the gate, then `then`."""
        tools_node, gate_node = f"{model}_tools", f"{model}_gate"

        def route(state: Any) -> str | list[Send]:
            answer = cast(AIMessage, _messages(state)[-1])
            for block in answer.content_blocks:
                if block["type"] == "server_tool_call":
                    _adapter.require_guarded(block["name"], _HOSTED, self._unguarded)
            # A node that is interrupted runs again from its start, so each call needs a task of its own to run once.
            return [
                Send(tools_node, ToolCallWithContext(__type="tool_call_with_context", tool_call=call, state=state))
                for call in answer.tool_calls
            ] or gate_node

        async def gate(state: Any, asynchronous: bool = True) -> Command[Any]:
            update = await self._gate(state, get_runtime(), asynchronous)
            return Command(goto=model if update.pop("jump_to", None) else then, update=update)

        graph.add_node(
            tools_node, ToolNode(tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call)
        )
        graph.add_node(
            gate_node, RunnableLambda(lambda state: finish(gate(state, False)), gate), destinations=(model, then)
        )
        graph.add_conditional_edges(model, route, [tools_node, gate_node])
        graph.add_edge(tools_node, model)

    def _find(self, context: object, asynchronous: bool) -> tuple[_adapter.Member, Steps]:
        session = self._session if isinstance(self._session, BaseSession) else self._session(context)
        return _adapter.member(session, self._child), session._asyncio if asynchronous else session._blocking

    def _refuse_hosted(self, tools: Iterable[BaseTool | dict[str, Any]]) -> None:
        for tool in tools:
            # A function's schema is safe: its calls come back to the graph.
            if isinstance(tool, dict) and tool.get("type", "function" if "name" in tool else "") != "function":
                _adapter.require_guarded(tool.get("name") or tool.get("type") or min(tool), _HOSTED, self._unguarded)

    async def _rules(self, state: Any, runtime: Runtime[Any], asynchronous: bool) -> str:
        member, root = self._find(runtime.context, asynchronous)
        messages = _messages(state)
        return await member.rules(root, _said(messages), not messages or isinstance(messages[-1], HumanMessage))

    async def _guard(
        self, request: ToolCallRequest, run: Callable[[ToolCallRequest], Awaitable[_Reply]], asynchronous: bool
    ) -> _Reply:
        member, root = self._find(request.runtime.context, asynchronous)
        if not _langgraph_shell.uses_shell(request):
            return await self._check_and_run(request, run, member, root)
        async with _langgraph_shell.holding(request, root, asynchronous):
            return await self._check_and_run(request, run, member, root)

    async def _check_and_run(
        self,
        request: ToolCallRequest,
        run: Callable[[ToolCallRequest], Awaitable[_Reply]],
        member: _adapter.Member,
        root: Steps,
    ) -> _Reply:
        call = request.tool_call
        name = request.tool.name if request.tool else call["name"]

        def refusal(text: str) -> ToolMessage:
            return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")

        try:
            steps = await member.steps(root)
            action = await _read(name, request).judged(steps)
            if _langgraph_shell.uses_shell(request) and call["args"].get("command"):
                action = dataclasses.replace(action, cwd=await _langgraph_shell.folder(request, root))
            decision = await steps.check(action)
        except CharterError as error:
            return refusal(_adapter.unchecked(name, error))
        # Resuming runs this again from the check. Only Charter's answer counts, so earlier resumes are passed over.
        while awaits_approver(decision):
            interrupt({"escalation_id": decision.escalation_id, "tool_call": call, "text": for_agent(decision)})
        if not permitted(decision.effect):
            return refusal(for_agent(decision))

        returned: list[object] = []
        reply, context = await _adapter.run_permitted(
            root,
            steps,
            decision,
            lambda: run(_keeping_value(request, returned)),
            lambda reply: _result(_message(reply, call["id"]), returned),
            _result_of_error,
        )
        if (message := _message(reply, call["id"])) is not None:
            if isinstance(message.artifact, Result):
                message.artifact = None  # It is in the ledger, and checkpointers do not know its type.
            if context:
                message.content = _appended(message.content, context)
        return reply

    async def _gate(self, state: Any, runtime: Runtime[Any], asynchronous: bool) -> dict[str, Any]:
        if not self._gated:
            return {}
        member, root = self._find(runtime.context, asynchronous)
        messages = _messages(state)
        structured = state.get("structured_response") if isinstance(state, Mapping) else None
        answer = [str(messages[-1].text) if messages else "", structured]
        verdict = await member.gate(root, answer, _said(messages))
        if verdict is None:
            return {}
        outcome = Outcome.Name(verdict.outcome) if verdict.outcome in Outcome.values() else "OUTCOME_UNSPECIFIED"
        update: dict[str, Any] = {
            "charter_verdict": Verdict(outcome=outcome, feedback=verdict.feedback, escalation_id=verdict.escalation_id)
        }
        if verdict.outcome == OUTCOME_REJECTED:
            update.update(messages=[HumanMessage(_adapter.feedback(verdict))], jump_to="model")
        return update


def _messages(state: Any) -> Sequence[AnyMessage]:
    return cast(Sequence[AnyMessage], state["messages"] if isinstance(state, Mapping) else state.messages)


def _said(messages: Iterable[AnyMessage]) -> list[str]:
    return [str(message.text) for message in messages if isinstance(message, HumanMessage)]


def _appended(content: str | list[Any], text: str) -> str | list[Any]:
    return paragraphs(content, text) if isinstance(content, str) else [*content, {"type": "text", "text": text}]


def _with_rules(request: ModelRequest[Any], rules: str) -> ModelRequest[Any]:
    if not rules:
        return request
    system = request.system_message or SystemMessage("")
    return request.override(system_message=system.model_copy(update={"content": _appended(system.content, rules)}))


def _message(reply: _Reply, call_id: str | None) -> ToolMessage | None:
    """Finds a tool's answer to the model. A tool that returns a Command puts it in the update."""
    if isinstance(reply, ToolMessage):
        return reply
    messages = reply.update.get("messages", ()) if isinstance(reply.update, dict) else ()
    return next((m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id), None)


def _read(name: str, request: ToolCallRequest) -> Call:
    """Reads a call by its tool's schema. A `cwd` that the tool ignores must not move where the call is judged."""
    given, tool = request.tool_call["args"], request.tool
    if tool is None or (isinstance(tool, Tool) and tool.args_schema is None):
        return tool_call(name, given, {})
    schema = tool.args_schema
    if isinstance(schema, dict):
        return tool_call(name, given, schema)
    fields = getattr(schema, "model_fields", None)
    free_form = schema is None or getattr(schema, "model_config", {}).get("extra") == "allow"
    if fields is not None and not free_form and not any(field.validation_alias for field in fields.values()):
        # Pydantic drops the others before the tool sees them.
        return Call(tool_action(name, {key: value for key, value in given.items() if key in fields}))
    named = {*tool.args, *(field.alias for field in (fields or {}).values() if field.alias)}
    if schema is None:  # LangChain lists the *args and **kwargs of `_run` as arguments.
        parameters = inspect.signature(tool._run).parameters.values()
        named -= {each.name for each in parameters if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    return tool_call(name, given, {"properties": named, "additionalProperties": free_form or None})


def _keeping_value(request: ToolCallRequest, returned: list[object]) -> ToolCallRequest:
    """Has the tool add its value to `returned`. The framework passes on only its text, which has no exit code."""
    tool = request.tool
    if not isinstance(tool, StructuredTool):
        return request

    def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        returned.append(function(*args, **kwargs))
        return returned[-1]

    async def call_async(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        returned.append(await function(*args, **kwargs))
        return returned[-1]

    func, coroutine = tool.func, tool.coroutine
    update = {
        "func": func and functools.wraps(func)(lambda *args, **kwargs: call(func, *args, **kwargs)),
        "coroutine": coroutine and functools.wraps(coroutine)(lambda *a, **k: call_async(coroutine, *a, **k)),
    }
    return request.override(tool=tool.model_copy(update=update))


def _result(message: ToolMessage | None, returned: Sequence[object]) -> Result:
    if message is None:
        return Result()
    for value in (message.artifact, *returned):
        if (process := process_result(value)) is not None:
            return process
    # An artifact may have only the exit code, as that of LangChain's own shell does.
    if isinstance(message.artifact, Mapping):
        process = process_result({**message.artifact, "output": str(message.text)})
        if process is not None:
            return process
    return Result(str(message.text), 1) if message.status == "error" else result_of(str(message.text))


def _result_of_error(error: BaseException) -> Result:
    # This is how LangGraph pauses or hands off, and is no failure.
    return Result(f"[{type(error).__name__}]") if isinstance(error, GraphBubbleUp) else result_of_error(error)
