"""Whole jobs on tiny backbones."""

import errno
import json
import math
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from tiny_models import SIZES, WORDS, quick, save_bert, save_qwen, toy_tuples, write_jsonl
from torch.autograd.graph import saved_tensors_hooks
from transformers import AutoModel, AutoTokenizer, MPNetConfig, MPNetModel, Qwen3Config
from typer.testing import CliRunner

from storygen.cli.app import app
from storygen.embedding.encoder import Encoder
from storygen.embedding.evaluation import evaluate
from storygen.errors import StorygenError
from storygen.training.ablation import VARIANTS
from storygen.training.fitting import train
from storygen.training.model import build_model
from storygen.training.settings import load_settings
from storygen.training.trainer import AspectTrainer

pytestmark = pytest.mark.slow

STORIES = ["word1 theme2 course0", "word3 Ada Lee word4 word4 word7 word30 outcome1", " ".join(WORDS * 2)]


def vectors(model):
    return Encoder(model, precision="fp32").encode(STORIES)


def history(out):
    return json.loads((out / "training" / "result.json").read_text())["history"]


def flags(overrides):
    return [part for key, value in overrides.items() for part in ("--set", f"{key}={json.dumps(value)}")]


@pytest.fixture(scope="module")
def trained(bert, toy_data, toy_dev, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    overrides = quick(bert, steps=12, evaluation__every=5, warmup=2, schedule_steps=22, head_learning_rate=1e-2)
    return out, overrides, train(out, data=toy_data, dev=toy_dev, settings=overrides)


def test_the_saved_model_is_the_best_checkpoint_with_the_fitted_weights(trained, toy_dev):
    out, _, result = trained
    curve = {entry["step"]: entry["eval_accuracy"] for entry in history(out) if "eval_accuracy" in entry}
    assert list(curve) == [0, 5, 10, 12]
    assert result["chosen"] == ["checkpoint", "weights"]
    assert result["best_step"] == max([5, 10, 12], key=curve.get)
    again = evaluate(toy_dev, out)
    assert len(again["subsets"]) == 7
    assert max(score["accuracy"] for score in again["subsets"].values()) == curve[result["best_step"]]
    assert (again["accuracy"], again["subsets"]) == (result["accuracy"], result["subsets"])
    assert again["weights"] == pytest.approx(result["weights"])


def test_the_cosine_spans_more_steps_than_are_trained(trained):
    rates = {entry["step"]: entry["learning_rate"] for entry in history(trained[0]) if "learning_rate" in entry}
    assert rates[10] == pytest.approx(3e-3 * (1 + math.cos(math.pi * 7 / 20)) / 2)


def test_the_folder_has_a_card_plots_and_logs_but_no_pickle_or_local_path(trained, bert):
    out, _, result = trained
    files = [path for path in out.rglob("*") if path.is_file()]
    assert {"cosine_gap.png", "learning_curves.png"} <= {path.name for path in files}
    assert any("tfevents" in path.name for path in files)
    assert not [path for path in files if path.suffix in (".bin", ".pt", ".pth")]
    assert not [path for path in files if path.suffix in (".json", ".md") and str(bert) in path.read_text()]
    assert f"| weighted, as saved | {result['accuracy']:.2%}" in (out / "README.md").read_text()


def test_whoever_may_read_the_card_may_read_the_weights(trained):
    out, _, _ = trained
    assert {file.stat().st_mode for file in out.rglob("*.safetensors")} == {(out / "README.md").stat().st_mode}


def test_the_model_travels_without_storygen(bert, toy_data, tmp_path):
    train(tmp_path / "model", data=toy_data, pipeline="local", settings=quick(bert, steps=2))
    script = """
import json, sys
sys.modules["storygen"] = None
from sentence_transformers import SentenceTransformer
SentenceTransformer(sys.argv[1], trust_remote_code=True).save(sys.argv[2], create_model_card=False)
models = [SentenceTransformer(folder, trust_remote_code=True) for folder in sys.argv[1:3]]
print(json.dumps([model.encode(sys.argv[3:]).tolist() for model in models]))
"""
    command = [sys.executable, "-c", script, tmp_path / "model", tmp_path / "saved_again", *STORIES]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    for theirs in json.loads(printed):
        np.testing.assert_allclose(theirs, vectors(tmp_path / "model"), atol=1e-5)


def test_a_finished_job_is_neither_repeated_nor_mixed_with_another(trained, toy_data, toy_dev, tmp_path):
    out, overrides, result = trained
    written = (out / "model.safetensors").stat().st_mtime_ns
    assert train(out, data=toy_data, dev=toy_dev, settings=overrides | {"training.save_every": 7}) == result
    with pytest.raises(StorygenError, match=r"another training.seed \(0, now 1\)"):
        train(out, data=toy_data, dev=toy_dev, settings=overrides | {"training.seed": 1})
    with pytest.raises(StorygenError, match="another dataset"):
        train(out, data=write_jsonl(tmp_path / "other.jsonl", toy_tuples(20)), dev=toy_dev, settings=overrides)
    with FileLock(out / "training" / ".lock"), pytest.raises(StorygenError, match="another job is training"):
        train(out, data=toy_data, dev=toy_dev, settings=overrides, overwrite=True)
    assert (out / "model.safetensors").stat().st_mtime_ns == written


def test_a_folder_of_other_files_is_never_written_to(bert, toy_data, tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(StorygenError, match="did not write"):
        train(tmp_path, data=toy_data, settings=quick(bert), overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


def test_a_resumed_job_ends_as_if_never_stopped(toy_data, tmp_path, monkeypatch):
    backbone = save_bert(tmp_path / "bert", dropout=0.1)
    job = {"data": toy_data, "settings": quick(backbone, steps=8, evaluation__every=8, save_every=3)}
    train(tmp_path / "straight", **job)
    steps, usual = [], AspectTrainer.training_step

    def step(trainer, *args):
        steps.append(trainer.state.global_step)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return usual(trainer, *args)

    monkeypatch.setattr(AspectTrainer, "training_step", step)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", **job)
    # What a kill in the middle of saving leaves behind.
    torn = tmp_path / "stopped" / "training" / "checkpoints" / "checkpoint-6"
    torn.mkdir()
    (torn / "trainer_state.json").write_text('{"global_st')
    with pytest.raises(StorygenError, match="Repeat its `storygen train` command"):
        Encoder(tmp_path / "stopped")
    train(tmp_path / "stopped", **job)
    assert steps[5:] == [3, 4, 5, 6, 7]
    np.testing.assert_array_equal(vectors(tmp_path / "stopped"), vectors(tmp_path / "straight"))


@pytest.mark.parametrize(("side", "appends"), list(zip(["left", "right"] * 2, [True, True, False, False], strict=True)))
def test_last_token_pooling_reads_the_appended_token(side, appends, tmp_path):
    folder = save_qwen(tmp_path, side, appends)
    model = build_model(load_settings("paper", quick(folder)))
    tokenizer, backbone = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    for story, heads in zip(STORIES, Encoder(model, batch_size=3).vectors(STORIES).heads, strict=True):
        ids = tokenizer.convert_tokens_to_ids([*story.split()[-63:], "[PAD]" if appends else "[SEP]"])
        alone = backbone(torch.tensor([ids])).last_hidden_state[0, -1].detach()
        np.testing.assert_allclose(heads, (alone / alone.norm()).expand(3, -1), atol=1e-5)


def test_lora_with_checkpointing_and_bf16_saves_one_plain_model(toy_data, tmp_path):
    backbone, out = save_qwen(tmp_path / "qwen", "right", appends=False), tmp_path / "model"
    train(out, data=toy_data, settings=quick(backbone, lora__rank=2, gradient_checkpointing=True, precision="bf16"))
    before, after = load_file(backbone / "model.safetensors"), load_file(out / "model.safetensors")
    assert after.keys() == before.keys()
    assert {name for name in before if not after[name].equal(before[name])} == {n for n in before if "_proj" in n}
    theirs = SentenceTransformer(str(out), trust_remote_code=True)
    assert theirs.preprocess(["word1"])["input_ids"].tolist() == [
        theirs.tokenizer.convert_tokens_to_ids(["word1", "[SEP]"])
    ]
    np.testing.assert_allclose(theirs.encode(STORIES), vectors(out), atol=1e-5)


def test_checkpointing_saves_memory_on_a_backbone_without_support_for_it(bert, tmp_path):
    AutoTokenizer.from_pretrained(bert).save_pretrained(tmp_path)
    MPNetModel(MPNetConfig(vocab_size=100, max_position_embeddings=66, **SIZES)).save_pretrained(tmp_path)
    kept, gradients = {False: [], True: []}, {}
    plain = {"pooling": "mean", "dropout": 0, "backbone_dropout": False}
    for checkpointing, sizes in kept.items():
        model = build_model(
            load_settings("paper", quick(tmp_path, **plain, gradient_checkpointing=checkpointing))
        ).train()
        with saved_tensors_hooks(lambda tensor, sizes=sizes: sizes.append(tensor.numel()) or tensor, lambda t: t):
            output = model(model.preprocess(STORIES))
        output["sentence_embedding"][:, 0].sum().backward()
        gradients[checkpointing] = model[0].model.embeddings.word_embeddings.weight.grad
    assert model.max_seq_length == 64
    assert sum(kept[True]) < sum(kept[False]) / 2
    torch.testing.assert_close(gradients[True], gradients[False])


def test_a_frozen_backbone_stays_as_it_is_and_the_heads_have_their_own_rate(bert, toy_data, tmp_path):
    train(tmp_path, data=toy_data, settings=quick(bert, steps=1, freeze_backbone=True, head_learning_rate=0.05))
    before, after = load_file(bert / "model.safetensors"), load_file(tmp_path / "model.safetensors")
    assert all(after[name].equal(before[name]) for name in before)
    moved = load_file(tmp_path / "2_AspectHeads" / "model.safetensors")["projection"] - torch.eye(32).repeat(3, 1)
    # AdamW's first step moves every weight by the learning rate.
    assert moved.abs().median().item() == pytest.approx(0.05, rel=0.01)


def test_a_backbone_that_cannot_fit_is_refused_before_its_weights_are_read(toy_data, tmp_path):
    Qwen3Config(hidden_size=65536, intermediate_size=2**21, num_hidden_layers=2).save_pretrained(tmp_path / "huge")
    with pytest.raises(StorygenError, match="--pipeline local"):
        train(tmp_path / "model", data=toy_data, settings=quick(tmp_path / "huge"))


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), RuntimeError("write failed")])
def test_a_full_disk_is_foreseen_and_explained(bert, toy_data, tmp_path, monkeypatch, caplog, error):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    monkeypatch.setattr("torch.save", Mock(side_effect=error))
    with pytest.raises(StorygenError, match=r"a checkpoint cannot be written: .* The same command then resumes"):
        train(tmp_path, data=toy_data, settings=quick(bert, steps=1))
    assert "The checkpoints may need" in caplog.text


