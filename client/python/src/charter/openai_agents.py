"""Governs an agent of the OpenAI Agents SDK: `await run(govern(agent, session), prompt)`."""

import copy
import dataclasses
import weakref
from collections.abc import Collection
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from agents import (
    Agent,
    ApplyPatchTool,
    FunctionTool,
    GuardrailFunctionOutput,
    Handoff,
    InputGuardrail,
    OutputGuardrail,
    RunContextWrapper,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    ShellTool,
    Tool,
    ToolApprovalItem,
    TResponseInputItem,
)

from charter import _adapter
from charter._adapter import UnguardedToolError
from charter._decisions import paragraphs
from charter._handles import BaseSession
from charter._openai_tools import ToolGuard, take_approvals, taken_approvals
from charter.v1.evidence_pb2 import (
    OUTCOME_ACCEPTED,
    OUTCOME_OPEN,
    OUTCOME_REJECTED,
    OUTCOME_UNVERIFIED,
    VerifyEvidenceResponse,
)

__all__ = ["UnguardedToolError", "escalation_ids", "govern", "run", "verdict"]

Context = TypeVar("Context")

_sending_back = ContextVar("charter_sending_back", default=False)


def govern(
    agent: Agent[Context], session: BaseSession, *, child: bool = False, unguarded: Collection[str] = ()
) -> Agent[Context]:
    """Returns a copy of an agent that has the rules in its prompt, guarded tools, and the gate as an output guardrail.

    Each agent that it hands off to is governed too, in a child session. With `child`, so is this one:
    set it for an agent that is to be a tool. `unguarded` names the hosted tools that may run unchecked.
    """
    if isinstance(agent, _Governed):
        raise ValueError(f"{agent.name} is governed already: pass the agent that it was made from")
    return _Team(session, unguarded).govern(agent, child)


async def run(
    agent: Agent[Context], input: str | list[TResponseInputItem] | RunState[Context], **options: Any
) -> RunResult:
    """`Runner.run`, except that an answer which the gate rejects goes back to the agent, and trips no guardrail."""
    if not isinstance(agent, _Governed):
        raise ValueError(f"{agent.name} is not governed: pass what govern returns")
    taken = take_approvals(input) if isinstance(input, RunState) else frozenset()
    with _adapter.setting(_sending_back, True), _adapter.setting(taken_approvals, taken):
        result = await Runner.run(agent, input, **options)
        while (latest := verdict(result)) is not None and latest.outcome == OUTCOME_REJECTED:
            items: list[TResponseInputItem] = [{"role": "user", "content": _adapter.feedback(latest)}]
            if options.get("previous_response_id") or options.get("auto_previous_response_id"):
                options["previous_response_id"] = result.last_response_id
            elif options.get("session") is None and not options.get("conversation_id"):
                items = [*result.to_input_list(), *items]
            options["context"] = result.context_wrapper.context
            result = await _send_back(result, items, options)
    return result


async def _send_back(rejected: RunResult, items: list[TResponseInputItem], options: dict[str, Any]) -> RunResult:
    """Runs the last agent again with no input guardrails, which are for the user's words and not for Charter's."""
    agent = copy.copy(rejected.last_agent)

    # An agent that is a tool inherits the run's configuration, and its input is still to be judged.
    def for_others(guardrail: InputGuardrail[Any]) -> InputGuardrail[Any]:
        def judge(context: RunContextWrapper[Any], starting: Agent[Any], given: Any) -> Any:
            if starting is agent:
                return GuardrailFunctionOutput(None, tripwire_triggered=False)
            return guardrail.guardrail_function(context, starting, given)

        return dataclasses.replace(guardrail, guardrail_function=judge, name=guardrail.get_name())

    if (config := options.get("run_config")) and config.input_guardrails:
        config = dataclasses.replace(config, input_guardrails=[*map(for_others, config.input_guardrails)])
    agent.input_guardrails = []
    try:
        result = await Runner.run(agent, items, **{**options, "run_config": config})
    finally:
        agent.input_guardrails = rejected.last_agent.input_guardrails  # The next turn may start from this copy.
    result.input_guardrail_results = rejected.input_guardrail_results
    return result


def verdict(result: RunResult | RunResultStreaming) -> VerifyEvidenceResponse | None:
    """Returns the gate's verdict on a run's final answer, or None if the run has not come to one."""
    found = (guardrail.output.output_info for guardrail in reversed(result.output_guardrail_results))
    return next((info for info in found if isinstance(info, VerifyEvidenceResponse)), None)


def escalation_ids(interruption: ToolApprovalItem) -> list[str]:
    """Returns the escalations that an interruption of this process awaits. It has none if it is not Charter's."""
    agent = interruption.agent
    return agent._charter_tools.escalation_ids(interruption.call_id) if isinstance(agent, _Governed) else []


