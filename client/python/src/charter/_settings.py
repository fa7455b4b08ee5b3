"""Finds the server and the token as the command line does: options, the environment, a login, the local server."""

import codecs
import ipaddress
import json
import os
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote_plus

from charter._errors import CharterError

_DEFAULT_ADDR = "127.0.0.1:7420"
_ADDRESS = re.compile(r"(?:(https?)://)?(?:\[([\w:.%]+)\]|([\w.-]+))(?::([0-9]{1,5}))?/?")


class Options(TypedDict, total=False):
    """How to reach the server. With none, the client finds it as the command line does."""

    token: str | Callable[[], str]
    """A token, or a function that is asked for one on every call. By default $CHARTER_TOKEN."""
    token_file: str | os.PathLike[str]
    """A file that holds the token. It is read on every call, so that something else may keep it fresh."""
    ca_file: str | os.PathLike[str]
    """Turns TLS on, and trusts only the certificates in this PEM file."""
    data_dir: str | os.PathLike[str]
    """The local server's data folder."""
    tls: bool
    """Uses TLS on loopback too."""
    plaintext: bool
    """Allows a connection without TLS off loopback, where others can read the token."""
    timeout: float
    """The seconds that a call may take, retries included. By default 30."""
    max_attempts: int
    """How often a call that is safe to repeat is tried while the server is unavailable. By default 4."""


@dataclass
class Settings:
    addr: str
    token: Callable[[], str] | None = field(repr=False)
    ca_file: str
    tls: bool
    plaintext: bool


@dataclass(frozen=True)
class Target:
    host_port: str
    loopback: bool
    tls: bool
    roots: bytes | None = field(default=None, repr=False)


def find(addr: str | None, options: Options) -> tuple[Target, Callable[[], str]]:
    """Returns where to connect, and the source of the token. It connects to nothing."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    settings = Settings(
        addr=addr or os.environ.get("CHARTER_ADDR", "").strip(),
        token=_given_token(options),
        ca_file=os.fspath(options.get("ca_file") or ""),
        tls=options.get("tls", False),
        plaintext=options.get("plaintext", False),
    )
    token = settings.token
    if not settings.addr or token is None:
        token = _fill_from_data_dir(settings, _data_dir(options))
    return _target(settings), token


def _refuse(message: str) -> CharterError:
    return CharterError("INVALID_ARGUMENT", message)


def _given_token(options: Options) -> Callable[[], str] | None:
    if "token" in options and "token_file" in options:
        raise _refuse("give token or token_file, not both")
    # An empty value is a mistake, and must not fall back on a token that may have more rights.
    if not options.get("token", True) or not options.get("token_file", True):
        raise _refuse("the token that was given is empty")
    if path := options.get("token_file"):
        _read(Path(path))
        return lambda: _read(Path(path))
    token = options.get("token") or os.environ.get("CHARTER_TOKEN", "").strip()
    if callable(token):
        return token
    return (lambda: token) if token else None


def _data_dir(options: Options) -> Path:
    if given := options.get("data_dir") or os.environ.get("CHARTER_DATA_DIR"):
        return Path(given).absolute()
    xdg = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (xdg if xdg.is_absolute() else Path.home() / ".local" / "share") / "charter"


def _fill_from_data_dir(settings: Settings, folder: Path) -> Callable[[], str]:
    local = _read(folder / "addr", absent=(FileNotFoundError,))
    # Without the prefix, the server's operator chose plaintext, on loopback or off it.
    local_plaintext = bool(local) and not settings.addr and not local.startswith("https://")
    settings.addr = settings.addr or local
    token = settings.token
    if token is None:
        settings.addr = settings.addr or _read(folder / "logins" / "latest", absent=(OSError,))
    settings.addr = settings.addr or _DEFAULT_ADDR
    token = token or _login_token(settings, folder) or _local_token(settings.addr, local, folder)
    settings.plaintext |= local_plaintext and not settings.tls and not settings.ca_file
    return token


def _login_token(settings: Settings, folder: Path) -> Callable[[], str] | None:
    """Uses only the member's login: a person's whole role is never an orchestrator's."""
    path = folder / "logins" / (quote_plus(_split(settings.addr)[2].lower()) + ".member.json")
    login = _read_login(path)
    if login is None:
        return None
    if not (settings.ca_file or settings.tls or settings.plaintext):
        settings.ca_file, settings.plaintext = login.get("ca_file", ""), login.get("plaintext", False)
        settings.tls = login.get("tls", False) or login.get("addr", "").startswith("https://")
    # A program that runs for long outlasts a new login.
    return lambda: str((_read_login(path) or login)["token"])


