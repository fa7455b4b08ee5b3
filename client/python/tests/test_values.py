import dataclasses
import datetime
import enum
import uuid
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any

import pydantic
import pytest
from google.protobuf.json_format import MessageToDict
from harness import Server

import charter
from charter._values import fit, plain


class Size(enum.Enum):
    LARGE = "large"


@dataclasses.dataclass
class Line:
    price: Decimal
    size: Size


class Order(pydantic.BaseModel):
    link: pydantic.AnyUrl
    key: pydantic.SecretStr
    lines: list[Line]


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (True, True),
        (None, None),
        (-(2**53), -(2**53)),
        (2**53 + 1, "9007199254740993"),
        pytest.param(10**5000, "1" + "0" * 5000, id="very-long"),
        (Decimal("19.99"), 19.99),
        (Decimal("500.00000000000000000001"), "500.00000000000000000001"),
        (Decimal(2**53 + 1), "9007199254740993"),
        (Decimal("1E-999"), "1E-999"),
        (datetime.datetime(2026, 3, 1, 9, 30, tzinfo=datetime.timezone.utc), "2026-03-01T09:30:00+00:00"),
        (datetime.date(2026, 3, 1), "2026-03-01"),
        (datetime.timedelta(minutes=-1, milliseconds=500), "-59.5s"),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (PurePosixPath("a/b"), "a/b"),
        (b"caf\xe9", "caf\ufffd"),
        (bytearray("é".encode()), "é"),
        ("a\ud83db", "a\ufffdb"),
        ("\ud83d\ude00", "😀"),
        ("\udcc3\udca9", "é"),
        ((1, {"c", "a", "b"}), [1, ["a", "b", "c"]]),
        ({1: "a", None: "b", Size.LARGE: "c"}, {"1": "a", "null": "b", "large": "c"}),
        ({"k\udce9": 1, "k\udce8": 2, "k\ufffd": 3}, {"k\ufffd": 3, "k\ufffd\ufffd": 2, "k\ufffd\ufffd\ufffd": 1}),  # noqa: F601
        (
            Order.model_validate({"link": "https://a.example/", "key": "k", "lines": [{"price": 2, "size": "large"}]}),
            {"link": "https://a.example/", "key": "**********", "lines": [{"price": 2, "size": "large"}]},
        ),
    ],
    ids=ascii,
)
def test_a_native_value_reaches_the_ledger(server: Server, session: charter.Session, value: Any, sent: Any) -> None:
    assert plain(value, "v") == sent
    session.check(charter.Action("lookup", arguments={"v": value}))
    [event] = server.events(session.id, "decision")
    if len(str(sent)) < 1000:  # The ledger shortens a longer one.
        assert MessageToDict(event.decision.action.arguments) == {"v": sent}


def nested(depth: int) -> Any:
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"a": [1, float("-inf")]}, r"arguments.a\[1\]: -inf is not a finite"),
        ({"a": Decimal("NaN")}, "arguments.a: NaN is not a finite"),
        ({"a": object()}, "arguments.a: a value of type object"),
        ({"a": iter([1])}, "arguments.a: a value of type list_iterator"),
        ({"a": Line}, "arguments.a: a value of type type"),
        ('{"amount": 900}', "arguments: must have named values"),
        (nested(31), "nested more than 30"),
    ],
)
def test_what_cannot_be_sent_is_named(server: Server, session: charter.Session, arguments: Any, fault: str) -> None:
    with pytest.raises(charter.CharterError, match=fault):
        session.guard(charter.Action("lookup", arguments=arguments), lambda: pytest.fail("it ran"))
    assert server.decisions(session.id) == []


def test_the_deepest_arguments_are_checked(session: charter.Session) -> None:
    assert charter.permitted(session.check(charter.Action("lookup", arguments=nested(30))).effect)


def test_rules_read_a_decimal_and_a_dataclass(session: charter.Session) -> None:
    @dataclasses.dataclass
    class Refund:
        amount: Decimal

    for amount, permitted in [("500.00", True), ("500.01", False), ("500.00000000000000000001", False)]:
        decision = session.check(charter.Action("refund", arguments=Refund(Decimal(amount))))
        assert charter.permitted(decision.effect) == permitted, amount


def test_a_broken_id_is_refused(session: charter.Session) -> None:
    with pytest.raises(charter.CharterError, match="external_id: is not"):
        session.client.start_session("support", external_id="job-\udce9")


def test_a_cut_falls_between_characters() -> None:
    for size in range(40, 48):
        cut = fit("a" + "😀" * 50 + "z", size)
        assert (cut[0], cut[-1]) == ("a", "z")
        assert len(cut.encode()) <= size
        assert "\ufffd" not in cut