def test_a_diverging_job_stops_with_a_remedy(bert, toy_data, tmp_path):
    with pytest.raises(StorygenError, match=r"training\.learning_rate"):
        train(tmp_path, data=toy_data, settings=quick(bert, learning_rate=1e30))


def test_ablate_runs_every_variant_and_prints_the_table(bert, toy_data, toy_dev, tmp_path):
    rows = [{"theme": "theme0", "course": "course1", "outcome": "none"}]
    annotations = write_jsonl(tmp_path / "annotations.jsonl", rows)
    overrides = quick(bert, steps=2, pooling="mean", regulariser__start=0, regulariser__ramp=0)
    command = ["ablate", f"--out={tmp_path / 'runs'}", f"--data={toy_data}", f"--dev={toy_dev}", *flags(overrides)]
    command.append(f"--annotations={annotations}")
    table = json.loads(CliRunner().invoke(app, [*command, "--seeds=1", "--json"], catch_exceptions=False).stdout)
    assert [row["variant"] for row in table["variants"]] == ["backbone", *VARIANTS]
    assert table["variants"][0]["mean"] == evaluate(toy_dev, bert)["accuracy"]
    logs = {name: next(e for e in history(tmp_path / "runs" / name / "seed-0") if "loss" in e) for name in VARIANTS}
    assert len({log["loss"] for log in logs.values()}) == len(VARIANTS)
    assert all(logs[kind][f"loss_{kind}"] > 0 for kind in ("cka", "orthogonality"))
    assert "loss_global" in logs["single_head"]
    assert "loss_theme" not in logs["course_outcome"]

    printed = CliRunner().invoke(app, [*command, "--seeds=2", "--variant=cka"], catch_exceptions=False).stdout
    assert printed.splitlines()[-1].split()[:2] == ["cka", "2"]
