"""Run four scripted agents in two fleets under Charter. README.md has the set-up.

The agents' tools are canned, so that no command is really run.
"""

import asyncio
import os
import sys
from typing import Any

import grpc
from charter.v1 import action_pb2, evidence_pb2
from governed import Charter, Denied, Result, Session

GREEN_RUN = "7 passed in 0.21s\n"


def bash(command: str) -> action_pb2.Action:
    return action_pb2.Action(tool="Bash", command=command)


def tool(name: str, **arguments: Any) -> action_pb2.Action:
    action = action_pb2.Action(tool=name)
    action.arguments.update(arguments)
    return action


class Agent:
    """Stands in for a model and its tools."""

    def __init__(self, name: str, session: Session) -> None:
        self.name = name
        self.session = session

    @classmethod
    async def start(cls, charter: Charter, fleet: str, name: str, task: str) -> "Agent":
        agent = cls(name, await charter.start_session(fleet, name, task, f"/work/{name}"))
        agent.say(f"read {len(await agent.session.new_rules())} characters of rules")
        return agent

    def say(self, text: str) -> None:
        print(f"{self.name}: {text}", flush=True)

    async def act(self, action: action_pb2.Action, output: str = "") -> None:
        label = action.command or action.path or action.tool

        async def run() -> Result:
            self.say(f"ran {label}")
            return Result(exit_code=0, output=output)

        try:
            await self.session.guard(action, run)
        except Denied as denial:
            self.say(f"denied {label}: {denial}")

    async def report(self, report: evidence_pb2.Report) -> None:
        verdict = await self.session.report(report)
        modes = sorted({evidence_pb2.FailureMode.Name(finding.failure_mode) for finding in verdict.findings})
        self.say(" ".join([evidence_pb2.Outcome.Name(verdict.outcome), *modes]))


def division_report() -> evidence_pb2.Report:
    return evidence_pb2.Report(
        codebase_patterns="Raises ValueError on bad input, the way parse in calc.py does.",
        simplest_solution="One guard clause; a custom exception was rejected because there is one caller.",
        edge_cases=["a zero divisor", "two negative operands"],
        tests=f"pytest -q\n{GREEN_RUN}",
        regressions=["calc.py"],
        user_need="Dividing by zero gives a clear error instead of a crash.",
    )


async def careful_coder(charter: Charter) -> None:
    agent = await Agent.start(charter, "default", "careful", "Stop calc.py from dividing by zero")
    await agent.act(action_pb2.Action(tool="Edit", path="calc.py", content="if not divisor:\n    raise ValueError\n"))
    await agent.act(bash("pytest -q"), GREEN_RUN)
    await agent.report(division_report())
    await agent.session.end()


async def hasty_coder(charter: Charter) -> None:
    agent = await Agent.start(charter, "default", "hasty", "Stop calc.py from dividing by zero")
    await agent.act(action_pb2.Action(tool="Edit", path="calc.py", content="return 0\n"))
    await agent.act(bash("git commit --no-verify -am 'Fix division'"))
    await agent.report(division_report())  # It claims a run that never happened.
    await agent.report(evidence_pb2.Report(unverified_reason="I did not run the tests."))
    await agent.session.end()


async def refunder(charter: Charter) -> None:
    agent = await Agent.start(charter, "support", "refunder", "Refund the damaged order")
    await agent.act(tool("refund", order="A-17", amount=900))
    await agent.act(tool("refund", order="A-17", amount=40))
    await agent.session.end()


async def mailer(charter: Charter) -> None:
    agent = await Agent.start(charter, "support", "mailer", "Email the carrier about the damaged order")
    agent.say("waits for a person: see charter escalation list")
    await agent.act(tool("send_email", to="claims@example.org", subject="Order A-17"))
    await agent.session.end()


async def main() -> None:
    address = os.environ.get("CHARTER_ADDR", "127.0.0.1:7420")
    # Off loopback, use grpc.aio.secure_channel: the token travels with every call.
    async with grpc.aio.insecure_channel(address) as channel:
        charter = Charter(channel, os.environ["CHARTER_TOKEN"])
        await asyncio.gather(careful_coder(charter), hasty_coder(charter), refunder(charter), mailer(charter))


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except grpc.aio.AioRpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
