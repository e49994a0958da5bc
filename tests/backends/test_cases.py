"""Replays the servers that cases/ describes, each after a public report, through the command line."""

import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import web
from fake_server import JUDGE, WRITER, FakeServer, completion, failure
from helpers import records, rows

from storygen import Run
from storygen.recipe.roles import ROLES

CASES = {
    path.stem.partition("_")[0]: json.loads(path.read_text()) for path in Path(__file__).with_name("cases").iterdir()
}
# Where every reply has the fault, the run stops and names it.
STOPS = {
    "05": "truncated",
    "06a": "wrong_language",
    "06b": "repetition",
    "07a": "marker",
    "08a": "refused",
    "21b": "/new",
}
REJECTS_ONE = {"16": "anchor: refused", "18a": "anchor: timeout"}


def responder(case):
    chosen = []

    async def trickle(call):
        response = web.StreamResponse()
        await response.prepare(call.request)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.05)

    def respond(call):
        if "redirect" in case:
            return web.Response(status=case["redirect"], headers={"Location": "/new/chat/completions"})
        if case.get("refuse_field") in call.body:
            return failure(400, f"Unknown parameter: '{case['refuse_field']}'.")
        change = case.get("judge" if call.judging else "writer", {})
        if change and call.body["max_tokens"] > 16:
            chosen.append(call.prompt)
        if call.prompt not in chosen or not {"one": call.prompt == chosen[0], "negatives": call.editing}.get(
            change.get("when"), True
        ):
            return None
        if "trickle" in change:
            return trickle(call)
        if "status" in change:
            return web.json_response(change["body"], status=change["status"])
        if "each_score" in change:
            names = map(str.title, call.score_names) if change.get("title_keys") else call.score_names
            return json.dumps(dict.fromkeys(names, change["each_score"]))
        content = json.dumps(change.get("content", "{story}"))
        content = json.loads(content.replace("{story}", call.story()).replace("{half}", call.story()[:200].strip()))
        reply = completion(call.scores() if call.judging else content, change.get("finish_reason", "stop"))
        if "usage" in change:
            reply["usage"] = change["usage"] and {"prompt_tokens": 100, "completion_tokens": call.body["max_tokens"]}
        return reply

    return respond


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in ("18a", "08a"))) for name in sorted(CASES)]
)
def test_case(cli, directory, monkeypatch, name):
    case = CASES[name]
    with FakeServer(responder(case), owner="other") as server, FakeServer(lambda call: failure(502)) as proxy:
        if "models" in case:
            server.listing = lambda: web.json_response(case["models"])
        if "proxy" in case:
            monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
            monkeypatch.delenv("NO_PROXY", raising=False), monkeypatch.delenv("no_proxy", raising=False)
        flags = [flag.replace("timeout=2", "timeout=0.5") for flag in case.get("args", []) if "command" not in case]
        n = 2 if name in REJECTS_ONE else 1
        result = cli("run", "--n", n, "--dir", directory, *server.flags, *flags, "--set", "retries.attempts=2")
    if name in STOPS:
        assert rows(directory) == []
        assert STOPS[name] in result.err + result.out
        return
    assert result.code == 0, result.err
    assert Run(directory).status().rejections == ({REJECTS_ONE[name]: 1} if name in REJECTS_ONE else {})
    [row] = rows(directory)
    written = {call.story() for call in server.calls if call.body["model"] == WRITER}
    opening = case["writer"]["content"].removesuffix("{story}") if name == "08b" else ""
    assert {row[role] for role in ROLES} <= {opening + story for story in written}
    assert all(record["completion_tokens"] > 0 for record in records(directory) if "error" not in record)
    assert sum(call.body["model"] == JUDGE and call.body["max_tokens"] > 16 for call in server.calls) == 8
