import io
import json
import shutil

import pyarrow.parquet as pq
import pytest
import yaml
from fake_hub import TOKEN, Repo
from fake_server import JUDGE, FakeServer
from made_tuples import made_tuples, save_jsonl

import storygen
from storygen import StorygenError
from storygen.dataset.readers import read_tuples
from storygen.publish.hub import dataset_files, upload
from storygen.publish.hub.privacy import LOCAL_MODEL, REMOVED, Secrets, public_name
from storygen.publish.hub.pushing import push
from storygen.recipe.bundled import bundled
from storygen.recipe.recipe import load_recipe


@pytest.fixture
def rows():
    return made_tuples(8)


def bare(source):
    return [row | {"provenance": None} for row in read_tuples(source)]


def everything_in(repo):
    """With Parquet unpacked, as its text and metadata are compressed or encoded."""
    texts = []
    for name, content in repo.files.items():
        table = pq.read_table(io.BytesIO(content)) if name.endswith(".parquet") else None
        texts += [
            name,
            content.decode(errors="replace"),
            f"{table.to_pylist()} {table.schema.metadata}" if table else "",
        ]
    return "\n".join(texts)


@pytest.mark.slow
def test_a_run_goes_up_privately_in_one_commit_and_comes_back(hub, judged_run):
    result = push("me/tales", data=judged_run, license="cc-by-4.0")
    repo, rows = hub.repos["me/tales"], list(read_tuples(judged_run))
    assert repo.private and len(repo.commits) == 1
    assert sorted(repo.commits[0]) == sorted(result["uploaded"]) == sorted(result["files"])
    assert list(read_tuples("me/tales")) == [
        row | {"provenance": row["provenance"] | {"run": "me/tales"}} for row in rows
    ]
    _, header, card = repo.files["README.md"].decode().split("---\n", 2)
    assert yaml.safe_load(header)["license"] == "cc-by-4.0"
    assert yaml.safe_load(header)["configs"][0]["data_files"] == [{"split": "train", "path": "data/train-*.parquet"}]
    for fact in (f"{len(rows)} five-tuples", "openai/gpt-oss-120b", "anchor: low_theme", "2026.semeval-1.274"):
        assert fact in card


@pytest.mark.slow
def test_later_pushes_send_only_changes_and_remove_stale_shards(hub, judged_run, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset_files, "SHARD_IDS", 51)
    run = shutil.copytree(judged_run, tmp_path / "run")
    push("me/tales", data=run)
    repo = hub.repos["me/tales"]
    repo.files["notes.md"] = b"mine"
    assert push("me/tales", data=run)["uploaded"] == [] and len(repo.commits) == 1

    with FakeServer() as server:
        storygen.Run(run, writer_url=server.url, judge_url=server.url, progress=False).run(156)
    push("me/tales", data=run)
    assert sorted(repo.commits[-1]) == ["README.md", "data/train-00002.parquet", "data/train-00003.parquet"]

    assert push("me/tales", data=judged_run)["removed"] == ["data/train-00003.parquet"]
    assert bare("me/tales") == bare(judged_run) and "notes.md" in repo.files


def test_public_only_when_asked(hub, rows_file):
    push("tales", data=rows_file)
    push("me/tales", data=rows_file, public=True)
    assert not hub.repos["me/tales"].private
    with pytest.raises(StorygenError, match="exists and is public"):
        push("me/tales", data=rows_file)
    hub.repos["me/open"] = Repo(private=False)
    with pytest.raises(StorygenError, match="Add --public"):
        push("me/open", data=rows_file)
    assert not hub.repos["me/open"].commits


@pytest.mark.parametrize(
    "faults",
    [
        [("create", 429), ("tree", "drop"), ("validate", 429), ("commit", 429), ("commit", 503)],
        [("commit", "drop"), ("commit", "drop_after")],
        [("store", "drop")],
    ],
)
@pytest.mark.slow
def test_it_goes_on_after_faults_without_sending_a_shard_twice(hub, rows_file, faults):
    hub.faults = list(faults)
    push("me/tales", data=rows_file)
    assert not hub.faults and len(hub.repos["me/tales"].commits) == 1
    assert hub.count("store") == 1 + faults.count(("store", "drop"))
    assert bare("me/tales") == bare(rows_file)


@pytest.mark.parametrize(
    ("faults", "retry_after", "message"),
    [([("commit", "drop")] * upload.ATTEMPTS, "0", "cannot be reached"), ([("commit", 429)], "3600", "Wait 61 min")],
)
def test_a_push_that_gave_up_is_resumed_by_the_next(hub, rows_file, faults, retry_after, message):
    hub.faults, hub.retry_after = list(faults), retry_after
    with pytest.raises(StorygenError, match=message):
        push("me/tales", data=rows_file)
    push("me/tales", data=rows_file)
    assert hub.count("store") == len(hub.repos["me/tales"].commits) == 1


def test_a_wrong_or_missing_token_is_named(hub, rows_file, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "another-dummy-token")
    with pytest.raises(StorygenError, match="token with write access"):
        push("me/tales", data=rows_file)
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(StorygenError, match="no Hugging Face token"):
        push("me/tales", data=rows_file)


