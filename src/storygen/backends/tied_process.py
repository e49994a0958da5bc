"""Runs a command until standard input closes, then ends it and all that it started.

The operating system closes that pipe however storygen ends, even by kill -9, so no server is left holding a GPU.
This file is run as a script and imports nothing from storygen.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 20
_PR_SET_PDEATHSIG = 1


def _end_with_parent() -> None:
    """For when this script itself is killed, as Ray does to a worker's children."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def keep(command: list[str]) -> int:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=_end_with_parent)

    def watch_input() -> None:
        os.read(0, 1)
        stop.set()

    threading.Thread(target=watch_input, daemon=True).start()
    while server.poll() is None and not stop.is_set():
        time.sleep(0.05)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS)
        os.killpg(server.pid, signal.SIGKILL)
    status = server.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
