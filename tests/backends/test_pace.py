"""The pace, in the simulation of benchmarks/pace_simulation.py."""

import random
import runpy

import pytest
from helpers import ROOT

SIMULATION = runpy.run_path(str(ROOT / "benchmarks/pace_simulation.py"))
simulate, taken_within, timeouts = (SIMULATION[name] for name in ("simulate", "taken_within", "timeouts"))


@pytest.mark.parametrize("kind", ["sliding", "fixed", "bucket"])
@pytest.mark.parametrize(("count", "seconds"), [(20, 1), (30, 60)])
def test_most_of_a_limit_that_counts_refusals_is_used(kind, count, seconds):
    shared = [SIMULATION[kind](count, seconds)] * 2
    assert simulate(taken_within(15 * seconds, shared, seconds / 20, first_wave=15)) >= 0.7 * 15 * count


def test_a_models_own_limit_does_not_hold_up_the_other():
    limits = [SIMULATION["sliding"](count, 1) for count in (10, 40)]
    assert simulate(taken_within(15, limits, 0.05, first_wave=15)) >= 0.7 * 15 * 50


@pytest.mark.slow
def test_refusals_at_random_do_not_throttle():
    chance = random.Random(1)
    # 256 slots and a mean latency of 14 s allow about 3,700.
    assert simulate(taken_within(200, [lambda _: chance.random() > 0.2], 10, first_wave=256)) > 3000


def test_nothing_times_out_on_a_server_that_answers_one_at_a_time():
    assert simulate(timeouts(300, 30, 1800, adapts=True)) == 0 < simulate(timeouts(300, 30, 1800, adapts=False))
