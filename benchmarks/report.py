"""Time, peak memory and page size of `storygen report` on a large dataset with planted duplicates.

    python benchmarks/report.py                 50,000 tuples in one Parquet file
    python benchmarks/report.py --run           a run of 100,000 anchors, of which half are accepted

The stories are made up from the sample data's words, at the paper's lengths. Exits with 1 if a planted fault is
missed, a false alarm is raised, or a limit is passed.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import STORYGEN, measure

from storygen.generate.journal import block_ids, blocks_for
from storygen.generate.records import Record
from storygen.generate.store import RunStore
from storygen.generate.summaries import block_plans, summarise
from storygen.publish.writers import tuple_schema, write_parquet
from storygen.recipe.roles import ROLES, STEP_SCORES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from made_tuples import made_tuple, save_jsonl, story, with_words_changed

LIMITS = {"seconds": 120, "peak_mb": 1000, "page_mb": 10}
# Of each thousand ids, one repeats a story, one nearly does, and one holds an evaluation story. All are even.
PERIOD, EXACT, NEAR, EVALUATION = 1000, 200, 400, 600


def planted(count: int, evaluation: list[str]) -> Iterator[dict[str, Any]]:
    for number in range(count):
        row = made_tuple(number)
        if number % PERIOD == EXACT:
            row["positive"] = made_tuple(number - 100)["positive"]
        elif number % PERIOD == NEAR:
            row["positive"] = with_words_changed(made_tuple(number - 100)["positive"], 25)
        elif number % PERIOD == EVALUATION:
            row["positive"] = with_words_changed(evaluation[number // PERIOD], 25)
        yield row


def write_run(directory: Path, rows: Iterator[dict[str, Any]], count: int) -> None:
    """The journal of a finished run in which every story is written and each odd id fails."""
    store = RunStore.prepare(directory, "paper")
    store.save()
    for number in blocks_for(count):
        block = store.block(number)
        for _, row in zip(block_ids(number), rows, strict=False):
            failing = random.Random(row["id"]).choice(ROLES) if row["id"] % 2 else None
            while requests := store.planner.plan(block.history(row["id"])).requests:
                for request in requests:
                    role, step = request.draft.role, request.step
                    scores = {name: row["scores"][role][name] for name in STEP_SCORES.get(step.name, ())}
                    scores |= {"theme": 2} if role == failing else {}
                    answer = {"text": row[role]} if step.name == "write" else {"scores": scores}
                    block.append(Record(row["id"], role, step.name, 0, 0, step.key, 0.0, 500, 500, **answer))
        block.close()
        summarise(store, block, block_plans(store, block))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tuples", type=int, default=50_000)
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the made data for the next time")
    parser.add_argument("--prepare", action="store_true", help="only make the data")
    options = parser.parse_args()
    count = options.tuples * (2 if options.run else 1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        evaluation = [story(random.Random(f"evaluation {n}")) for n in range(max(1000, count // PERIOD + 1))]
        dev = save_jsonl(folder / "dev.jsonl", [{"text": text} for text in evaluation])
        source = folder / (f"run-{count}" if options.run else f"tuples-{count}.parquet")
        if options.run and not source.exists():
            write_run(source, planted(count, evaluation), count)
        elif not source.exists():
            write_parquet(source, planted(count, evaluation), tuple_schema({}))
        if options.prepare:
            return
        page, printed = folder / "report.html", folder / "report.json"
        command = [*STORYGEN, "report", str(source), "--evaluation", str(dev), "--out", str(page), "--json"]
        usage = measure(["sh", "-c", 'exec "$@" > "$0"', str(printed), *command])
        result = json.loads(printed.read_text())
        figures = usage._asdict() | {"page_mb": page.stat().st_size / 1e6}
    found = [result["duplicates"]["exact"], result["duplicates"]["near"], result["evaluation_overlap"]["tuples"]]
    wanted = [len(range(offset, count, PERIOD)) for offset in (EXACT, NEAR, EVALUATION)]
    alarms = {warning["code"] for warning in result["warnings"]}
    alarms -= {"exact_duplicates", "near_duplicates", "evaluation_overlap"}
    print(f"{result['tuples']:,} tuples: " + ", ".join(f"{name} {value:.1f}" for name, value in figures.items()))
    print(f"Exact, near and evaluation: found {found} of {wanted}. False alarms: {sorted(alarms) or 'none'}.")
    sys.exit(found != wanted or bool(alarms) or any(figures[name] >= limit for name, limit in LIMITS.items()))


if __name__ == "__main__":
    main()
