"""A loopback stand-in for an OpenAI-compatible server, with faults on demand.

Its stories are strings of words drawn from a hash of the request, so equal requests get equal answers.
"""

import asyncio
import hashlib
import inspect
import json
import random
import threading

from aiohttp import web

WRITER = "openai/gpt-oss-120b"
JUDGE = "Qwen/Qwen3-30B-A3B-Thinking-2507-FP8"
WORDS = [
    start + end for start in ("b", "d", "f", "k", "l", "m", "n", "r", "s", "t") for end in ("ab", "en", "ix", "ol")
]


class Call:
    """One chat request. Pick one out by `number`, from 1: `len(server.calls)` skips values when requests overlap."""

    def __init__(self, number, body, headers):
        self.number, self.body, self.headers = number, body, headers
        self.prompt = body["messages"][-1]["content"]
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
        self.score_names = list(schema.get("properties", ()))
        self.judging = bool(self.score_names) or body["model"] == JUDGE
        self.editing = not self.judging and "<story>" in self.prompt
        self.fingerprint = hashlib.sha1(f"{self.prompt}{body.get('seed')}".encode()).hexdigest()

    def story(self):
        words = 250 if "about 250 words" in self.prompt else 400 if "about 400 words" in self.prompt else 125
        return " ".join([self.fingerprint[:12], *random.Random(self.fingerprint).choices(WORDS, k=words - 1)]) + "."

    def scores(self, **changes):
        return json.dumps(dict.fromkeys(self.score_names, 5) | changes)

    def usual(self):
        return completion(self.scores(), reasoning="Thinking.") if self.judging else completion(self.story())

    def chance(self):
        """A number from 0 to 1 that depends only on the prompt."""
        return random.Random(self.prompt).random()


def completion(content, finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 50}}


def failure(status, message="Something went wrong", headers=None):
    return web.json_response({"error": {"message": message, "code": status}}, status=status, headers=headers)


def failing_judge(probability):
    """A `respond` whose judge fails that share of the stories."""

    def respond(call):
        if call.score_names and call.chance() < probability:
            return completion(call.scores(**{call.score_names[1]: 2}), reasoning="Thinking.")
        return None

    return respond


class FakeServer:
    """`respond(call)` may give content as a string, a `completion`, a `failure`, or None for the usual answer."""

    # The path of the API, and what answers `/models` in place of the usual list.
    base, listing = "/v1", None

    def __init__(self, respond=None, *, models=(WRITER, JUDGE), delay=0.0, key=None, owner="vllm", port=0):
        self.respond, self.models, self.delay, self.key, self.owner, self.port = (
            respond,
            models,
            delay,
            key,
            owner,
            port,
        )
        self.calls = []
        self.healthy = True
        self.in_flight = self.most_in_flight = 0
        self._loop = asyncio.new_event_loop()
        self._runner = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{self.base}"

    @property
    def flags(self):
        return ["--writer-url", self.url, "--judge-url", self.url]

    def __enter__(self):
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.up()
        return self

    def __exit__(self, *_):
        self.down()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def up(self):
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def down(self):
        runner, self._runner = self._runner, None
        if runner:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), self._loop).result()

    async def _start(self):
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/health", self._health)
        app.router.add_get(f"{self.base}/models", self._models)
        app.router.add_post(f"{self.base}/chat/completions", self._chat)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, handler_cancellation=True, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def _health(self, _):
        return web.Response(status=200 if self.healthy else 503)

    @web.middleware
    async def _guard(self, request, handler):
        given = request.headers.get("Authorization")
        if self.key and given != f"Bearer {self.key}":
            return web.json_response({"error": f"Unauthorized: {given}"}, status=401)
        return await handler(request)

    async def _models(self, _):
        if self.listing:
            return self.listing()
        return web.json_response({"data": [{"id": name, "owned_by": self.owner} for name in self.models]})

    async def _chat(self, request):
        body = await request.json()
        if body["model"] not in self.models and self.owner == "vllm":
            return failure(404, f"The model `{body['model']}` does not exist.")
        call = Call(len(self.calls) + 1, body, request.headers)
        call.request = request
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
        finally:
            self.in_flight -= 1
        answer = self.respond(call) if self.respond else None
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, web.StreamResponse):
            return answer
        return web.json_response(completion(answer) if isinstance(answer, str) else answer or call.usual())
