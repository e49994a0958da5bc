"""One run of a fixed size on 1 and on 4 `--shard` workers, each with a mock server whose slots limit it."""

import argparse
import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from harness import mock, run_command, start, stats

from storygen import Run

# Few enough that four workers and their mocks leave two cores mostly idle.
SLOTS = 12

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--n", type=int, default=1024)
n = parser.parse_args().n

whole, working = {}, {}
for workers in (1, 4):
    with TemporaryDirectory() as folder, ExitStack() as mocks:
        urls = [mocks.enter_context(mock("--slots", SLOTS, "--median", 0.15)) for _ in range(workers)]
        started = time.time()
        jobs = [
            start(run_command(folder, url, n, "--shard", f"{number}/{workers}", "--concurrency", 2 * SLOTS))
            for number, url in enumerate(urls)
        ]
        failures = [job.wait() for job in jobs]
        ended = time.time()
        if any(failures) or Run(folder).status().accepted != n:
            raise SystemExit("The run did not finish.")
        whole[workers], working[workers] = ended - started, ended - min(stats(url)["first_request"] for url in urls)
    for label, seconds in (("from the launch", whole), ("from the first request", working)):
        share = seconds[1] / seconds[workers] / workers
        print(f"{workers} workers, {label}: {seconds[workers]:.1f} s, {share:.1%} of linear", flush=True)
