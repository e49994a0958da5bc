"""A loopback Hugging Face Hub with the routes that the real client uses without Xet, and faults on demand."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "dummy-token-for-tests"
_REPO = r"(?P<repo>[\w.-]+/[\w.-]+?)"


@dataclass
class Repo:
    private: bool
    files: dict[str, bytes] = field(default_factory=lambda: {".gitattributes": b""})
    # The paths that each commit added or removed.
    commits: list[list[str]] = field(default_factory=list)

    @property
    def sha(self):
        return hashlib.sha1(repr(self.files).encode()).hexdigest()


def is_large(path):
    return path.endswith((".parquet", ".safetensors"))


def blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def stored_id(path, content):
    return hashlib.sha256(content).hexdigest() if is_large(path) else blob_id(content)


class FakeHub:
    """`faults` holds pairs of a route's name and what its next request meets: a status, `drop` or `drop_after`."""

    def __init__(self):
        self.repos, self.objects, self.faults, self.requests = {}, {}, [], []
        self.retry_after = "0"
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def count(self, route):
        return sum(name == route for name, _ in self.requests)

    def create(self, body):
        asked = json.loads(body)
        name = f"{asked['organization'] or 'me'}/{asked['name']}"
        status = 409 if name in self.repos else 200
        self.repos.setdefault(name, Repo(asked["visibility"] == "private"))
        return status, {"url": f"{self.url}/{'datasets/' * (asked['type'] == 'dataset')}{name}"}

    def validate(self, body):
        return 200, {}

    def info(self, body, repo):
        return 200, {"id": repo, "sha": self.repos[repo].sha, "private": self.repos[repo].private}

    def settings(self, body, repo):
        self.repos[repo].private = json.loads(body)["visibility"] == "private"
        return 200, {}

    def tree(self, body, repo):
        entries = []
        for path, content in self.repos[repo].files.items():
            lfs = {"size": len(content), "oid": stored_id(path, content), "pointerSize": 130}
            entry = {"type": "file", "path": path, "size": len(content), "oid": blob_id(content)}
            entries.append(entry | ({"lfs": lfs} if is_large(path) else {}))
        return 200, entries

    def preupload(self, body, repo):
        stored = self.repos[repo].files
        files = [
            {"path": path, "uploadMode": "lfs" if is_large(path) else "regular", "shouldIgnore": False}
            | ({"oid": stored_id(path, stored[path])} if path in stored else {})
            for path in (file["path"] for file in json.loads(body)["files"])
        ]
        return 200, {"files": files}

    def batch(self, body, repo):
        objects = json.loads(body)["objects"]
        for item in objects:
            if item["oid"] not in self.objects:
                item["actions"] = {"upload": {"href": f"{self.url}/objects/{item['oid']}"}}
        return 200, {"objects": objects}

    def store(self, body, oid):
        assert hashlib.sha256(body).hexdigest() == oid
        self.objects[oid] = body
        return 200, {}

    def commit(self, body, repo):
        files, changes = self.repos[repo].files, [json.loads(line) for line in body.splitlines()][1:]
        for kind, change in ((change["key"], change["value"]) for change in changes):
            if kind == "deletedFile":
                del files[change["path"]]
            else:
                content = self.objects[change["oid"]] if kind == "lfsFile" else base64.b64decode(change["content"])
                files[change["path"]] = content
        self.repos[repo].commits.append([change["value"]["path"] for change in changes])
        sha = self.repos[repo].sha
        return 200, {"commitUrl": f"{self.url}/{repo}/commit/{sha}", "commitOid": sha}

    def resolve(self, body, repo, path):
        content = self.repos[repo].files[path]
        return 200, content, {"X-Repo-Commit": self.repos[repo].sha, "ETag": stored_id(path, content)}


_ROUTES = {
    "create": "/api/repos/create",
    "validate": "/api/validate-yaml",
    "info": rf"/api/\w+/{_REPO}/revision/\w+",
    "settings": rf"/api/\w+/{_REPO}/settings",
    "tree": rf"/api/\w+/{_REPO}/tree/\w+",
    "preupload": rf"/api/\w+/{_REPO}/preupload/main",
    "commit": rf"/api/\w+/{_REPO}/commit/main",
    "batch": rf"/(?:datasets/)?{_REPO}\.git/info/lfs/objects/batch",
    "store": r"/objects/(?P<oid>\w+)",
    "resolve": rf"/(?:datasets/)?{_REPO}/resolve/\w+/(?P<path>.+)",
}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        matches = ((name, re.fullmatch(pattern, path)) for name, pattern in _ROUTES.items())
        route, parts = next(((name, match.groupdict()) for name, match in matches if match), (None, {}))
        hub.requests.append((route, body))
        fault = hub.faults.pop(0)[1] if hub.faults and hub.faults[0][0] == route else None
        if isinstance(fault, int):
            self._reply(fault, b"Not now", {"Retry-After": hub.retry_after})
        elif route != "store" and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            self._reply(401, {"error": "Invalid credentials"})
        elif route is None or ("repo" in parts and parts["repo"] not in hub.repos):
            self._reply(404, {"error": "Not found"}, {"X-Error-Code": "RepoNotFound"})
        elif fault != "drop":
            answer = getattr(hub, route)(body, **parts)
            if fault != "drop_after":
                self._reply(*answer)

    do_HEAD = do_POST = do_PUT = do_GET

    def _reply(self, status, content, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)
