import errno
import os
import shutil
import subprocess
import sys

import pytest
from helpers import run_on

from storygen import Run


@pytest.mark.slow
def test_preview_on_a_cp1252_terminal_and_a_closed_pipe(server, directory):
    server.respond = lambda call: None if call.judging else f"{call.story()} Łódź, 東京."
    run_on(server, directory).run(1)
    command = [sys.executable, "-m", "storygen", "preview", "--dir", directory]
    narrow = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (narrow.returncode, narrow.stderr, "?ód?" in narrow.stdout.decode("cp1252")) == (0, b"", True)
    reading, writing = os.pipe()
    os.close(reading)
    closed = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert closed.stderr == b""


@pytest.mark.parametrize(
    ("code", "remedy"),
    [(errno.EMFILE, "ulimit -n"), (errno.ENOSPC, "disk space"), (errno.EROFS, "permissions"), (errno.ENOENT, "path")],
)
def test_a_fault_of_the_system_gets_its_own_remedy(cli, monkeypatch, tmp_path, code, remedy):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(shutil, "copyfile", fail)
    monkeypatch.setattr(Run, "status", fail)
    for command in (["status"], ["init", tmp_path]):
        result = cli(*command)
        assert (result.code, os.strerror(code) in result.err, remedy in result.err) == (1, True, True)


def test_a_tilde_is_the_home_folder(cli, server, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    run_on(server, "~/run").run(1)
    for command in (
        "init ~/own",
        "preview --pipeline ~/own/pipelines/paper.yaml",
        "export ~/run --out ~/a.jsonl",
        "report ~/a.jsonl --out ~/a.html",
    ):
        assert cli(*command.split()).code == 0, command
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
