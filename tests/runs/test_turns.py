from contextlib import nullcontext

import pytest
from fake_server import failing_judge
from helpers import rows, run_on

from storygen.generate import tuple_state
from storygen.generate.journal import Block
from storygen.generate.records import Record
from storygen.generate.store import RunStore
from storygen.generate.workload import Job
from storygen.runs.estimate import project
from storygen.runs.execution import Execution


@pytest.mark.slow
def test_rewrites_take_five_swaps_and_keep_the_same_tuples(server, directory, tmp_path):
    server.respond, turns = failing_judge(0.3), []
    store = RunStore.prepare(directory, "efficient", {"writer.urls": [server.url], "judge.urls": [server.url]})
    execution = Execution(store, "run", lambda progress: nullcontext(turns.append(progress.label)))
    execution.take_turns(Job(tuple_state.RUN, n=24))
    status = run_on(server, directory).status()
    assert turns == ["writing", "judging"] * 3 and not status.pending
    assert max(row["attempts"]["anchor"] for row in rows(directory)) == 4
    assert max(row["attempts"]["negative_course"] for row in rows(directory)) == 4
    assert status.accepted >= 18


def test_an_estimate_leaves_out_the_loading_of_models(directory):
    store = RunStore.prepare(directory)
    for turn in range(6):
        block = Block(store.journal, 0)
        for number in range(20):
            # A second a request, and two minutes between turns.
            block.append(
                Record(number, "anchor", "write", 0, 0, f"{turn}-{number}", 140.0 * turn + number, text="Once")
            )
        block.close()
    found = project(store, 600, 20, hourly_price=2, priced=(), serve=True)
    assert (found.hours, found.cost) == pytest.approx((1, 2))
    assert found.next_command.startswith("storygen run --n 600 --serve --dir")
