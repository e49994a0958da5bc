"""Starting mocks and measuring clients, for the generation benchmarks."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

STORYGEN = (sys.executable, "-m", "storygen")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


@contextmanager
def mock(*flags: object) -> Iterator[str]:
    """The URL of a new mock server."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    script = Path(__file__).with_name("mock_server.py")
    with subprocess.Popen([sys.executable, script, "--port", str(port), *map(str, flags)]) as server:
        try:
            url = f"http://127.0.0.1:{port}/v1"
            for _ in range(300):
                try:
                    stats(url)
                    break
                except OSError:
                    time.sleep(0.1)
            yield url
        finally:
            server.kill()


def stats(url: str) -> dict[str, Any]:
    with urlopen(url.removesuffix("/v1") + "/stats") as response:
        return json.load(response)


def run_command(directory: object, url: str, n: int, *flags: object) -> list[str]:
    arguments = ("run", "--n", n, "--dir", directory, "--writer-url", url, "--judge-url", url, *flags)
    return [*STORYGEN, *map(str, arguments)]


def start(command: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def measure(command: list[str]) -> Usage:
    """Run a command to its end. Start-up is included."""
    started = time.monotonic()
    process = start(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Usage(time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak)
