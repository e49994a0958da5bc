import json
import unicodedata

import pytest
from helpers import contents, rows, run_on

import storygen
from storygen.recipe.fingerprint import Fingerprints
from storygen.recipe.recipe import load_recipe
from storygen.recipe.strict import parse_yaml

BOMB = "a: &a [x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.fixture
def own(tmp_path):
    storygen.init(tmp_path / "own")
    return tmp_path / "own"


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1) if old else new + text)


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        (
            "pipelines/paper.yaml",
            "max_tokens",
            "max_token",
            "writer.max_token: unknown key. Did you mean 'max_tokens'?",
        ),
        ("pipelines/paper.yaml", "seed: 0", "seed: many", "seed: should be a valid integer, not 'many'"),
        ("pipelines/paper.yaml", "top_p: 1.0", "top_p: 7", "writer.sampling.top_p: should be less than or equal to 1"),
        ("pipelines/paper.yaml", "anchor_length: short", "anchor_length: shrt", "Did you mean 'short'?"),
        ("pipelines/paper.yaml", "story.jinja", "tale.jinja", "writer.prompts.story: there is no file 'tale.jinja'"),
        ("pipelines/paper.yaml", "  model:", "\tmodel:", "invalid YAML"),
        ("pipelines/paper.yaml", "seed: 0", "seed: 0\nseed: 1", "'seed' is given twice"),
        ("pipelines/paper.yaml", "seed: 0", "seed: !!python/name:os.getcwd", "invalid YAML"),
        ("pipelines/paper.yaml", "seed: 0", "seed: " + "[" * 5000, "nested more than 20"),
        ("pipelines/paper.yaml", "", BOMB, "expands to more than"),
        ("pipelines/paper.yaml", "", "#" * 1_000_001, "over the limit"),
        ("vocab/theme.yaml", "", "- name: Luck\n", "option 1: description: is missing"),
        ("vocab/theme.yaml", "", "- {name: hubris!, description: Pride.}\n", "gives the id 'hubris'"),
        ("vocab/length.yaml", "min_words: 75", "min_words: 500", "between min_words and max_words"),
        ("prompts/story.jinja", "", "{% if %}", "line 1"),
        ("prompts/story.jinja", "", "{% if false %}{{ them }}{% endif %}", "Did you mean 'theme'?"),
        ("prompts/story.jinja", "theme.description", "theme.descr", "descr"),
        ("prompts/story.jinja", "", "{{ theme.__class__.__mro__ }}", "unsafe"),
        ("prompts/story_judge.jinja", "{{ story }}", "", "never shows the model the story"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_in_a_file_gives_one_message(cli, server, own, directory, file, old, new, expected):
    edit(own / file, old, new)
    result = cli("run", "--n", 1, "--pipeline", own / "pipelines/paper.yaml", "--dir", directory, *server.flags)
    assert result.code == 1
    assert str(own / file) in result.err
    assert expected in result.err
    assert not directory.exists()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--n 0", "--n 0"),
        ("--n 1 --set vocab.theme=[]", "vocab.theme"),
        ("--n 1 --set vocab.theme=[theme.yaml,theme.yaml]", "as an earlier option does"),
        ("", "--tuples N"),
        ("--n 1 --tuples 1", "only one"),
        ("--n 1 --shard 4/4", "counts from 0"),
        ("--n 1 --shard half", "K/N"),
        ("--n 1 --pipeline papr", "Did you mean 'paper'?"),
        ("--n 1 --pipeline local", "runs in process"),
        ("--n 1 --set writer", "dotted.key=value"),
        ("--n 1 --set writer.temperature=1", "command line: writer.temperature: unknown key"),
        ("--n 1 --set seed.x=1", "has no keys"),
        ("--n 1 --concurrency 0", "greater than 0"),
        ("--n 1 --judge-url localhost", "ends in /v1"),
        ("--n 1 --judge-url http://me:secret@localhost/v1", "OPENAI_API_KEY"),
    ],
)
def test_a_wrong_flag_gives_one_message(cli, server, directory, flags, expected):
    result = cli("run", "--dir", directory, *server.flags, *flags.split())
    assert result.code == 1
    assert expected in result.err
    assert "secret" not in result.err
    assert not server.calls


