"""Guards the tools of the OpenAI Agents SDK."""

import copy
import dataclasses
import inspect
import json
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from agents import (
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    FunctionTool,
    ItemHelpers,
    RunContextWrapper,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellCommandRequest,
    ShellResult,
    ShellTool,
    ToolOutputText,
)
from agents.tool_context import ToolContext

from charter import _adapter
from charter._actions import Action, Result, result_of, tool_action
from charter._decisions import awaits_approver, for_agent, paragraphs, permitted
from charter._errors import CharterError, invalid
from charter._steps import Steps
from charter.v1.action_pb2 import CheckActionResponse

# Calls that the SDK drops after they were checked are forgotten once there are this many.
_MAX_PENDING = 1000


@dataclasses.dataclass(frozen=True)
class _Checked:
    call_id: str
    actions: list[Action]
    decisions: list[CheckActionResponse]


class _Refused(Exception):
    """A call did not run. The text is for the model."""


class ToolGuard:
    """Guards one agent's calls.

    The SDK can pause a call only when it asks whether the call needs approval. So that is when the
    call is checked, and the decision is kept until the tool is invoked, a moment later.
    """

    def __init__(self, member: _adapter.Member, root: Steps) -> None:
        self._member, self._root = member, root
        self._checked: deque[_Checked] = deque(maxlen=_MAX_PENDING)
        self.asks: deque[tuple[str, list[str]]] = deque(maxlen=_MAX_PENDING)

    def function(self, tool: FunctionTool) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            try:
                actions = [tool_action(tool.name, json.loads(arguments or "{}"))]
            except ValueError as error:
                return f"action denied; its arguments are not JSON: {error}"
            except CharterError as error:
                return _adapter.unchecked(tool.name, error)

            def read(value: object) -> list[Result]:
                parts = _parts(context, value)
                return [result_of(value if parts is None else paragraphs(*(part.get("text") for part in parts)))]

            try:
                value, text = await self._run(
                    context.tool_call_id, actions, lambda: tool.on_invoke_tool(context, arguments), read
                )
            except _Refused as refusal:
                return str(refusal)
            if not text:
                return value
            if _parts(context, value) is None:
                return paragraphs(str(value), text)
            return [*(value if isinstance(value, list | tuple) else [value]), ToolOutputText(text=text)]

        guarded = copy.copy(tool)
        guarded.on_invoke_tool = invoke
        guarded.needs_approval = self._approval(tool, lambda arguments: [tool_action(tool.name, arguments)])
        return guarded

    def shell(self, tool: ShellTool) -> ShellTool:
        def describe(request: Any) -> list[Action]:
            # Joined into one line, a quote left open in one command would hide the next.
            return [Action("Bash", command=command) for command in request.commands]

        async def execute(request: ShellCommandRequest) -> str | ShellResult:
            actions = describe(request.data.action)
            try:
                value, text = await self._run(
                    request.data.call_id,
                    actions,
                    lambda: _call(tool.executor, request),
                    lambda value: _shell_results(value, len(actions)),
                )
            except _Refused as refusal:
                return ShellResult([ShellCommandOutput(stderr=str(refusal), outcome=ShellCallOutcome("exit", 1))])
            if not isinstance(value, ShellResult):
                return paragraphs(str(value), text)
            if not text:
                return value
            *earlier, last = value.output or [ShellCommandOutput()]
            last = dataclasses.replace(last, stderr=paragraphs(last.stderr, text))
            return dataclasses.replace(value, output=[*earlier, last])

        return dataclasses.replace(tool, executor=execute, needs_approval=self._approval(tool, describe))

    def apply_patch(self, tool: ApplyPatchTool) -> ApplyPatchTool:
        async def edit(operation: ApplyPatchOperation) -> ApplyPatchResult:
            async def run() -> ApplyPatchResult:
                value = await _call(getattr(tool.editor, operation.type), operation)
                if isinstance(value, dict):
                    return ApplyPatchResult(value.get("status"), value.get("output"))
                return value if isinstance(value, ApplyPatchResult) else ApplyPatchResult(output=value and str(value))

            def read(value: ApplyPatchResult) -> list[Result]:
                return [Result(value.output or "", 1 if value.status == "failed" else 0)]

            try:
                value, text = await self._run(None, _patch(operation), run, read)
            except (_Refused, CharterError) as refusal:
                return ApplyPatchResult("failed", str(refusal))
            return ApplyPatchResult(value.status, paragraphs(value.output, text))

        class Editor:
            create_file = update_file = delete_file = staticmethod(edit)

        return dataclasses.replace(tool, editor=Editor(), needs_approval=self._approval(tool, _patch))

    def _approval(
        self, tool: FunctionTool | ShellTool | ApplyPatchTool, describe: Callable[[Any], list[Action]]
    ) -> Callable[[RunContextWrapper[Any], Any, str], Awaitable[bool]]:
        async def needs_approval(context: RunContextWrapper[Any], call: Any, call_id: str) -> bool:
            own = tool.needs_approval
            held = bool(await _call(own, context, call, call_id) if callable(own) else own)
            if context.is_tool_approved(tool.name, call_id) is False:
                return True  # The SDK tells the model of the refusal.
            try:
                return await self._check(
                    call_id, describe(call), held and not context.is_tool_approved(tool.name, call_id)
                )
            except CharterError:
                return held  # The call is checked again when it is invoked, and the model is told if that fails too.

        return needs_approval

    async def _check(self, call_id: str, actions: list[Action], held: bool) -> bool:
        """Reports whether to pause a call. `held` says that the tool's own needs_approval does."""
        # On a resume the SDK may ask twice, and an approval serves only once.
        if any(checked.call_id == call_id and checked.actions == actions for checked in self._checked):
            return False
        steps = await self._member.steps(self._root)
        # A decision would count toward limits, and be stale by the time that the person answers.
        if held and all([permitted((await steps.explain(action)).effect) for action in actions]):
            return True
        decisions = [await steps.check(action) for action in actions]
        stops = [decision for decision in decisions if not permitted(decision.effect)]
        if all(awaits_approver(stop) for stop in stops) and (stops or held):
            self.asks.append((call_id, [stop.escalation_id for stop in stops]))
            return True
        self._checked.append(_Checked(call_id, actions, decisions))
        return False

    async def _run(
        self,
        call_id: str | None,
        actions: list[Action],
        run: Callable[[], Awaitable[Any]],
        read: Callable[[Any], Sequence[Result]],
    ) -> tuple[Any, str]:
        """Runs a call if its decisions permit it. The SDK does not tell an editor which call it serves."""
        alike = (checked for checked in reversed(self._checked) if checked.actions == actions)
        checked = next((checked for checked in alike if call_id in (None, checked.call_id)), None)
        if checked is not None:
            self._checked.remove(checked)
        try:
            steps = await self._member.steps(self._root)
            decisions = checked.decisions if checked else [await steps.check(action) for action in actions]
        except CharterError as error:
            raise _Refused(_adapter.unchecked(actions[0].tool, error)) from None
        if not all(permitted(decision.effect) for decision in decisions):
            raise _Refused(paragraphs(*map(for_agent, decisions)))
        return await _adapter.run_permitted(self._root, steps, decisions, run, read)


