import random
import subprocess
import sys

import pytest
from dataset.fake_hub import TOKEN, FakeHub
from dataset.made_tuples import made_tuples, save_jsonl, story
from fake_server import FakeServer, completion

import storygen
from storygen.recipe.vocabulary import bundled_vocabulary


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

    from storygen.dataset.hub import upload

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
