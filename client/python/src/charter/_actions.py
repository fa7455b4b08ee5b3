"""Actions, and what comes of them."""

import contextlib
import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

from charter._errors import CharterError, invalid
from charter._values import Text, plain, text
from charter.v1 import action_pb2

T = TypeVar("T")


@dataclass(frozen=True)
class Action:
    """One tool call, exactly as it would run.

    "Bash" has `command`. "Write", "Edit" and "Read" have `path`. "apply_patch" has the patch in
    `content`. Any other tool has `arguments`: a mapping, a dataclass or a pydantic model.
    """

    tool: str
    _: KW_ONLY
    arguments: object = None
    command: Text = ""
    cwd: Text = ""
    path: Text = ""
    content: str | bytes = ""
    old_content: str | bytes = ""
    facts: action_pb2.LocalFacts | None = None
    aliases: Sequence[action_pb2.Alias] = ()


@dataclass(frozen=True)
class Result:
    """What happened when an action ran. A guarded tool may return one."""

    output: str | bytes = ""
    """Standard output and error. Past 16 MiB, its middle is left out."""
    exit_code: int | None = None
    """None when it is not known, which Charter never takes for zero."""
    _: KW_ONLY
    background: bool = False
    """Says that the action is still running, and so proves nothing."""
    junit_xml: str | bytes = ""
    workspace_digest: str = ""

    def __str__(self) -> str:
        """The result as a model should read it."""
        return text(self.output, "output") + (f"\n[exit code {self.exit_code}]" if self.exit_code else "")


@dataclass(frozen=True)
class Guarded(Generic[T]):
    """An action that was permitted, ran and was recorded."""

    value: T
    """What the tool returned."""
    decision: action_pb2.CheckActionResponse
    context: str
    """Warnings, and rules that the action brought up. Show them to the agent."""


@dataclass(frozen=True)
class Skill:
    """The approved version of a skill."""

    name: str
    version: str
    files: dict[str, str | bytes]
    """Each file by its path: text if it is UTF-8, and otherwise bytes."""
    checks: list[str]
    """The checks that the session's report now owes because of it."""


_FILE_FIELDS = {
    "path": "path file_path filePath",
    "content": "content new_string",
    "old_content": "old_content old_string",
}
# The fields of each built-in tool, with the names that its arguments may have.
_BUILT_IN = {
    "Bash": {"command": "command cmd", "cwd": "cwd workdir"},
    "Read": _FILE_FIELDS,
    "Write": _FILE_FIELDS,
    "Edit": _FILE_FIELDS,
    "apply_patch": {"content": "patch input content"},
}


def tool_action(tool: str, arguments: object) -> Action:
    """Returns the action for a call of a named tool. One with a built-in name needs that tool's own fields."""
    if tool not in _BUILT_IN or not isinstance(arguments, dict):
        return Action(tool, arguments=arguments)
    fields: dict[str, Any] = {}
    others = dict(arguments)
    for field, names in _BUILT_IN[tool].items():
        given = [name for name in names.split() if isinstance(others.get(name), str | bytes | os.PathLike)]
        if len(given) > 1:
            raise invalid("action.arguments", f"has both {given[0]} and {given[1]}, and only one could be judged")
        if given:
            fields[field] = others.pop(given[0])
    return Action(tool, arguments=others or None, **fields)


def fill(message: action_pb2.Action, action: Action) -> None:
    for field in ("tool", "command", "cwd", "path", "content", "old_content"):
        setattr(message, field, text(getattr(action, field), f"action.{field}"))
    if action.facts is not None:
        message.facts.CopyFrom(action.facts)
    if action.arguments is not None:
        arguments = plain(action.arguments, "action.arguments")
        if not isinstance(arguments, dict):
            raise invalid(
                "action.arguments", f"must have named values, which a {type(action.arguments).__name__} lacks"
            )
        message.arguments.update(arguments)


def result_of(value: object) -> Result:
    """Reads what a tool returned. That it returned does not show that a command in it passed."""
    if (process := process_result(value)) is not None:
        return process
    if isinstance(value, str) and value.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            if (process := process_result(json.loads(value))) is not None:
                # A command could have printed this text itself, so only a failure is believed.
                return Result(process.output, process.exit_code or None)
    if value is None or isinstance(value, str | bytes):
        return Result(value or "")
    try:
        converted = plain(value, "output")
    except CharterError:
        return Result(f"[a {type(value).__name__}]")
    return Result(converted if isinstance(converted, str) else json.dumps(converted, ensure_ascii=False))


def process_result(value: object) -> Result | None:
    """Reads a finished process, or a mapping or an object that describes one. As JSON, its lines would be lost."""
    if isinstance(value, Result):
        return value
    if isinstance(value, subprocess.CompletedProcess):
        return Result(_streams(value.stdout, value.stderr), value.returncode)
    fields = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})

    def having(kinds: tuple[type, ...], *names: str) -> list[Any]:
        return [fields[name] for name in names if type(fields.get(name)) in kinds]

    codes = having((int,), "exit_code", "exitCode", "returncode", "return_code")
    if streams := having((str, bytes), "stdout", "stderr"):
        codes += having((int,), "status", "code")
    elif not codes or not (streams := having((str, bytes), "output")):
        return None
    return Result(_streams(*streams), next((code for code in codes if -(2**31) <= code < 2**32), None))


def result_of_error(error: BaseException) -> Result:
    if isinstance(error, subprocess.CalledProcessError):
        return Result(_streams(error.stdout, error.stderr), error.returncode)
    # Of an action that was cancelled, nobody knows how it ended.
    return Result(f"{type(error).__name__}: {error}", 1 if isinstance(error, Exception) else None)


def _streams(*streams: Any) -> str:
    return "\n".join(text(stream, "output") for stream in streams if stream)