@pytest.mark.slow
def test_no_key_address_or_path_of_a_run_goes_up(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_PASS", "lab-key-12345")
    model, prompt = str(tmp_path / "private-writer"), tmp_path / "private.jinja"
    comment = "{# lab-key-12345 from /srv/private/notes.txt and http://gpu7:9000/v1 #}"
    prompt.write_text(comment + bundled("prompts/story.jinja").read_text())
    settings = {
        "writer.api_key_env": "LAB_PASS",
        "writer.serve": "private-launcher {model}",
        "writer.prompts.story": str(prompt),
        "writer.extra_body": {"user": "private-person", "options": {"think": False}},
    }
    with FakeServer(models=(model, JUDGE)) as server:
        urls = {"writer_url": server.url, "judge_url": server.url}
        storygen.Run(tmp_path / "run", writer_model=model, settings=settings, progress=False, **urls).run(3)
    (tmp_path / "run/recipe/private-notes.txt").write_text("private")
    push("me/tales", data=tmp_path / "run")
    published = everything_in(hub.repos["me/tales"])
    for secret in (
        "private-",
        "private.",
        "private/",
        "lab-key",
        "LAB_PASS",
        "gpu7",
        "127.0.0.1",
        str(tmp_path),
        TOKEN,
    ):
        assert secret not in published

    for name, content in hub.repos["me/tales"].files.items():
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "clone" / name).write_bytes(content)
    writer = load_recipe(tmp_path / "clone/recipe/pipeline.yaml").pipeline.writer
    assert (writer.model, writer.extra_body) == (LOCAL_MODEL, {"options": {"think": False}})
    assert len(list(read_tuples(tmp_path / "clone"))) == 3


def test_a_story_that_holds_a_key_stops_the_push(hub, tmp_path, rows):
    rows[5]["positive"] += f" The password was {TOKEN}."
    with pytest.raises(StorygenError, match="Tuple 5 holds a key") as caught:
        push("me/tales", data=save_jsonl(tmp_path / "a.jsonl", rows))
    assert TOKEN not in str(caught.value) and not hub.requests


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("openai/gpt-oss-120b", "openai/gpt-oss-120b"),
        ("gpt-oss:20b", "gpt-oss:20b"),
        ("/cache/models--openai--gpt-oss-120b/snapshots/abc", "openai/gpt-oss-120b"),
        *((path, LOCAL_MODEL) for path in ("/a/b", "./b", "~/b", "a/b/c", "models/b", "C:\\b", "host:80/v1")),
    ],
)
def test_public_names(model, name):
    assert public_name(model) == name


def test_scrubbing_leaves_ordinary_text(hub):
    ordinary = "and/or </story> 1/2/3 https://aclanthology.org/2026.semeval-1.274/. ![a](training/a.png) {{ a }}\\n\\n"
    assert Secrets().scrub(ordinary) == ordinary
    for secret in ("/home/a/b", "~/a", "C:\\Users\\a", "http://10.0.0.1/a", "https://a.org/v1", "s3://a/b", TOKEN):
        assert Secrets().scrub(f"see `{secret}`") == f"see `{REMOVED}`"


def test_a_model_goes_up_without_its_training_files_or_paths(hub, tmp_path):
    files = {
        "modules.json": json.dumps([{"path": ""}, {"path": "1_Pooling"}]),
        "config.json": json.dumps({"_name_or_path": "/srv/private/base", "hidden_size": 4}),
        "tokenizer_config.json": json.dumps({"vocab_file": "private/vocab.txt", "eos_token": "</s>"}),
        "1_Pooling/config.json": "{}",
        "model.safetensors": "\2\0\0\0\0\0\0\0{}",
        "README.md": "---\nbase_model: /srv/private/base\ntags: [a]\n---\nFrom /srv/private/run. ![](training/a.png)",
        "training/a.png": "picture",
    }
    private = [
        "training/job.json",
        "checkpoint-5/model.safetensors",
        "training_args.bin",
        "train.log",
        ".env",
        "a.json",
    ]
    for name, text in (files | dict.fromkeys(private, "private")).items():
        (tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "model" / name).write_text(text)
    result = push("me/model", model=tmp_path / "model")
    repo = hub.repos["me/model"]
    assert repo.files.keys() == {".gitattributes", *files} and "private" not in everything_in(repo)
    assert "training_args.bin" in result["withheld"]
    assert json.loads(repo.files["tokenizer_config.json"])["eos_token"] == "</s>"
    assert b"base_model" not in repo.files["README.md"]
    (tmp_path / "model/model.safetensors").unlink()
    with pytest.raises(StorygenError, match="no weights in safetensors"):
        push("me/model", model=tmp_path / "model")


@pytest.mark.slow
def test_the_command(hub, cli, judged_run):
    dry = cli("push", "me/tales", "--dir", judged_run, "--dry-run")
    assert "data/train-00000.parquet" in dry.out and "## Limits" in dry.out and not hub.requests
    done = cli("push", "me/tales", "--dir", judged_run, "--public", "--json")
    assert json.loads(done.out)["url"] == f"{hub.url}/datasets/me/tales" and not hub.repos["me/tales"].private
    assert "no name for a repository" in cli("push", "a/b/c", "--dir", judged_run).err


@pytest.mark.slow
def test_a_pushed_dataset_trains_a_model_that_is_pushed_and_loads(hub, tmp_path):
    pytest.importorskip("sentence_transformers")
    from huggingface_hub import snapshot_download
    from tiny_models import quick, save_bert, toy_tuples

    from storygen.embedding.model_files import load_model
    from storygen.training.fitting import train

    push("me/tales", data=save_jsonl(tmp_path / "a.jsonl", toy_tuples(40)))
    result = train(tmp_path / "model", data="me/tales", pipeline="local", settings=quick(save_bert(tmp_path / "bert")))
    assert result["tuples"]["read"] == 40
    push("me/model", model=tmp_path / "model")
    assert str(tmp_path) not in everything_in(hub.repos["me/model"])
    models = [load_model(folder, "cpu") for folder in (tmp_path / "model", snapshot_download("me/model"))]
    assert (models[0].encode(["word1 theme2"]) == models[1].encode(["word1 theme2"])).all()
