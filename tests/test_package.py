import ast
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig

import pytest
from helpers import ROOT, rows

import storygen

STAGES = [
    "inputs",
    "recipe",
    "backends",
    "generate",
    "dataset",
    "judging",
    "audit",
    "publish",
    "embedding",
    "training",
    "runs",
    "cli",
]
HEAVY = {"torch", "openai", "transformers", "pyarrow", "numpy", "ray"}


def test_help_imports_nothing_heavy():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "storygen", "--help"], capture_output=True, text=True
    )
    assert (shown.returncode, "anchors" in shown.stdout) == (0, True)
    assert not HEAVY & {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}


def folders_used_by(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path}: a relative import would escape this test"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {prefix + alias.name for alias in node.names}
    return {name.split(".")[1] for name in names if name.startswith("storygen.")} & set(STAGES)


def test_imports_run_one_way():
    package = ROOT / "src/storygen"
    assert {path.parent.name for path in package.glob("*/__init__.py")} == set(STAGES)
    for place, stage in enumerate(STAGES):
        for path in (package / stage).rglob("*.py"):
            assert folders_used_by(path) <= set(STAGES[: place + 1]), path
    for path in package.glob("[!_]*.py"):
        assert not folders_used_by(path), path


def test_every_public_name_is_there_and_documented():
    manual = (ROOT / "docs/python.md").read_text()
    for name in storygen.__all__:
        assert getattr(storygen, name).__doc__, name
        assert f"`{name}" in manual


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_away_from_the_checkout_it_runs_the_main_job(server, tmp_path, source):
    def call(*command, **options):
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout

    copy, site = tmp_path / "copy", tmp_path / "site"
    for folder in ("src", "vocab", "prompts", "pipelines", "data/sample"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, copy)
    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, copy)
        package = next(tmp_path.glob("*.whl"))
    else:
        for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm copy"):
            call("git", *command.split(), cwd=copy)
        package = f"git+{copy.as_uri()}"
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, package)
    shutil.rmtree(copy)

    # -S leaves out the editable install, whose dependencies are still used.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    program = (sys.executable, "-S", site / "bin/storygen")
    call(*program, "run", "--n", 2, *server.flags, cwd=tmp_path, env=environment)
    assert len(rows(tmp_path / "data/run")) == 2
    call(*program, "init", cwd=tmp_path, env=environment)
    assert (tmp_path / "pipelines/slurm/generate.sbatch").is_file()
    assert len(list(site.glob("storygen/bundled/data/sample/*.jsonl"))) == 2


def test_the_command_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/make_commands.py"))
    assert generator["page"]() == generator["PAGE"].read_text(), "run python docs/make_commands.py"