def _read_login(path: Path) -> dict[str, Any] | None:
    written = _read(path, absent=(FileNotFoundError, PermissionError))
    if not written:
        return None
    try:
        login = json.loads(written)
    except ValueError:  # The error holds the file's text, so it is not chained.
        login = None
    if not isinstance(login, dict) or not login.get("token"):
        raise _refuse(f"{path} is not a login: run `charter login` again")
    return login


def _local_token(addr: str, local: str, folder: Path) -> Callable[[], str]:
    if addr != local and not _is_loopback(_split(addr)[1]):
        raise _refuse(
            f"no token for {addr}: run `charter login` or set CHARTER_TOKEN; "
            "the local server's tokens are not sent elsewhere"
        )
    token = _read(folder / "orchestrator.token", absent=(FileNotFoundError,))
    if not token:
        raise _refuse(
            f"no orchestrator.token in {folder}: "
            "start a server with `charter serve`, or set CHARTER_ADDR and CHARTER_TOKEN"
        )
    return lambda: token


def _read(path: Path, absent: tuple[type[OSError], ...] = ()) -> str:
    """Returns the text of a small file without the space around it. An empty file is an error."""
    try:
        data = path.read_bytes()
    except absent:
        return ""
    except OSError as error:
        raise _refuse(f"cannot read {path}: {error.strerror}") from None
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    value = data.decode("utf-16" if utf16 else "utf-8-sig", "replace").strip()
    if not value:
        raise _refuse(f"{path} is empty")
    return value


def _split(addr: str) -> tuple[str, str, str]:
    """Returns an address's scheme, host and host:port."""
    match = _ADDRESS.fullmatch(addr)
    if match is None or not (match[4] or match[1] == "https"):
        # It is not quoted, since it may be a token in the wrong place.
        raise _refuse("the server's address is not host:port or https://host:port")
    scheme, ipv6, name, port = match.groups("")
    return scheme, ipv6 or name, f"{name or f'[{ipv6}]'}:{port or 443}"


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _target(settings: Settings) -> Target:
    scheme, host, host_port = _split(settings.addr)
    loopback = _is_loopback(host)
    wants_tls = scheme == "https" or settings.tls or bool(settings.ca_file)
    if wants_tls and (scheme == "http" or settings.plaintext):
        raise _refuse(f"both TLS and plaintext are asked for {settings.addr}")
    if settings.plaintext or (loopback and not wants_tls):
        return Target(host_port, loopback, tls=False)
    if scheme == "http":
        raise _refuse(f"{settings.addr} is off loopback, where plaintext must be allowed explicitly")
    # The variable says whom to trust; unlike the option, it does not turn TLS on.
    # Left to itself, gRPC would trust its own copy of the public roots, and not the system's.
    ca_file = settings.ca_file or os.environ.get("CHARTER_CA_FILE") or ssl.get_default_verify_paths().cafile
    roots = _read(Path(ca_file)).encode() if ca_file else None
    if roots is not None and b"-----BEGIN CERTIFICATE-----" not in roots:
        raise _refuse(f"the CA file {ca_file} holds no PEM certificate")
    return Target(host_port, loopback, tls=True, roots=roots)
