import json
import re
import shlex

import pytest
from given_stories import story
from helpers import ROOT
from tiny_models import quick, save_bert


@pytest.mark.slow
def test_the_tutorials_commands_run_as_printed(cli, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stories").mkdir()
    for number in range(16):
        (tmp_path / f"stories/tale-{number}.txt").write_text(story(number))

    def rank(call):
        numbers = [int(number) for number in re.findall(r'<story number="(\d+)">', call.prompt)]
        nearest = {n: [other for other in numbers if other != n][:3] for n in numbers}
        return json.dumps({"gists": dict.fromkeys(numbers, "A tale."), "nearest": nearest}) if numbers else None

    server.respond = rank
    # The only change: a tiny backbone in place of the download.
    tiny = quick(save_bert(tmp_path / "bert", positions=512), steps=2, trained_layers=1)
    smaller = [word for key, value in tiny.items() for word in ("--set", f"{key}={json.dumps(value)}")]
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S))
    results = []
    for line in blocks.replace("\\\n", "").replace("$URL", server.url).replace("$MODEL", server.models[0]).splitlines():
        program, command, *arguments = shlex.split(line)
        results.append(cli(command, *arguments, *(smaller if command == "train" else ())))
        assert (program, results[-1].code) == ("storygen", 0), f"{line}\n{results[-1].err}"
    assert json.loads(cli("status", "--json", "--dir", "retold").out)["accepted"] == 16
    assert all("Tale" in result.out for result in results[-2:])
