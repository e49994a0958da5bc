import socketserver
import threading
import time
from collections import Counter
from email.utils import formatdate

import pytest
from aiohttp import web
from fake_server import FakeServer, failure
from helpers import contents, rows, run_on, wait_until

from storygen import Run, StorygenError


def in_background(action):
    thread = threading.Thread(target=action)
    thread.start()
    return thread


@pytest.mark.slow
def test_an_outage_is_waited_out_and_counts_against_nothing(server, directory):
    def restart():
        wait_until(lambda: len(server.calls) > 30)
        server.down()
        time.sleep(1)
        server.up()

    server.delay = 0.02
    restarting = in_background(restart)
    status = run_on(server, directory, concurrency=4, settings={"retries.attempts": 1}).run(10)
    restarting.join()
    assert (status.accepted, status.unusable_replies) == (10, {})
    assert len(server.calls) <= 130 + 4 + 4


@pytest.mark.parametrize(
    "answer",
    [
        lambda: failure(500),
        lambda: failure(503),
        lambda: web.Response(text="<html>Bad gateway</html>"),
        lambda: {"x": 1},
    ],
)
@pytest.mark.slow
def test_a_long_outage_ends_the_job_with_the_work_pending(server, directory, answer):
    server.respond = lambda call: answer() if call.number > 20 else None
    run = run_on(server, directory, settings={"limits.outage_seconds": 0.5, "retries.attempts": 1})
    with pytest.raises(StorygenError, match=r"limits\.outage_seconds"):
        run.run(5)
    assert (run.status().pending, run.status().unusable_replies) == (5, {})
    server.respond = None
    assert sum(run.run(5).requests.values()) == 65


@pytest.mark.parametrize("header", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
@pytest.mark.slow
def test_retry_after_is_honoured(server, directory, header):
    times = []

    def respond(call):
        times.append(time.monotonic())
        return failure(429, headers={"Retry-After": header()}) if len(times) == 1 else None

    server.respond = respond
    assert run_on(server, directory).anchors(1).anchors == 1
    assert times[1] - times[0] >= 0.99


@pytest.mark.slow
def test_concurrency_bounds_a_server_that_holds_both_models(server, directory):
    server.delay = 0.02
    run_on(server, directory, concurrency=3).run(6)
    assert server.most_in_flight == 3


@pytest.mark.slow
def test_replicas_share_by_load_and_each_keeps_an_anchors_negatives(server, directory):
    server.delay = 0.01
    with FakeServer(delay=0.3) as slow:
        run = Run(directory, writer_url=[server.url, slow.url], concurrency=4, progress=False)
        run.anchors(60), run.expand()
    assert 0 < len(slow.calls) < len(server.calls)
    for replica in (server, slow):
        anchors = Counter(call.prompt.partition("<story>")[2][:40] for call in replica.calls if call.editing)
        assert set(anchors.values()) == {3}


@pytest.mark.slow
def test_a_lost_replicas_work_goes_to_the_other(server, directory, dead_url):
    server.delay = 0.01
    with FakeServer(delay=0.01) as dying:
        dies = in_background(lambda: (wait_until(lambda: len(dying.calls) > 10), dying.down()))
        urls = [dead_url, dying.url, server.url]
        status = Run(directory, writer_url=urls, judge_url=urls, concurrency=2).run(12)
        dies.join()
    assert (status.accepted, status.unusable_replies) == (12, {})


def test_fields_that_another_server_refuses_are_left_out(server, directory, caplog):
    server.owner = "other"
    refusal = {"detail": "Unexpected fields in the request: {'top_k', 'min_p'}"}
    server.respond = lambda call: web.json_response(refusal, status=422) if "top_k" in call.body else None
    status = run_on(server, directory).run(3)
    assert (status.accepted, status.unusable_replies) == (3, {})
    assert caplog.text.count("does not take min_p, top_k") == 1


def test_a_refusal_that_no_field_explains_is_shown(server, directory):
    server.respond = lambda call: failure(400, "The template needs a parser") if call.judging else None
    with pytest.raises(StorygenError, match="The template needs a parser"):
        run_on(server, directory).run(2)


def test_with_no_server_paper_says_how_to_start_one(cli, directory, dead_url):
    result = cli("anchors", "--n", 2, "--dir", directory, "--writer-url", dead_url)
    assert result.code == 1
    assert "vllm serve openai/gpt-oss-120b" in result.err
    assert "--pipeline local" in result.err
    assert not directory.exists()


def test_a_wrong_judge_is_found_before_any_story_is_written(cli, server, directory):
    result = cli("run", "--n", 2, "--dir", directory, "--judge-model", "qwen", *server.flags)
    assert result.code == 1
    assert all(part in result.err for part in ("judge.model", "It serves: openai/gpt-oss-120b", "--judge-model"))
    assert not server.calls


def test_a_key_is_sent_but_never_stored_or_printed(cli, server, directory, monkeypatch):
    server.key = "right-secret"
    monkeypatch.setenv("OPENAI_API_KEY", "wrong-secret")
    refused = cli("run", "--n", 1, "--dir", directory, *server.flags)
    assert refused.code == 1
    assert "OPENAI_API_KEY" in refused.err
    assert "secret" not in refused.err
    monkeypatch.setenv("OPENAI_API_KEY", "right-secret")
    server.respond = lambda call: failure(400, call.headers["Authorization"]) if call.number == 1 else None
    assert cli("run", "--n", 1, "--dir", directory, *server.flags).code == 0
    assert len(rows(directory)) == 1
    assert not any(b"right-secret" in content for content in contents(directory).values())


def test_a_port_that_does_not_speak_http_is_explained(cli, directory):
    class Greeting(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(b"SSH-2.0-Other\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Greeting) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{other.server_address[1]}/v1"
        refused = cli("anchors", "--n", 1, "--dir", directory, "--writer-url", url)
        other.shutdown()
    assert (refused.code, url in refused.err, "vllm serve" in refused.err) == (1, True, True)
