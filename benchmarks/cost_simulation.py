"""A simulation: what an accepted tuple costs under `paper` and `efficient` when a mock judge fails stories at random.

In the second case, five of the 34 outcomes also fail far more often than the others.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from harness import mock

from storygen import Run
from storygen.recipe.vocabulary import bundled_vocabulary

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--n", type=int, default=1000)
n = parser.parse_args().n

outcomes = bundled_vocabulary()["outcome"]
hard = list(outcomes)[:5]
cases = {"even": [], "hard outcomes": [f"--hard={outcomes[name].description}" for name in hard]}

print(f"The five outcomes are {len(hard) / len(outcomes):.1%} of the draws.")
print(
    "| Failures | Pipeline | Yield | Requests a tuple | Tokens a tuple | The five, in anchors | In outcome negatives |"
)
for case, flags in cases.items():
    for pipeline in ("paper", "efficient"):
        with TemporaryDirectory() as folder, mock("--median", 0, "--fail", 0.083, *flags) as url:
            status = Run(folder, pipeline=pipeline, writer_url=url, judge_url=url, progress=False).run(n)
            configs = pq.read_table(Path(folder, "tuples"), columns=["configs"])["configs"].to_pylist()
        requests, tokens = (sum(counts.values()) / status.accepted for counts in (status.requests, status.tokens))
        shares = [
            sum(c[role]["outcome"] in hard for c in configs) / len(configs) for role in ("anchor", "negative_outcome")
        ]
        print(
            f"| {case} | {pipeline} | {status.accepted / n:.1%} | {requests:.1f} | {tokens:,.0f} "
            f"| {shares[0]:.1%} | {shares[1]:.1%} |",
            flush=True,
        )
