import pytest
from embedding.tiny_models import save_bert, toy_triples, toy_tuples, write_jsonl


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("data") / "tuples.jsonl", toy_tuples(120))


@pytest.fixture(scope="session")
def toy_dev(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("dev") / "dev.jsonl", toy_triples(30))
