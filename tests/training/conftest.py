import gc
from contextlib import nullcontext
from unittest.mock import patch

import pytest
from tiny_models import toy_triples, toy_tuples, write_jsonl


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("data") / "tuples.jsonl", toy_tuples(120))


@pytest.fixture(scope="session")
def toy_dev(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("dev") / "dev.jsonl", toy_triples(30))


@pytest.fixture(autouse=True)
def no_plots(request):
    """Drawing takes longer than training a tiny model. A fixture of wider scope still draws."""
    with patch("storygen.training.finishing.draw_plots") if request.node.get_closest_marker("slow") else nullcontext():
        yield


@pytest.fixture(autouse=True)
def quick_collections():
    """A job collects garbage four times, and would go through all of torch's objects each time."""
    gc.freeze()
    yield
    gc.unfreeze()
