import logging
import random
import socket
import subprocess
import sys
import zlib
from types import SimpleNamespace

import pytest
from fake_hub import TOKEN, FakeHub
from fake_server import FakeServer, completion
from made_tuples import made_tuples, save_jsonl, story

import storygen
from storygen.cli.app import main
from storygen.recipe.recipe import load_recipe
from storygen.recipe.vocabulary import bundled_vocabulary


@pytest.fixture
def server():
    with FakeServer() as fake:
        yield fake


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def dead_url():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.fixture(autouse=True)
def fresh_logger(monkeypatch):
    """`main` sets the logger up for a terminal, which would hide later tests' records from caplog."""
    monkeypatch.setattr(logging.getLogger("storygen"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("storygen"), "propagate", True)


@pytest.fixture(autouse=True)
def own_vector_cache(monkeypatch, tmp_path_factory, request):
    place = tmp_path_factory.getbasetemp() / "vectors" / f"{zlib.crc32(request.node.nodeid.encode()):08x}"
    monkeypatch.setenv("STORYGEN_CACHE", str(place))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the program in this process. An exception that would reach the user as a traceback fails the test."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["storygen", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        code = ending.value.code
        if isinstance(code, str):
            code, err = 1, err + code
        return SimpleNamespace(code=code or 0, out=out, err=err)

    return call


@pytest.fixture
def rows():
    return made_tuples(120)


@pytest.fixture
def rows_file(tmp_path, rows):
    return save_jsonl(tmp_path / "tuples.jsonl", rows)


@pytest.fixture(scope="session")
def judged_run(tmp_path_factory):
    """150 anchors. The judge fails one story in 25, and every story that is to have the setting named first."""
    doomed = next(iter(bundled_vocabulary()["setting"].values())).description

    def respond(call):
        if not call.judging:
            return story(random.Random(call.fingerprint)) + " Doomed." * (doomed in call.prompt)
        if call.score_names and ("Doomed." in call.prompt or call.chance() < 0.04):
            return completion(call.scores(**{call.score_names[1]: 2}), reasoning="Thinking.")
        return None

    directory = tmp_path_factory.mktemp("runs") / "run"
    with FakeServer(respond) as server:
        storygen.Run(directory, writer_url=server.url, judge_url=server.url, progress=False).run(150)
    return directory


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The client reads its environment on import, so this process needs its constants changed as well."""
    from huggingface_hub import constants

    from storygen.publish.hub import upload

    with FakeHub() as fake:
        home = tmp_path / "hf"
        variables = {"HF_ENDPOINT": fake.url, "HF_TOKEN": TOKEN, "HF_HOME": home, "HF_HUB_CACHE": home / "hub"}
        switches = {"HF_HUB_DISABLE_XET": True, "HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_OFFLINE": False}
        for name, value in (variables | switches).items():
            monkeypatch.setenv(name, str(value))
        template = fake.url + "/{repo_id}/resolve/{revision}/{filename}"
        places = {"HF_HUB_CACHE": str(home / "hub"), "HF_TOKEN_PATH": str(home / "token")}
        for name, value in {
            "ENDPOINT": fake.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            **places,
            **switches,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(upload, "FIRST_WAIT_SECONDS", 0)
        yield fake


@pytest.fixture
def command(tmp_path):
    def run(*arguments):
        line = [sys.executable, "-m", "storygen", *map(str, arguments)]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    from tiny_models import save_bert

    return save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from tiny_generators import save_all

    return save_all(tmp_path_factory.mktemp("tiny_embedded"))


@pytest.fixture
def tiny_settings(tiny):
    return {
        "writer.model": str(tiny / "chat"),
        "writer.max_tokens": 400,
        "judge.model": str(tiny / "mnli"),
        "judge.embedded.coherence_model": str(tiny / "base"),
        "judge.embedded.topic_model": str(tiny / "base"),
    }


@pytest.fixture
def local(tiny_settings):
    """The local pipeline on the tiny models, with further settings by dotted key."""
    return lambda settings=None: load_recipe("local", tiny_settings | (settings or {}))
