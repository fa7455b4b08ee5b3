"""The two ways to wait.

The client's logic is written once, as coroutines that wait only through a Waiter. With BLOCKING
they never suspend, so `finish` runs them with no event loop.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Waiter(Protocol):
    async def call(self, method: Any, request: object, **options: Any) -> Any: ...

    async def sleep(self, seconds: float) -> None: ...

    async def block(self, function: Callable[[], T]) -> T:
        """Calls a function that may block for long."""

    async def complete(self, work: Coroutine[Any, Any, T]) -> T:
        """Does work to its end, even if the caller is cancelled meanwhile."""


class _Blocking:
    async def call(self, method: Any, request: object, **options: Any) -> Any:
        return method(request, **options)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def block(self, function: Callable[[], T]) -> T:
        return function()

    async def complete(self, work: Coroutine[Any, Any, T]) -> T:
        return await work


class _Asyncio:
    """Waits on gRPC's futures. A channel of grpc.aio belongs to one event loop, and frameworks start several."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()  # The loop holds a task only weakly.

    async def call(self, method: Any, request: object, **options: Any) -> Any:
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def wake(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed since the call was cancelled.
                loop.call_soon_threadsafe(done.set)

        future = method.future(request, **options)
        future.add_done_callback(wake)
        try:
            await done.wait()
        finally:
            future.cancel()
        return future.result()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def block(self, function: Callable[[], T]) -> T:
        # The loop's own few threads would be used up by as many quiet streams.
        thread = ThreadPoolExecutor(1)
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, function)
        finally:
            thread.shutdown(wait=False)

    async def complete(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.wait([task])
            raise


BLOCKING: Waiter = _Blocking()
ASYNCIO: Waiter = _Asyncio()


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits only through BLOCKING."""
    try:
        work.send(None)
    except StopIteration as stop:
        value: T = stop.value
        return value
    work.close()
    raise RuntimeError("a blocking call tried to suspend")
