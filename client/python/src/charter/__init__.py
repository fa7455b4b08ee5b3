"""The Python client of Charter.

    with charter.start_session("support", "Refund order A-17") as session:
        session.guard(charter.Action("refund", arguments={"amount": 40}), refund)

`charter.aio` is the same for asyncio, and `charter.v1` holds the API's messages.
"""

from charter import aio
from charter._actions import Action, Guarded, Result, Skill
from charter._blocking import Client, Session, start_session
from charter._decisions import confirmable, permitted
from charter._errors import CharterError, DeniedError, UnrecordedError
from charter.v1.action_pb2 import Effect
from charter.v1.escalation_pb2 import EscalationState
from charter.v1.evidence_pb2 import Outcome, Report

__all__ = [
    "Action",
    "CharterError",
    "Client",
    "DeniedError",
    "Effect",
    "EscalationState",
    "Guarded",
    "Outcome",
    "Report",
    "Result",
    "Session",
    "Skill",
    "UnrecordedError",
    "aio",
    "confirmable",
    "permitted",
    "start_session",
]