async def _call(function: Any, *arguments: object) -> Any:
    value = function(*arguments)
    return await value if inspect.isawaitable(value) else value


def _parts(context: ToolContext[Any], value: object) -> list[dict[str, Any]] | None:
    """Returns the texts, images and files that the SDK makes of a tool's value, or None if it sends one string."""
    if context.tool_call is None:
        return None
    output: Any = ItemHelpers.tool_call_output_item(context.tool_call, value)["output"]
    return None if isinstance(output, str) else list(output)


def _shell_results(value: str | ShellResult, commands: int) -> list[Result]:
    if not isinstance(value, ShellResult):
        return [Result(str(value))] * commands
    results = [Result(paragraphs(entry.stdout, entry.stderr), entry.exit_code) for entry in value.output]
    if len(results) == commands:
        return results
    return [Result(paragraphs(*map(str, results)))] * commands


def _patch(operation: ApplyPatchOperation) -> list[Action]:
    if operation.path != operation.path.strip() or "\n" in operation.path:
        raise invalid("path", "must be one line, with no space around it")
    verb = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}[operation.type]
    lines = [
        "*** Begin Patch",
        f"*** {verb} File: {operation.path}",
        (operation.diff or "").rstrip("\n"),
        "*** End Patch",
    ]
    return [Action("apply_patch", content="\n".join(filter(None, lines)))]