@pytest.mark.parametrize(
    ("encoding", "form"), [("utf-8-sig", "NFC"), ("utf-16", "NFC"), ("cp1252", "NFC"), ("utf-8", "NFD")]
)
def test_files_saved_on_other_systems_are_the_same_recipe(own, encoding, form):
    edit(own / "vocab/theme.yaml", "", "- {name: Café life, description: It\u2019s a “café”.}\n")
    clean = Fingerprints.of(load_recipe(own / "pipelines/efficient.yaml"))
    for path in [*own.rglob("*.yaml"), *own.rglob("*.jinja")]:
        path.write_bytes(unicodedata.normalize(form, path.read_text()).replace("\n", "\r\n").encode(encoding))
    assert Fingerprints.of(load_recipe(own / "pipelines/efficient.yaml")) == clean


@pytest.mark.slow
def test_own_options_work_and_the_run_outlives_their_files(cli, server, own, directory, monkeypatch):
    options = "- {name: The Long Winter, description: Cold.}\n- {name: Luck, description: Chance.}\n"
    (own / "vocab/theme.yaml").write_text(options)
    assert cli("init", own).out.startswith("Copied 0 files")
    monkeypatch.chdir(own)
    run_on(server, directory, pipeline="paper").anchors(3)
    (own / "vocab/theme.yaml").unlink()
    storygen.Run(directory).run(3)
    themes = {config["theme"] for row in rows(directory) for config in row["configs"].values()}
    assert themes == {"long_winter", "luck"}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (["--seed", 1], "seed"),
        (["--writer-model", "other"], "writer.model"),
        (["--set", "writer.sampling.temperature=0.5"], "writer.sampling.temperature (was 1.0, now 0.5)"),
        (["--pipeline", "efficient"], "sampler.hints.name"),
        ("prompts/story.jinja", "writer.prompts.story"),
        ("vocab/outcome.yaml", "vocab.outcome"),
    ],
)
def test_a_changed_recipe_is_refused_and_nothing_is_lost(cli, server, directory, change, named):
    # https://github.com/NVIDIA-NeMo/DataDesigner/issues/525
    run_on(server, directory).run(1)
    if isinstance(change, str):
        edit(directory / "recipe" / change, "", "- {name: New, description: New.}\n")
    stored = contents(directory)
    result = cli("run", "--n", 2, "--dir", directory, *([] if isinstance(change, str) else change))
    assert result.code == 1
    assert named in result.err
    assert contents(directory) == stored


@pytest.mark.parametrize("command", ["status", "preview", "expand", "judge", "anchors --n 1", "run --n 1"])
def test_a_folder_that_is_not_a_run_is_left_alone(cli, server, tmp_path, command):
    (tmp_path / "thesis.tex").write_text("mine")
    for target in (tmp_path, tmp_path / "thesis.tex"):
        result = cli(*command.split(), "--dir", target, *server.flags)
        assert result.code == 1
        assert "not a run" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.slow
def test_a_damaged_header_can_be_mended_as_the_message_says(cli, server, directory):
    run_on(server, directory).run(1)
    header = json.loads((directory / "run.json").read_text())
    (directory / "run.json").write_text(json.dumps(header | {"format": 99}))
    assert "Upgrade storygen" in cli("status", "--dir", directory).err
    (directory / "run.json").write_text("{")
    assert "delete that file" in cli("status", "--dir", directory).err
    (directory / "run.json").unlink()
    assert cli("run", "--dir", directory, "--pipeline", directory / "recipe/pipeline.yaml").code == 0
    assert (len(rows(directory)), len(server.calls)) == (1, 13)


def test_pasted_yaml_reads_as_typed():
    assert parse_yaml("```yaml\nname:\u00a0mine\nseed: 1\n```\n", "pasted") == {"name": "mine", "seed": 1}
