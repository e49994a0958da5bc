"""Where the CPU time of one `paper` run goes, by sampling the stack on a CPU timer."""

import argparse
import signal
import sys
from collections import Counter
from contextlib import suppress
from tempfile import TemporaryDirectory
from types import FrameType

from harness import STORYGEN, mock, run_command

# A sample goes to the innermost of these on the stack, or else to the event loop.
PARTS = {
    "HTTP": ("aiohttp/", "backends/connection"),
    "Cleaning stories and reading scores": ("backends/cleaning", "backends/replies", "backends/answers", "/exchange"),
    "Planning": ("generate/planner", "generate/gates", "recipe/sampler"),
    "Prompts": ("recipe/prompt",),
    "Journal and shards": ("generate/journal", "generate/records", "generate/window", "storygen/dataset"),
    "Pacing, costs and queues": ("storygen/backends", "storygen/generate"),
}
samples: Counter[str] = Counter()


def sample(_: int, frame: FrameType | None) -> None:
    files = []
    while frame:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    parts = (part for file in files for part, marks in PARTS.items() if any(mark in file for mark in marks))
    samples["Imports" if any("importlib" in file for file in files) else next(parts, "The event loop")] += 1


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--n", type=int, default=1000, help="tuples, of 13 requests each")
n = parser.parse_args().n

with TemporaryDirectory() as folder, mock() as url:
    sys.argv = ["storygen", *run_command(folder, url, n)[len(STORYGEN) :]]
    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
    from storygen.cli.app import main

    with suppress(SystemExit):
        main()
    signal.setitimer(signal.ITIMER_PROF, 0)
for part, count in samples.most_common():
    print(f"| {part} | {count / samples.total():.0%} |")
