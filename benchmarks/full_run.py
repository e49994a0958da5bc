"""Memory at a tenth of a run and at all of it, then the time that `status` and a resume take on the full run."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import STORYGEN, measure, mock, run_command, start, stats

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--n", type=int, default=100_000)
parser.add_argument("--keep", help="a folder for the runs; those already in it are only timed")
settings = parser.parse_args()
n = settings.n

with TemporaryDirectory() as folder:
    for size in (n // 10, n):
        directory = Path(settings.keep or folder, str(size))
        if directory.exists():
            continue
        with mock("--median", 0.02, "--fail", 0.083) as url:
            usage = measure(run_command(directory, url, size))
            requests = stats(url)["requests"]
        disk = sum(path.stat().st_size for path in directory.rglob("*")) / 1e6
        print(
            f"{size:,} anchors: {requests:,} requests, peak {usage.peak_mb:.0f} MB, {disk:.0f} MB on disk", flush=True
        )
    print(f"status: {measure([*STORYGEN, 'status', '--dir', str(directory)]).seconds:.1f} s")

    # A job is killed with blocks open, and the one that takes over is timed.
    for wanted in (3000, 1):
        with mock("--median", 0.02) as url:
            launched = time.time()
            with start(run_command(directory, url, n + 5000)) as job:
                while job.poll() is None and (served := stats(url))["requests"] < wanted:
                    time.sleep(0.2)
                job.kill()
    print(f"resume after kill -9: first request after {served['first_request'] - launched:.1f} s")
