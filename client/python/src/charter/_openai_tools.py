"""Guards the tools of the OpenAI Agents SDK."""

import copy
import dataclasses
import json
import os
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from agents import (
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    FunctionTool,
    ItemHelpers,
    RunContextWrapper,
    RunState,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellCommandRequest,
    ShellResult,
    ShellTool,
    ToolApprovalItem,
    ToolOutputText,
)
from agents.mcp import MCPServerStdio
from agents.tool_context import ToolContext

from charter import _adapter
from charter._actions import Action, Result, result_of
from charter._decisions import awaits_approver, for_agent, paragraphs, permitted
from charter._errors import CharterError, invalid
from charter._readings import Call, explain_all, tool_call
from charter._steps import Steps, awaiting
from charter.v1.action_pb2 import EFFECT_ASK, CheckActionResponse
from charter.v1.escalation_pb2 import ESCALATION_STATE_APPROVED

# Calls that the SDK drops after they were checked are forgotten once there are this many.
_MAX_PENDING = 1000

# The calls whose approvals `take_approvals` took out of the run that is being resumed.
taken_approvals = ContextVar[frozenset[str]]("charter_taken_approvals", default=frozenset())


@dataclasses.dataclass(frozen=True)
class _Checked:
    call: tuple[str, int]
    """The SDK's id of the call, and the action's place in it."""
    action: Action
    check_id: str
    """Makes the next check a retry, which keeps an approval. The SDK's id would keep it for a run resumed twice."""
    decision: CheckActionResponse | None
    """It is kept only if the action runs at once."""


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
        self._asks: deque[tuple[str, list[str]]] = deque(maxlen=_MAX_PENDING)

    def function(self, tool: FunctionTool) -> FunctionTool:
        def describe(arguments: object) -> Call:
            return tool_call(tool.name, arguments, tool.params_json_schema, _server_folders(tool))

        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            try:
                call = describe(json.loads(arguments or "{}"))
            except ValueError as error:
                return f"action denied; its arguments are not JSON: {error}"
            except CharterError as error:
                return _adapter.unchecked(tool.name, error)

            def read(value: object) -> Result:
                parts = _parts(context, value)
                return result_of(value if parts is None else paragraphs(*(part.get("text") for part in parts)))

            try:
                value, text = await self._run(
                    (context.tool_call_id, 0), call, lambda: tool.on_invoke_tool(context, arguments), read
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
        guarded.needs_approval = self._approval(tool, lambda arguments: [describe(arguments)])
        return guarded

    def shell(self, tool: ShellTool) -> ShellTool:
        def describe(request: Any) -> list[Call]:
            # Joined into one line, a quote left open in one command would hide the next.
            return [Call(Action("Bash", command=command)) for command in request.commands]

        async def run(request: ShellCommandRequest, index: int) -> tuple[Any, str]:
            call = request.data
            only = dataclasses.replace(call.action, commands=[call.action.commands[index]])
            request = dataclasses.replace(request, data=dataclasses.replace(call, action=only))
            [one] = describe(only)
            return await self._run((call.call_id, index), one, lambda: _call(tool.executor, request), _shell_result)

        # One at a time, since a test run counts only if it was checked after the edit before it had ended.
        async def execute(request: ShellCommandRequest) -> ShellResult:
            commands, whole = request.data.action.commands, ShellResult([])
            for index in range(len(commands)):
                try:
                    value, text = await run(request, index)
                except _Refused as refusal:
                    rest = "The commands after it did not run either." if commands[index + 1 :] else ""
                    stderr = paragraphs(str(refusal), rest)
                    whole.output.append(ShellCommandOutput(stderr=stderr, outcome=ShellCallOutcome("exit", 1)))
                    break
                if not isinstance(value, ShellResult):
                    value = ShellResult([ShellCommandOutput(stdout=str(value))])
                *earlier, last = value.output or [ShellCommandOutput()]
                last = dataclasses.replace(last, stderr=paragraphs(last.stderr, text))
                whole = dataclasses.replace(value, output=[*whole.output, *earlier, last])
                if last.outcome.type == "timeout":
                    break
            return whole

        return dataclasses.replace(
            tool, executor=execute, needs_approval=self._approval(tool, describe), on_approval=self._own_answer(tool)
        )

    def apply_patch(self, tool: ApplyPatchTool) -> ApplyPatchTool:
        async def edit(operation: ApplyPatchOperation) -> ApplyPatchResult:
            async def run() -> ApplyPatchResult:
                value = await _call(getattr(tool.editor, operation.type), operation)
                if isinstance(value, dict):
                    return ApplyPatchResult(value.get("status"), value.get("output"))
                return value if isinstance(value, ApplyPatchResult) else ApplyPatchResult(output=value and str(value))

            def read(value: ApplyPatchResult) -> Result:
                return Result(value.output or "", 1 if value.status == "failed" else 0)

            try:
                value, text = await self._run(None, _patch(operation), run, read)
            except (_Refused, CharterError) as refusal:
                return ApplyPatchResult("failed", str(refusal))
            return ApplyPatchResult(value.status, paragraphs(value.output, text))

        class Editor:
            create_file = update_file = delete_file = staticmethod(edit)

        approval = self._approval(tool, lambda operation: [_patch(operation)])
        return dataclasses.replace(tool, editor=Editor(), needs_approval=approval, on_approval=self._own_answer(tool))

    def escalation_ids(self, call_id: str | None) -> list[str]:
        return next((ids for asked, ids in reversed(self._asks) if asked == call_id), [])

    def _own_answer(self, tool: ShellTool | ApplyPatchTool) -> Any:
        """Leaves an ask to Charter's approver, where the tool's own handler would answer for them."""

        async def answer(context: RunContextWrapper[Any], item: ToolApprovalItem) -> Any:
            # The SDK takes an answer that is neither yes nor no as pending.
            return {} if self.escalation_ids(item.call_id) else await _call(tool.on_approval, context, item)

        return tool.on_approval and answer

    def _approval(
        self, tool: FunctionTool | ShellTool | ApplyPatchTool, describe: Callable[[Any], list[Call]]
    ) -> Callable[[RunContextWrapper[Any], Any, str], Awaitable[bool]]:
        async def needs_approval(context: RunContextWrapper[Any], call: Any, call_id: str) -> bool:
            own = tool.needs_approval
            held = bool(await _call(own, context, call, call_id) if callable(own) else own)
            approved = context.is_tool_approved(tool.name, call_id)
            if approved is False:
                return True  # The SDK tells the model of the refusal.
            approved = bool(approved) or call_id in taken_approvals.get()
            held = held and not approved
            screened = isinstance(tool, FunctionTool) and bool(tool.tool_input_guardrails)
            try:
                pauses = await self._check(call_id, describe(call), held, approved, screened)
            except CharterError:
                return held  # The call is checked again when it is invoked, and the model is told if that fails too.
            if pauses and approved and isinstance(tool, FunctionTool):
                _withdraw_approval(context, tool.name, call_id)
            return pauses

        return needs_approval

    async def _check(self, call_id: str, parts: list[Call], held: bool, approved: bool, screened: bool) -> bool:
        """Reports whether to pause a call. `held` says that the tool's own needs_approval does, `approved`
        that the SDK has been told to go on, and `screened` that the tool's own guardrails may yet reject it.
        """
        steps, several, asks = await self._member.steps(self._root), len(parts) > 1, []
        if screened and not held and await self._has_own_approval(steps, call_id):
            return False
        for index, part in enumerate(parts):
            call = call_id, index
            # On a resume the SDK asks twice, and an approval serves only once.
            if known := self._find(call, part.action):
                if known.decision is not None:
                    return False
                continue
            action = await part.judged(steps)
            # A decision would count toward limits though the call may never run, and be stale after the
            # person's answer or an earlier command.
            if held or several or screened:
                effect = max(seen.effect for seen in await explain_all(steps, action))
                if permitted(effect) or (several and effect != EFFECT_ASK):
                    continue
            check_id = secrets.token_hex(10)
            decision = await steps.check(action, call_id=check_id)
            may_pause = several or (permitted(decision.effect) and (held or (decision.escalation_id and not approved)))
            if awaits_approver(decision):
                asks.append(decision.escalation_id)
            elif may_pause:
                self._checked.append(_Checked(call, part.action, check_id, None))
            else:
                self._checked.append(_Checked(call, part.action, check_id, decision))
                return False
        self._asks.append((call_id, asks))
        return held or bool(asks)

    async def _has_own_approval(self, steps: Steps, call_id: str) -> bool:
        """Reports whether an approval awaits this call, and no identical call could use it first."""
        ids = self.escalation_ids(call_id)
        if not ids or any(other != call_id and theirs == ids for other, theirs in self._asks):
            return False
        return (await steps.calls.wait(ids[0], 0)).state == ESCALATION_STATE_APPROVED

    def _find(self, call: tuple[str, int] | None, action: Action) -> _Checked | None:
        """The SDK does not tell an editor which call it serves, so that gives None."""
        alike = (checked for checked in reversed(self._checked) if checked.action == action)
        return next((checked for checked in alike if call in (None, checked.call)), None)

    async def _run(
        self,
        call: tuple[str, int] | None,
        part: Call,
        run: Callable[[], Awaitable[Any]],
        read: Callable[[Any], Result],
    ) -> tuple[Any, str]:
        checked = self._find(call, part.action)
        if checked is not None:
            self._checked.remove(checked)
        try:
            steps = await self._member.steps(self._root)
            decision = checked.decision if checked else None
            if decision is None:
                decision = await steps.check(await part.judged(steps), call_id=checked.check_id if checked else "")
        except CharterError as error:
            raise _Refused(_adapter.unchecked(part.action.tool, error)) from None
        if not permitted(decision.effect):
            raise _Refused(for_agent(decision))
        return await _adapter.run_permitted(self._root, steps, decision, run, read)


def take_approvals(state: RunState[Any]) -> frozenset[str]:
    """Takes the approved shell and patch calls out of a run's interruptions, and returns their ids.

    The SDK would never pause these again, since it reads their approvals before it asks whether they need one.
    """
    context, step, taken = state._context, state._current_step, set[str]()
    if context is None or step is None:
        return frozenset()
    for item in state.get_interruptions():
        kind = item.raw_item.get("type") if isinstance(item.raw_item, dict) else item.raw_item.type
        # The SDK resumes an agent that is a tool only if it finds the approvals of that agent's calls.
        if kind not in ("shell_call", "apply_patch_call") or item.agent is not state._current_agent:
            continue
        record = context._approvals.get(item.name or "")
        if record and isinstance(record.approved, list) and item.call_id in record.approved:
            record.approved.remove(item.call_id)
            taken.add(item.call_id)
    if taken:
        left = [item for item in step.interruptions if item.call_id not in taken]
        state._current_step = dataclasses.replace(step, interruptions=left)
    return frozenset(taken)


def _withdraw_approval(context: RunContextWrapper[Any], tool: str, call_id: str) -> None:
    """The SDK pauses no call that it has been told to go on with, even by `always_approve`."""
    record = context._approvals[tool]
    record.approved = (
        [other for other in record.approved if other != call_id] if isinstance(record.approved, list) else []
    )


def _server_folders(tool: FunctionTool) -> list[str]:
    """Returns where a local MCP server may start a relative path: in a folder among its arguments, or in its own."""
    bound = getattr(getattr(tool.on_invoke_tool, "_invoke_tool_impl", None), "args", ())
    if not bound or not isinstance(server := bound[0], MCPServerStdio):
        return []
    own = os.path.abspath(server.params.cwd or ".")
    values = (value.partition("=")[2] if value.startswith("-") else value for value in server.params.args)
    paths = [os.path.join(own, os.path.expanduser(value)) for value in values if value]
    folders = [*filter(os.path.isdir, paths), own]
    return sorted({spell(folder) for folder in folders for spell in (os.path.abspath, os.path.realpath)})


async def _call(function: Any, *arguments: object) -> Any:
    return await awaiting(lambda: function(*arguments))()


def _parts(context: ToolContext[Any], value: object) -> list[dict[str, Any]] | None:
    """Returns the texts, images and files that the SDK makes of a tool's value, or None if it sends one string."""
    if context.tool_call is None:
        return None
    output: Any = ItemHelpers.tool_call_output_item(context.tool_call, value)["output"]
    return None if isinstance(output, str) else list(output)


def _shell_result(value: str | ShellResult) -> Result:
    if not isinstance(value, ShellResult):
        return Result(str(value))
    output = paragraphs(*(stream for entry in value.output for stream in (entry.stdout, entry.stderr)))
    return Result(output, value.output[-1].exit_code if value.output else None)


def _patch(operation: ApplyPatchOperation) -> Call:
    if operation.path != operation.path.strip() or "\n" in operation.path:
        raise invalid("path", "must be one line, with no space around it")
    verb = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}[operation.type]
    lines = [
        "*** Begin Patch",
        f"*** {verb} File: {operation.path}",
        (operation.diff or "").rstrip("\n"),
        "*** End Patch",
    ]
    return Call(Action("apply_patch", content="\n".join(filter(None, lines))))
