"""A simulation: what `efficient` pays for writing its rewrites ahead, when its two models take turns on one GPU."""

import argparse
from contextlib import nullcontext
from tempfile import TemporaryDirectory

from harness import mock

from storygen import Run
from storygen.generate.store import RunStore
from storygen.generate.tuple_state import RUN
from storygen.generate.workload import Job
from storygen.runs.execution import Execution

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--n", type=int, default=300)
n = parser.parse_args().n


def work(folder: str, url: str, in_turns: bool) -> int:
    """Gives the number of swaps."""
    turns: list[str] = []
    store = RunStore.prepare(folder, "efficient", {"writer.urls": [url], "judge.urls": [url]})
    execution = Execution(store, "run", lambda progress: nullcontext(turns.append(progress.label)))
    (execution.take_turns if in_turns else execution.perform)(Job(RUN, n=n))
    return len(turns) - 1


print("| Order | Swaps | Yield | Writer's requests a tuple | Judge's |")
for order, in_turns in {"both served": False, "in turns": True}.items():
    with TemporaryDirectory() as folder, mock("--median", 0, "--fail", 0.083) as url:
        swaps, status = work(folder, url, in_turns), Run(folder).status()
    writer, judge = (count / status.accepted for count in status.requests.values())
    print(f"| {order} | {swaps} | {status.accepted / n:.1%} | {writer:.2f} | {judge:.2f} |", flush=True)
