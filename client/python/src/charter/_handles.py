"""What the blocking and the asyncio classes have in common."""

from __future__ import annotations

import functools
import inspect
from collections import deque
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast, overload

from charter._actions import Action, tool_action
from charter._calls import Calls, Connection
from charter._settings import Options
from charter._steps import Steps, blocking
from charter._values import exact
from charter._waiting import ASYNCIO, BLOCKING, finish

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
T = TypeVar("T")


class BaseClient:
    def __init__(self, addr: str | None = None, **options: Unpack[Options]) -> None:
        """Takes "host:port" or "https://host:port". It connects on the first call, and again by itself."""
        self._connection = Connection(addr, options)

    def close(self) -> None:
        """Ends the connection, and with it every call and watch."""
        self._connection.close()

    def __repr__(self) -> str:
        return f"<charter client of {self._connection.addr}>"


class BaseSession:
    id: str
    """Charter's id for the session."""
    agent_token: str
    """The token to hand to the agent itself. Only a start sets it."""

    def __init__(self, client: BaseClient, session_id: str, agent_token: str = "") -> None:
        self.id, self.agent_token = exact(session_id, "session_id"), agent_token
        self._blocking = Steps(Calls(client._connection, BLOCKING), self.id)
        self._asyncio = Steps(Calls(client._connection, ASYNCIO), self.id)
        self._context: deque[str] = deque(maxlen=100)
        self._owns_client = False

    def __repr__(self) -> str:
        return f"<charter session {self.id}>"

    @overload
    def guarded(
        self, function: Callable[P, T], /, *, tool: str = "", wait: float | None = 0, omit: Collection[str] = ()
    ) -> Callable[P, T]: ...

    @overload
    def guarded(
        self, /, *, tool: str = "", wait: float | None = 0, omit: Collection[str] = ()
    ) -> Callable[[Callable[P, T]], Callable[P, T]]: ...

    def guarded(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        tool: str = "",
        wait: float | None = 0,
        omit: Collection[str] = (),
    ) -> Any:
        """Decorates a function or a coroutine function, so that each call goes through `guard`.

        The action's tool is `tool`, or the function's name. Its arguments are the call's, by name and
        with their defaults, less `self` and those in `omit`.
        """
        if function is None:
            return functools.partial(self.guarded, tool=tool, wait=wait, omit=omit)
        describe = _describer(function, tool, omit)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            run = blocking(lambda: function(*args, **kwargs))
            return finish(self._call(self._blocking, describe(args, kwargs), run, wait))

        @functools.wraps(function)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await self._call(self._asyncio, describe(args, kwargs), lambda: function(*args, **kwargs), wait)

        return call_async if inspect.iscoroutinefunction(function) else call

    def take_context(self) -> str:
        """Returns the warnings and rules that `guarded` calls have brought up since it was last called."""
        texts = []
        while self._context:
            texts.append(self._context.popleft())
        return "\n\n".join(dict.fromkeys(texts))

    async def _call(self, steps: Steps, action: Action, run: Callable[[], Any], wait: float | None) -> Any:
        guarded = await steps.guard(action, run, wait)
        if guarded.context:
            self._context.append(guarded.context)
        return guarded.value

    async def _leave(self, steps: Steps, error: BaseException | None) -> None:
        try:
            await steps.leave(error)
        finally:
            if self._owns_client:
                steps.calls.connection.close()


def _describer(
    function: Callable[..., Any], tool: str, omit: Collection[str]
) -> Callable[[tuple[Any, ...], dict[str, Any]], Action]:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator cannot be guarded, since it runs only after it has returned")
    name = tool or cast(str, getattr(function, "__name__", ""))
    if not name or name == "<lambda>":
        raise TypeError("the function has no name for rules to match: give tool")
    signature = inspect.signature(function)
    left_out = {omit} if isinstance(omit, str) else set(omit)
    if unknown := left_out - signature.parameters.keys():
        raise TypeError(f"{name} has no parameter {min(unknown)!r} to omit")
    left_out |= {"self", "cls"}.intersection(list(signature.parameters)[:1])

    def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Action:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = {key: value for key, value in bound.arguments.items() if key not in left_out}
        for key in [key for key in arguments if signature.parameters[key].kind is inspect.Parameter.VAR_KEYWORD]:
            extra = arguments.pop(key)
            if twice := extra.keys() & arguments.keys():
                raise TypeError(f"{name} was given two values named {min(twice)!r}, and rules could see only one")
            arguments.update(extra)
        return tool_action(name, arguments)

    return describe
