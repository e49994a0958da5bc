"""Peak memory and CPU time of streaming stories, by format and number of stories."""

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

# Linux's VmHWM is the reader's own peak, whereas getrusage would start from this process's.
READER = """
import re, sys, time
from storygen.inputs.stories import stream_stories
count = sum(1 for _ in stream_stories(sys.argv[1]))
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{count:,} stories, peak {peak / 1024:.0f} MiB, {time.process_time():.1f} CPU s")
"""
LINES = {
    "jsonl": lambda number, story: json.dumps({"id": number, "text": story}) + "\n",
    "csv": lambda number, story: ("" if number else "id,text\n") + f"{number},{story}\n",
    "txt": lambda number, story: f"{story}\n<EOS>\n",
}


def write(path: Path, count: int) -> None:
    draw = random.Random(0)
    openings = [" ".join(f"word{draw.randrange(5000)}" for _ in range(50)) for _ in range(1000)]
    stories = (f"{draw.choice(openings)} {number}." for number in range(count))
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"id": range(count), "text": pa.array(stories)}), path)
        return
    with gzip.open(path, "wt", compresslevel=1) if path.suffix == ".gz" else path.open("w") as file:
        file.writelines(map(LINES[path.suffixes[0][1:]], range(count), stories))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", default=["jsonl", "jsonl.gz", "csv", "txt", "parquet"])
    options = parser.parse_args()
    for suffix in options.formats:
        for count in options.counts:
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, f"stories.{suffix}"), count)
                print(f"{suffix}: ", end="", flush=True)
                subprocess.run([sys.executable, "-c", READER, path], check=True)
