import pytest
from tiny_models import toy_triples, toy_tuples, write_jsonl


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("data") / "tuples.jsonl", toy_tuples(120))


@pytest.fixture(scope="session")
def toy_dev(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("dev") / "dev.jsonl", toy_triples(30))
