"""storygen, datatrove and a bare aiohttp loop, in turn, with the same number of requests to the same kind of mock."""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import measure, mock, run_command, stats

from storygen.backends.exchange import Exchange
from storygen.recipe.recipe import load_recipe
from storygen.recipe.task import Task

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--n", type=int, default=1000, help="tuples, of 13 requests each")
parser.add_argument("--datatrove-python", help="a Python with datatrove[inference]; without one it is left out")
settings = parser.parse_args()

recipe = load_recipe("paper")
tasks = [Task(step, "anchor", recipe.sampler.anchor(0), story="STORY") for step in ("write", "story")]
bodies = [Exchange(recipe, task.side).request_body(task) for task in tasks]

cpu = {}
print("| Client | Requests | Slots busy | CPU per request | Against the bare loop | Peak memory |")
peers = {"bare": sys.executable} | ({"datatrove": settings.datatrove_python} if settings.datatrove_python else {})
for client, python in (*peers.items(), ("storygen", None)):
    with TemporaryDirectory() as folder, mock() as url:
        if python:
            Path(folder, "bodies.json").write_text(json.dumps(bodies))
            script = str(Path(__file__).with_name("peers.py"))
            usage = measure([python, script, client, url, str(settings.n * 13 // 2), folder])
        else:
            usage = measure(run_command(folder, url, settings.n))
        served = stats(url)
    cpu[client] = usage.cpu_seconds / served["requests"]
    print(
        f"| {client} | {served['requests']:,} | {served['slot_use']:.1%} | {cpu[client] * 1000:.2f} ms "
        f"| {cpu[client] / cpu['bare']:.2f} | {usage.peak_mb:.0f} MB |",
        flush=True,
    )
