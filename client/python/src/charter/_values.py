"""Native values, in the forms that protobuf carries."""

import dataclasses
import datetime
import enum
import ipaddress
import json
import numbers
import os
import uuid
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from charter._errors import invalid

_MAX_EXACT = 2**53
# Protobuf's parser stops at 100 nested messages, and each level of a mapping takes three.
_MAX_DEPTH = 30
_WRITTEN_AS_TEXT = (
    uuid.UUID,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
)

Text = str | bytes | os.PathLike[str]


def text(value: Text, field: str) -> str:
    """Returns Unicode text, with U+FFFD for what is not."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not isinstance(value, str):
        raise invalid(field, f"must be text, not {type(value).__name__}")
    if value.isascii():
        return value
    try:
        # These are the bytes that a file's name or a command would have.
        return value.encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def exact(value: str, field: str) -> str:
    """Refuses an id or a digest that is not Unicode, since two that differ could be mended into one."""
    if text(value, field) != value:
        raise invalid(field, "is not a string of valid Unicode")
    return value


def head(value: str, size: int) -> str:
    return value.encode()[:size].decode(errors="ignore")


def tail(value: str, size: int) -> str:
    return value[-size:].encode()[-size:].decode(errors="ignore")


def fit(value: str, size: int) -> str:
    """Leaves out the middle of a text of over size bytes. Test runners print their totals at the end."""
    if len(value.encode()) <= size:
        return value
    gap = "\n[output left out]\n"
    half = (size - len(gap)) // 2
    return head(value, half) + gap + tail(value, half)


def plain(value: Any, field: str, depth: int = 0) -> Any:
    """Returns a value as JSON's types. It never rounds, and refuses what it would have to guess at."""
    if depth > _MAX_DEPTH:
        raise invalid(field, f"is nested more than {_MAX_DEPTH} deep, or holds itself")
    if isinstance(value, enum.Enum):
        return plain(value.value, field, depth)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str | bytes | os.PathLike):
        return text(value, field)
    if isinstance(value, bytearray | memoryview):
        return text(bytes(value), field)
    if isinstance(value, float | Decimal | numbers.Integral):
        return _number(value, field)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return f"{Decimal(value // datetime.timedelta(microseconds=1)) / 1_000_000:f}s"
    if isinstance(value, Message):
        return json_format.MessageToDict(value, preserving_proto_field_name=True)
    if isinstance(value, Mapping):
        return _mapping(value, field, depth)
    if isinstance(value, Sequence | Set):
        items = [plain(item, f"{field}[{index}]", depth + 1) for index, item in enumerate(value)]
        # The same action must come out the same, for an approval to match it.
        return sorted(items, key=json.dumps) if isinstance(value, Set) else items
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return _mapping({part.name: getattr(value, part.name) for part in dataclasses.fields(value)}, field, depth)
        if hasattr(value, "model_dump"):
            return plain(value.model_dump(), field, depth)
        # What is left of pydantic's types is URLs, addresses and secrets, which print masked.
        if isinstance(value, _WRITTEN_AS_TEXT) or type(value).__module__.startswith("pydantic"):
            return text(str(value), field)
    raise invalid(field, f"a value of type {type(value).__name__} cannot be sent; convert it, or leave it out")


def _number(value: float | Decimal | numbers.Integral, field: str) -> int | float | str:
    if isinstance(value, numbers.Integral):
        whole = int(value)
        return whole if abs(whole) <= _MAX_EXACT else str(Decimal(whole))  # str() refuses a very long int.
    if not Decimal(value).is_finite():
        raise invalid(field, f"{value} is not a finite number")
    if isinstance(value, float):
        return float(value)
    reads_back = -_MAX_EXACT <= value <= _MAX_EXACT and Decimal(repr(float(value))) == value
    return float(value) if reads_back else str(value)


def _mapping(entries: Mapping[Any, Any], field: str, depth: int) -> dict[str, Any]:
    """Keeps every entry, so that no value is hidden from the rules by a key that has become another's."""
    sent: dict[str, Any] = {}
    others = []
    for key, value in entries.items():
        if isinstance(key, str) and text(key, field) == key:
            name = str.__str__(key)
            sent[name] = plain(value, f"{field}.{name}", depth + 1)
        else:
            others.append(key)
    for key in sorted(others, key=ascii):
        converted = plain(key, field, depth + 1)
        name = converted if isinstance(converted, str) else json.dumps(converted)
        while name in sent:
            name += "\ufffd"
        sent[name] = plain(entries[key], f"{field}.{name}", depth + 1)
    return sent
