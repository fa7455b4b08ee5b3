"""The errors that the package raises."""

from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from charter._decisions import for_agent
from charter.v1.action_pb2 import CheckActionResponse


class CharterError(Exception):
    """A call failed, or the client refused its input or its settings.

    `code` is the name of a gRPC code, such as "UNAVAILABLE". `reason` is the stable name that
    the server gave the error, such as "SESSION_ENDED", or "".
    """

    def __init__(self, code: str, message: str, reason: str = "") -> None:
        super().__init__(code, message, reason)
        self.code, self.message, self.reason = code, message, reason

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class UnrecordedError(CharterError):
    """An action ran, but its result was not recorded. Do not run it again: `value` is what it returned."""

    value: Any = None


class DeniedError(Exception):
    """Charter did not permit an action, so it did not run. The text is fit to show to the agent.

    If `decision.effect` is EFFECT_ASK, guard the same action again once a person has approved
    `decision.escalation_id`.
    """

    def __init__(self, decision: CheckActionResponse) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return for_agent(self.decision)


def invalid(field: str, fault: str) -> CharterError:
    """Refuses input as the server would."""
    return CharterError("INVALID_ARGUMENT", f"{field}: {fault}", "INVALID_FIELD")


def from_rpc(error: grpc.RpcError, addr: str) -> CharterError:
    code, message = error.code().name, error.details() or ""
    reason = _reason(dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b""))
    if not reason and code == "UNAVAILABLE":
        message = f"cannot reach the server at {addr}: {message}"
    elif not reason and code == "DEADLINE_EXCEEDED":
        message = f"the server at {addr} did not answer in time"
    return CharterError(code, message, reason)


def _reason(status: bytes) -> str:
    """Reads Status.details[].ErrorInfo.reason by field number, which spares users two more dependencies."""
    try:
        for detail in _field(status, 3):
            if _field(detail, 1) == [b"type.googleapis.com/google.rpc.ErrorInfo"]:
                return b"".join(_field(b"".join(_field(detail, 2)), 1)).decode(errors="replace")
    except DecodeError:
        pass
    return ""


def _field(message: bytes, number: int) -> list[bytes]:
    fields = UnknownFieldSet(Empty.FromString(message))
    found = (fields[index] for index in range(len(fields)))
    return [field.data for field in found if field.field_number == number and isinstance(field.data, bytes)]
