"""Answering batch files, and a loopback stand-in for OpenAI's Batch API."""

import json
import random
import threading
import time
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from fake_server import Call, completion


def lines_of(*paths):
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def save(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def result(request, respond=None):
    """`respond(call)` may give content, a `completion`, (status, message), or None for the usual answer."""
    call = Call(0, request["body"], {})
    answer = respond(call) if respond else None
    status, body = 200, completion(answer) if isinstance(answer, str) else answer or call.usual()
    if isinstance(answer, tuple):
        status, body = answer[0], {"error": {"message": answer[1]}}
    return {"custom_id": request["custom_id"], "response": {"status_code": status, "body": body}, "error": None}


def expired(request):
    return {"custom_id": request["custom_id"], "response": None, "error": {"code": "batch_expired", "message": "Late."}}


def answered(files, respond=None):
    results = [result(request, respond) for request in lines_of(*files)]
    random.Random(0).shuffle(results)
    return results


class FakeBatchApi(ThreadingHTTPServer):
    """`hook(route)` runs once a call has taken effect, and may give a status to reply with in place of the answer.

    `finish(batch, requests)` may change the batch, and gives its results.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.files, self.batches, self.submitted = {}, [], []
        self.hook = lambda route: None
        self.finish = lambda batch, requests: [result(request) for request in reversed(requests)]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Killed clients leave broken pipes."""

    def store(self, content):
        self.files[name := f"file-{len(self.files)}"] = content
        return name

    def create(self, order):
        assert (order["endpoint"], order["completion_window"]) == ("/v1/chat/completions", "24h")
        requests = [json.loads(line) for line in self.files[order["input_file_id"]].splitlines()]
        assert len({request["body"]["model"] for request in requests}) == 1
        batch = order | {"id": f"batch_{len(self.batches)}", "status": "completed", "created_at": int(time.time())}
        results = self.finish(batch, requests)
        self.submitted += [request["custom_id"] for request in requests]
        for kind, good in (("output", True), ("error", False)):
            own = [line for line in results if ((line["response"] or {}).get("status_code") == 200) == good]
            batch[f"{kind}_file_id"] = self.store("\n".join(map(json.dumps, own)).encode()) if own else None
        self.batches.append(batch)
        return {"id": batch["id"], "status": "validating"}

    def page(self, after):
        names = [batch["id"] for batch in reversed(self.batches)]
        rest = self.batches[::-1][names.index(after) + 1 if after else 0 :]
        return {"data": rest[:1], "has_more": len(rest) > 1}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/files":
            form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body)
            parts = {p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in form.walk()}
            assert parts["purpose"] == b"batch"
            self._reply("upload", {"id": self.server.store(parts["file"])})
        else:
            self._reply("create", self.server.create(json.loads(body)))

    def do_GET(self):
        address = urlsplit(self.path)
        _, _, kind, *rest = address.path.split("/")
        if kind == "files":
            self._reply("download", self.server.files[rest[0]])
        elif rest:
            self._reply("look", self.server.batches[int(rest[0].partition("_")[2])])
        else:
            self._reply("list", self.server.page(parse_qs(address.query).get("after", [None])[0]))

    def _reply(self, route, answer):
        if status := self.server.hook(route):
            answer = {"error": {"message": "Something went wrong"}}
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status or 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
