"""Plays the steps of client/conformance through the client. Its one argument is `blocking` or `asyncio`."""

import asyncio
import inspect
import json
import sys
from typing import Any

import charter


class ToolError(Exception):
    pass


def native(value: dict[str, Any]) -> object:
    match value:
        case {"$integer": digits}:
            return int(digits)
        case {"$float": name}:
            return float(name)
        case {"$broken": text}:
            return text + "\udce9"
        case {"$repeat": [text, times]}:
            return text * times
    return value


async def done(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


class Driver:
    def __init__(self, asynchronous: bool) -> None:
        self.asynchronous = asynchronous
        self.client: Any = None
        self.sessions: dict[str, Any] = {}

    async def play(self, step: dict[str, Any], reply: dict[str, Any]) -> None:
        session: Any = self.sessions.get(step.get("session", ""))
        seconds = step["timeout_ms"] / 1000 if step.get("timeout_ms") else None
        match step["do"]:
            case "connect":
                kind = charter.aio.Client if self.asynchronous else charter.Client
                self.client = kind(step["addr"], token=step["token"], timeout=seconds or 30)
            case "start":
                start = self.sessions[step["parent"]].start_child if step.get("parent") else self.client.start_session
                options = {name: step[name] for name in ("workspace_root", "external_id") if name in step}
                self.sessions[step["session"]] = started = await done(start(step["agent"], step["task"], **options))
                reply["id"] = started.id
            case "end" if self.asynchronous:
                async with session:
                    pass
            case "end":
                with session:
                    pass
            case "rules":
                reply["context"] = await done(session.rules(step["task"]))
            case "check":
                effect = (await done(session.check(charter.Action(**step["action"])))).effect
                reply["effect"] = charter.Effect.Name(effect) if effect in charter.Effect.values() else ""
                reply["permitted"] = charter.permitted(effect)
            case "guard":
                await self.guard(session, step, reply)
            case "wait":
                escalation = await done(self.client.wait(step["escalation_id"], seconds))
                reply["state"] = charter.EscalationState.Name(escalation.state)
            case "skill":
                reply["files"] = (await done(session.activate_skill(step["name"]))).files
            case "verify":
                verdict = await done(session.verify(step["markdown"]))
                reply.update(outcome=charter.Outcome.Name(verdict.outcome), feedback=verdict.feedback)
            case unknown:
                raise ValueError(f"unknown step {unknown}")

    async def guard(self, session: Any, step: dict[str, Any], reply: dict[str, Any]) -> None:
        reply["ran"] = 0

        def tool() -> charter.Result:
            reply["ran"] += 1
            if step.get("throws"):
                raise ToolError
            return charter.Result(**step.get("result") or {})

        async def async_tool() -> charter.Result:
            return tool()

        try:
            await done(session.guard(charter.Action(**step["action"]), async_tool if self.asynchronous else tool))
        except charter.DeniedError as denial:
            decision = denial.decision
            reply["denied"] = {"text": str(denial), "escalation_id": decision.escalation_id, "halted": decision.halted}


def main() -> None:
    driver = Driver({"blocking": False, "asyncio": True}[sys.argv[1]])
    for line in sys.stdin.buffer:
        reply: dict[str, Any] = {}
        try:
            asyncio.run(driver.play(json.loads(line, object_hook=native), reply))
        except charter.CharterError as error:
            reply["error"] = {"code": error.code, "reason": error.reason}
        except ToolError:
            reply["error"] = {"code": "TOOL", "reason": ""}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