class _Governed:
    _charter_member: _adapter.Member
    _charter_tools: ToolGuard


class _Team:
    """The agents that one can reach by handoffs, each with its governed copy."""

    def __init__(self, session: BaseSession, unguarded: Collection[str]) -> None:
        self._session, self._unguarded = session, unguarded
        # The original is held so that its id is not used again.
        self._copies: dict[int, tuple[Agent[Any], Agent[Any]]] = {}
        self._gate = OutputGuardrail[Any](self._verify, name="charter")

    def govern(self, agent: Agent[Any], child: bool = True) -> Agent[Any]:
        if isinstance(agent, _Governed):
            return agent
        if id(agent) in self._copies:
            return self._copies[id(agent)][1]
        team, root = self, self._session._asyncio
        member = _adapter.member(self._session, agent.name if child else "")
        tools = ToolGuard(member, root)

        # The runner asks these two before each call of the model. So they also cover the tools of MCP
        # servers, and whatever is given to the agent or to a clone of it later.
        class Governed(_Governed, type(agent)):  # type: ignore[misc]
            _charter_member, _charter_tools = member, tools

            async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
                team._complete(cast(Agent[Any], self))
                return [team._guard(tools, tool) for tool in await super().get_all_tools(run_context)]

            async def get_system_prompt(self, run_context: RunContextWrapper[Any]) -> str:
                rules = await member.rules(root, _said(run_context), run_context.usage.requests == 0)
                return paragraphs(await super().get_system_prompt(run_context), rules)

        governed: Agent[Any] = object.__new__(Governed)
        vars(governed).update(vars(agent), tools=list(agent.tools))
        self._copies[id(agent)] = agent, governed
        for tool in agent.tools:
            self._guard(tools, tool)  # Refuses now what cannot be guarded.
        self._complete(governed)
        return governed

    def _complete(self, agent: Agent[Any]) -> None:
        if agent.prompt is not None:
            _adapter.require_guarded("prompt", "a stored prompt may bring hosted tools", self._unguarded)
        agent.handoffs = [self._handoff(target) for target in agent.handoffs]
        if self._gate not in agent.output_guardrails:
            agent.output_guardrails = [*agent.output_guardrails, self._gate]

    def _handoff(self, target: Agent[Any] | Handoff[Any, Any]) -> Agent[Any] | Handoff[Any, Any]:
        if isinstance(target, Agent):
            return self.govern(target)
        if hasattr(target.on_invoke_handoff, "_charter"):
            return target

        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self.govern(await target.on_invoke_handoff(context, arguments))

        invoke._charter = True  # type: ignore[attr-defined]
        governed = copy.copy(target)
        governed.on_invoke_handoff = invoke
        # A stored run finds its agent again through this reference, and must find the governed one.
        if isinstance(known := target._agent_ref and target._agent_ref(), Agent):
            governed._agent_ref = weakref.ref(self.govern(known))
        return governed

    def _guard(self, guard: ToolGuard, tool: Tool) -> Tool:
        if isinstance(tool, FunctionTool):
            inner = tool._agent_instance
            if tool._is_codex_tool or (inner is not None and not isinstance(inner, _Governed)):
                why = "it runs an agent that is not governed; use govern(agent, session, child=True).as_tool(...)"
                _adapter.require_guarded(tool.name, why, self._unguarded)
            return guard.function(tool)
        if isinstance(tool, ShellTool) and tool.executor is not None:
            return guard.shell(tool)
        if isinstance(tool, ApplyPatchTool):
            return guard.apply_patch(tool)
        _adapter.require_guarded(tool.name, "the SDK cannot hold its calls for a check", self._unguarded)
        return tool

    async def _verify(
        self, context: RunContextWrapper[Any], agent: Agent[Any], answer: object
    ) -> GuardrailFunctionOutput:
        found = await cast(_Governed, agent)._charter_member.gate(self._session._asyncio, answer, _said(context))
        passes = found is None or found.outcome in (OUTCOME_ACCEPTED, OUTCOME_OPEN, OUTCOME_UNVERIFIED)
        sent_back = found is not None and found.outcome == OUTCOME_REJECTED and _sending_back.get()
        return GuardrailFunctionOutput(found, tripwire_triggered=not passes and not sent_back)


def _said(context: RunContextWrapper[Any]) -> list[str]:
    """Returns the text of the user's messages."""
    contents = [
        item["content"] for item in cast(list[dict[str, Any]], context.turn_input) if item.get("role") == "user"
    ]
    return [
        content if isinstance(content, str) else paragraphs(*(part.get("text") for part in content))
        for content in contents
    ]
