"""One run of a fixed size on 1 and on 4 `--shard` workers, each with a mock server whose slots limit it."""

import argparse
import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from harness import mock, run_command, start

from storygen import Run

SLOTS = 32

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--n", type=int, default=2048)
n = parser.parse_args().n

seconds = {}
for workers in (1, 4):
    with TemporaryDirectory() as folder, ExitStack() as mocks:
        urls = [mocks.enter_context(mock("--slots", SLOTS, "--median", 0.15)) for _ in range(workers)]
        started = time.monotonic()
        jobs = [
            start(run_command(folder, url, n, "--shard", f"{number}/{workers}", "--concurrency", 2 * SLOTS))
            for number, url in enumerate(urls)
        ]
        failures = [job.wait() for job in jobs]
        seconds[workers] = time.monotonic() - started
        if any(failures) or Run(folder).status().accepted != n:
            raise SystemExit("The run did not finish.")
    print(f"{workers} workers: {seconds[workers]:.1f} s, {seconds[1] / seconds[workers] / workers:.1%} of linear")
