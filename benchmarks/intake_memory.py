"""Peak memory and CPU time of `--from`, by the number of stories: python benchmarks/intake_memory.py 10000 1000000"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

WORDS = [first + second for first in "bdfgklmnprst" for second in ("ale", "orn", "ick", "ump", "eed", "ash")]


def measure(*arguments: object) -> str:
    command = [sys.executable, "-m", "storygen", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{usage.ru_maxrss / 1024:.0f} MB, {usage.ru_utime + usage.ru_stime:.0f} CPU s"


for count in map(int, sys.argv[1:] or ["10000", "1000000"]):
    with tempfile.TemporaryDirectory() as folder:
        stories, run = Path(folder, "stories.jsonl"), Path(folder, "run")
        bodies = [" ".join(random.Random(seed).choices(WORDS, k=100)) for seed in range(1000)]
        with stories.open("w") as file:
            file.writelines(json.dumps({"id": n, "text": f"{n} {bodies[n % 1000]}."}) + "\n" for n in range(count))
        print(f"{count:,} stories of 100 words")
        print("  anchors --from:", measure("anchors", "--from", stories, "--dir", run))
        print("  the same again:", measure("anchors", "--from", stories, "--dir", run))
        print("  status:", measure("status", "--dir", run))
