"""Follows the shell of LangChain's ShellToolMiddleware, which keeps its folder from one call to the next."""

import asyncio
import contextlib
import os
import re
import threading
import weakref
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, cast

from langchain.agents.middleware import ShellToolMiddleware
from langchain_core.tools import StructuredTool
from langgraph.prebuilt.tool_node import ToolCallRequest

from charter._errors import CharterError
from charter._steps import Steps

_RESOURCES = "shell_session_resources"
# The marks set the folder apart from what a background job prints. `pwd` fails in a folder that has been deleted.
_PRINT_FOLDER = r'''printf '\ncharter<%s>charter\n' "$(command pwd -P || printf %s "$PWD")"'''
_FOLDER = re.compile(r"^charter<(/.*)>charter$", re.MULTILINE | re.DOTALL)

_starting = threading.Lock()
_locks: "weakref.WeakKeyDictionary[object, tuple[threading.Lock, asyncio.Lock]]" = weakref.WeakKeyDictionary()


def uses_shell(request: ToolCallRequest) -> bool:
    schema = request.tool and request.tool.args_schema
    return getattr(schema, "__module__", "") == ShellToolMiddleware.__module__


@contextlib.asynccontextmanager
async def holding(request: ToolCallRequest, root: Steps, asynchronous: bool) -> AsyncIterator[None]:
    """Keeps a parallel call from moving the shell between a command's check and its run."""
    resources = await root.calls.waiter.block(lambda: _resources(request))
    for_threads, for_tasks = _locks.setdefault(resources.session, (threading.Lock(), asyncio.Lock()))
    if asynchronous:
        async with for_tasks:
            yield
    else:
        with for_threads:
            yield


async def folder(request: ToolCallRequest, root: Steps) -> str:
    """Asks the shell where it is. No reading of its commands could tell, since a `cd` may fail or be in a script."""
    workspace = await root.workspace_root()
    return await root.calls.waiter.block(lambda: _folder(_resources(request), workspace))


def _resources(request: ToolCallRequest) -> Any:
    state = request.runtime.state
    # A resumed run, or a graph of one's own, has no shell until the tool starts one and leaves it in the state.
    if state.get(_RESOURCES) is None:
        with _starting:
            cast(Any, cast(StructuredTool, request.tool).func)(runtime=request.runtime, command=":")
    return state[_RESOURCES]


def _folder(resources: Any, workspace: str) -> str:
    found = None
    with contextlib.suppress(RuntimeError):  # The shell has exited.
        printed = resources.session.execute(_PRINT_FOLDER, timeout=resources.policy.command_timeout)
        found = _FOLDER.search(printed.output)
    if found is None:
        raise CharterError("FAILED_PRECONDITION", "the shell does not say which folder it is in, so restart it")
    # The shell resolves links, and rules' paths start at the workspace however that is spelled.
    here, top = Path(found[1]), os.path.realpath(workspace or resources.session._workspace)
    return str(here.relative_to(top) if here.is_relative_to(top) else here)
