"""Small tools that the generation tests share."""

import json
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq

from storygen import Run

ROOT = Path(__file__).parents[1]


def run_on(server, directory, **options):
    return Run(directory, writer_url=server.url, judge_url=server.url, progress=False, **options)


def rows(directory):
    return [row for path in sorted(Path(directory).glob("tuples/*.parquet")) for row in pq.read_table(path).to_pylist()]


def journal_files(directory):
    return sorted(Path(directory).glob("journal/*/*.jsonl"))


def records(directory):
    lines = (line for path in journal_files(directory) for line in path.read_bytes().splitlines(keepends=True))
    return [json.loads(line) for line in lines if line.endswith(b"\n")]


def contents(directory):
    """Every file that a run cannot do without, for checking that a refused command changed nothing."""
    files = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.parent.name not in ("cache", "locks")}


def spawn(*arguments, **options):
    command = [sys.executable, "-m", "storygen", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def assert_nothing_mixed(server, directory):
    """Each negative was written from its row's anchor, and scored together with it."""
    prompts = {call.story(): call.prompt for call in server.calls if call.editing}
    pairs = [call.prompt.partition("ORIGINAL\n")[2] for call in server.calls if "pivot_quality" in call.score_names]
    judged = {tuple(part.partition("\n</story>")[0] for part in pair.split("<story>\n")[1:]) for pair in pairs}
    for row in rows(directory):
        for role in ("negative_theme", "negative_course", "negative_outcome"):
            assert row["anchor"] in prompts[row[role]]
            assert (row["anchor"], row[role]) in judged


def serve_flags(events, fault=""):
    line = shlex.join([sys.executable, str(ROOT / "tests/serve_fake.py"), "{model}", "{port}", str(events), fault])
    return ["--set", f"writer.serve={line}", "--set", f"judge.serve={line}"]


def server_events(events):
    return [json.loads(line) for line in events.read_text().splitlines()] if events.exists() else []


def survivors(events):
    """The processes of `serve_fake.py` that are still running."""
    alive = []
    for pid in {pid for event in server_events(events) for pid in event["pids"]}:
        with suppress(psutil.NoSuchProcess):
            alive += [pid] if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE else []
    return alive
