"""Settings are read without a connection, so the addresses here are never reached."""

import json
import os
import traceback
from pathlib import Path
from typing import Any

import pytest

import charter
from charter._settings import find

PEM = "-----BEGIN CERTIFICATE-----"
LOCAL = {"addr": "127.0.0.1:9000", "orchestrator.token": "local", "admin.token": "admin"}
LOGIN = {
    "logins/latest": "https://Team.example",
    "logins/team.example%3A443.member.json": json.dumps({"addr": "https://Team.example", "token": "member"}),
    "logins/team.example%3A443.full-role.json": json.dumps({"addr": "https://Team.example", "token": "full"}),
}


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", "relative/and/ignored")
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".local/share/charter"


def prepare(folder: Path, monkeypatch: pytest.MonkeyPatch, given: dict[str, str]) -> None:
    for name, value in given.items():
        if name.isupper():
            monkeypatch.setenv(name, value)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(value + "\n")


@pytest.mark.parametrize(
    ("given", "addr", "options", "found"),
    [
        (LOCAL, None, {}, "127.0.0.1:9000 plain local"),
        ({**LOCAL, "CHARTER_TOKEN": " env\n"}, None, {}, "127.0.0.1:9000 plain env"),
        ({**LOCAL, "CHARTER_TOKEN": "env"}, None, {"token": "given"}, "127.0.0.1:9000 plain given"),
        ({**LOCAL, "CHARTER_ADDR": "[::1]:1"}, None, {}, "[::1]:1 plain local"),
        ({**LOCAL, "CHARTER_ADDR": "[::1]:1"}, "LocalHost:2", {}, "LocalHost:2 plain local"),
        ({**LOCAL, "CHARTER_CA_FILE": "unread.pem"}, None, {}, "127.0.0.1:9000 plain local"),
        (LOCAL, None, {"tls": True}, "127.0.0.1:9000 tls local"),
        ({**LOCAL, "addr": "own.example:1"}, None, {}, "own.example:1 plain local"),
        ({**LOCAL, "addr": "https://own.example:1"}, None, {}, "own.example:1 tls local"),
        ({**LOCAL, **LOGIN}, None, {}, "127.0.0.1:9000 plain local"),
        ({**LOCAL, **LOGIN}, "team.example:443", {}, "team.example:443 tls member"),
        (LOGIN, None, {}, "Team.example:443 tls member"),
        ({**LOGIN, "CHARTER_TOKEN": "env"}, None, {}, "127.0.0.1:7420 plain env"),
        ({}, "team.example:1", {"token": "t"}, "team.example:1 tls t"),
        ({}, "localhost.example:1", {"token": "t"}, "localhost.example:1 tls t"),
        ({}, "http://team.example:1/", {"token": "t", "plaintext": True}, "team.example:1 plain t"),
    ],
)
def test_the_server_is_found_as_the_command_line_finds_it(
    folder: Path, monkeypatch: pytest.MonkeyPatch, given: dict[str, str], addr: str | None, options: Any, found: str
) -> None:
    prepare(folder, monkeypatch, given)
    target, token = find(addr, options)
    assert f"{target.host_port} {'tls' if target.tls else 'plain'} {token()}" == found


@pytest.mark.parametrize(
    ("given", "addr", "options", "fault"),
    [
        ({}, None, {}, "start a server with `charter serve`"),
        (LOCAL, "team.example:1", {}, "not sent elsewhere"),
        (LOCAL, None, {"token": ""}, "is empty"),
        (LOCAL, None, {"token": None}, "is empty"),
        (LOCAL, None, {"token_file": "absent"}, "cannot read absent"),
        ({**LOCAL, "orchestrator.token": " "}, None, {}, "orchestrator.token is empty"),
        ({}, "http://team.example:1", {"token": "s3cret"}, "plaintext must be allowed"),
        ({}, "https://team.example", {"token": "s3cret", "plaintext": True}, "both TLS and plaintext"),
        ({}, "s3cret", {"token": "t"}, "not host:port"),
        ({}, "https://me:s3cret@team.example", {"token": "t"}, "not host:port"),
        (LOCAL, None, {"ca_file": ".local/share/charter/addr"}, "holds no PEM"),
        ({**LOGIN, "logins/team.example%3A443.member.json": '{"token": "s3cret'}, None, {}, "is not a login"),
        (LOCAL, None, {"timeout": 0}, "timeout: must be a positive"),
    ],
)
def test_bad_settings_are_refused(
    folder: Path, monkeypatch: pytest.MonkeyPatch, given: dict[str, str], addr: str | None, options: Any, fault: str
) -> None:
    prepare(folder, monkeypatch, given)
    with pytest.raises(charter.CharterError, match=fault) as raised:
        charter.Client(addr, **options)
    assert "s3cret" not in "".join(traceback.format_exception(raised.value)) + repr(raised.value)


def test_the_data_folder_follows_its_variables(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for variable, below in [("XDG_DATA_HOME", "charter"), ("CHARTER_DATA_DIR", "")]:
        root = tmp_path / variable
        prepare(root / below, monkeypatch, {"orchestrator.token": variable, variable: os.fspath(root)})
        assert find(None, {})[1]() == variable


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_is_read_anew_however_it_was_saved(tmp_path: Path, encoding: str) -> None:
    path = tmp_path / "token"
    path.write_bytes("first\r\n".encode(encoding))
    _, token = find(None, {"token_file": path})
    assert token() == "first"
    path.write_bytes("second\r\n".encode(encoding))
    assert token() == "second"


def test_a_login_says_whom_to_trust_and_may_be_replaced(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    name, login = "logins/team.example%3A443.member.json", {"token": "first", "ca_file": str(folder / "ca.pem")}
    prepare(folder, monkeypatch, {**LOGIN, "ca.pem": PEM, name: json.dumps(login)})
    target, token = find(None, {})
    assert (target.roots, token()) == (PEM.encode(), "first")
    prepare(folder, monkeypatch, {name: json.dumps({"token": "second"})})
    assert token() == "second"
