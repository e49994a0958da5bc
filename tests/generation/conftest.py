import logging
import socket
import sys
from types import SimpleNamespace

import pytest
from fake_server import FakeServer

from storygen.cli.app import main


@pytest.fixture
def server():
    with FakeServer() as fake:
        yield fake


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def dead_url():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.fixture(autouse=True)
def fresh_logger(monkeypatch):
    """`main` sets the logger up for a terminal, which would hide later tests' records from caplog."""
    monkeypatch.setattr(logging.getLogger("storygen"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("storygen"), "propagate", True)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the program in this process. An exception that would reach the user as a traceback fails the test."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["storygen", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        code = ending.value.code
        if isinstance(code, str):
            code, err = 1, err + code
        return SimpleNamespace(code=code or 0, out=out, err=err)

    return call
