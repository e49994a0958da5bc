"""Starts a run and kills it at a seeded random point, 100 times. Each job is forked, which saves the imports."""

import os
import random
import signal
import sys
import time
from pathlib import Path

import storygen

directory, url, n = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
dice = random.Random(0)
options = {"writer_url": url, "judge_url": url, "concurrency": 4, "progress": False}
# This imports and compiles all that a job needs, and times how long the making of a run directory takes.
for name in ("cold", "warm"):
    began = time.monotonic()
    storygen.Run(directory.with_name(name), **options).run(1)
start_up = time.monotonic() - began


def journal_size():
    return sum(path.stat().st_size for path in directory.glob("journal/*/*.jsonl"))


for kill in range(100):
    # The first kills fall anywhere in the making of the run directory.
    wanted = journal_size() + (0 if kill < 15 else dice.randrange(1, 4_000))
    if (job := os.fork()) == 0:
        storygen.Run(directory, **options).run(n)
        os._exit(0)
    while journal_size() < wanted:
        assert os.waitpid(job, os.WNOHANG) == (0, 0), "the job ended by itself"
        time.sleep(0.002)
    time.sleep(dice.uniform(0, start_up if kill < 15 else 0.005))
    os.kill(job, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(job, 0)[1]) == -signal.SIGKILL
