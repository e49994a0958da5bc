"""The fake server as a program, for `--serve` to start. Usage: serve_fake.py MODEL PORT EVENTS [FAULT]

It notes its start and its end in the file EVENTS, and has a child process as vLLM has its engine.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from fake_server import FakeServer, failing_judge, failure

model, port, events, fault = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), "".join(sys.argv[4:])
first = not events.exists()
engine = subprocess.Popen(["sleep", "600"])


def note(event):
    facts = {"event": event, "model": model, "pids": [os.getpid(), engine.pid], "port": port}
    with events.open("a") as file:
        print(json.dumps(facts | {"gpus": os.environ.get("CUDA_VISIBLE_DEVICES")}), file=file)


def respond(call):
    if call.number >= 3 and (fault == "always_exit" or (first and fault.startswith("exit"))):
        os._exit(1)
    if call.number >= 3 and first and fault == "dead_engine":
        server.healthy = False
        return failure(500)
    return failing_judge(0.083)(call)


signal.signal(signal.SIGTERM, lambda *_: (note("stop"), os._exit(0)))
note("start")
print("Loading the model", flush=True)
if fault == "no_memory" or (fault == "exit_then_no_memory" and not first):
    sys.exit("CUDA out of memory")
with FakeServer(respond, models=[model], port=port, delay=60 if fault == "slow" else 0.01) as server:
    time.sleep(600)
