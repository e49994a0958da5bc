import json
import random
import re

import pytest
from fake_server import FakeServer
from tiny_models import FILLER, quick, save_bert, write_jsonl

from storygen.dataset.readers import read_tuples
from storygen.embedding.encoder import Encoder
from storygen.embedding.evaluation import evaluate
from storygen.judging.annotation import annotate
from storygen.recipe.roles import ASPECTS
from storygen.runs.run import Run
from storygen.training.fitting import train

pytestmark = pytest.mark.slow

OPTIONS = {aspect: [f"{aspect}{number}" for number in range(4)] for aspect in ASPECTS}


def write_story(call):
    """A writer whose stories name the options that they were asked for, among random words."""
    if call.judging:
        return None
    asked = re.findall(r"(?:theme|course|outcome)\d", call.prompt.partition("<story>")[0])
    return " ".join([*random.Random(call.fingerprint).choices(FILLER, k=16), *asked])


def test_generate_train_evaluate_and_reload(tmp_path):
    settings = {}
    for aspect, options in OPTIONS.items():
        (tmp_path / f"{aspect}.yaml").write_text(json.dumps([{"name": o, "description": o} for o in options]))
        settings[f"vocab.{aspect}"] = str(tmp_path / f"{aspect}.yaml")
    for name, end in (("story", ""), ("pivot_edit", "<story>{{ anchor }}</story>")):
        (tmp_path / f"{name}.jinja").write_text("{{ theme.name }} {{ course.name }} {{ outcome.name }} " + end)
        settings[f"writer.prompts.{name}"] = str(tmp_path / f"{name}.jinja")
    with FakeServer(write_story) as server:
        for name, seed, count in (("run", 0, 160), ("unseen", 1, 40)):
            urls = {"writer_url": server.url, "judge_url": server.url}
            Run(tmp_path / name, seed=seed, settings=settings, progress=False, **urls).run(count)

    backbone, model = save_bert(tmp_path / "bert"), tmp_path / "model"
    recipe = quick(backbone, steps=40, evaluation__every=40, save_every=40, head_learning_rate=2e-2)
    # A random backbone has nothing worth keeping.
    recipe |= {"training.update_share": 1, "training.trained_layers": None}
    result = train(model, data=tmp_path / "run", pipeline="local", settings=recipe)
    assert result["accuracy"] > result["untrained_accuracy"] + 0.15

    unseen = list(read_tuples(tmp_path / "unseen"))
    for aspect in ASPECTS:
        # Only this aspect tells the candidates apart.
        triples = [(row["anchor"], row["positive"], row[f"negative_{aspect}"], True) for row in unseen]
        before = evaluate(triples, backbone)["accuracy"]
        after = evaluate(triples, Encoder(model, aspects=[aspect], precision="fp32"))["accuracy"]
        assert after > max(0.9, before + 0.15)
        assert result["recovery"]["heads"][aspect][aspect] > 0.9


def test_annotate_labels_each_distinct_story_of_a_file_of_triples(tmp_path):
    def respond(call):
        chased = "They run." in call.prompt
        return json.dumps({"theme": "hubris", "course": "chase" if chased else "none", "outcome": "exile"})

    triples = write_jsonl(
        tmp_path / "dev.jsonl", [{"anchor_text": "They run.", "text_a": "{{ 1/0 }}", "text_b": "They run."}]
    )
    with FakeServer(respond) as server:
        rows = annotate(triples, out=tmp_path / "labels.jsonl", judge_url=server.url)
    assert [(row["text"], row["course"]) for row in rows] == [("They run.", "chase"), ("{{ 1/0 }}", "none")]
    assert [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text().splitlines()] == rows
    courses = server.calls[-1].body["response_format"]["json_schema"]["schema"]["properties"]["course"]["enum"]
    assert len(courses) == 41
    assert all(f"- {course}: " in server.calls[-1].prompt for course in courses)
