"""The tests run against a real server: the program that CHARTER_TEST_BINARY names, in a new data folder."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Server, serve

import charter

# Neither the user's own server nor a tracing service may be reached.
BINARY = os.environ.get("CHARTER_TEST_BINARY", "charter")
for name in [name for name in os.environ if name.startswith(("CHARTER_", "LANGCHAIN_", "LANGSMITH_", "OPENAI_"))]:
    del os.environ[name]
os.environ.update(LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="true")


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    # Under root, Postgres runs as another user, who cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        folder.chmod(0o755)
        with serve(BINARY, folder / "data") as started:
            governance = folder / "governance"
            subprocess.run([BINARY, "init", governance], check=True, capture_output=True)
            shutil.copytree(Path(__file__).parent / "governance", governance, dirs_exist_ok=True)
            subprocess.run([BINARY, "apply", governance, "--data-dir", started.data_dir], check=True)
            yield started


@pytest.fixture
def spare_folder() -> Iterator[tuple[str, Path]]:
    """The program, and a folder for a server that a test starts and stops itself."""
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary).chmod(0o755)
        yield BINARY, Path(temporary)


@pytest.fixture
def session(server: Server) -> Iterator[charter.Session]:
    with (
        charter.Client(data_dir=server.data_dir) as client,
        client.start_session("support", workspace_root="/repo") as s,
    ):
        yield s


@pytest.fixture
def workspace(tmp_path: Path) -> Path:
    for folder in ("governance/rules", "live", "docs"):
        (tmp_path / "repo" / folder).mkdir(parents=True)
    return tmp_path / "repo"


@pytest.fixture
def on_disk(session: charter.Session, workspace: Path) -> Iterator[charter.Session]:
    """A session whose workspace exists."""
    with session.client.start_session("coder", workspace_root=workspace) as started:
        yield started
