"""A mock of a GPU server: a fixed number of slots, lognormal latency, made-up stories and random verdicts.

Token counts are characters / 4, and include no reasoning.
"""

import argparse
import asyncio
import json
import random
import time
from array import array

from aiohttp import web

MODELS = ("openai/gpt-oss-120b", "Qwen/Qwen3-30B-A3B-Thinking-2507-FP8")
# Chance that the judge fails the outcome of a story that is written to a --hard option.
HARD_FAILURE = 0.6


class Mock:
    def __init__(self, settings: argparse.Namespace) -> None:
        self.settings = settings
        self.random = random.Random(0)
        self.words = ["".join(self.random.choices("etaoinshrdlu", k=self.random.randint(2, 8))) for _ in range(5000)]
        self.slots = asyncio.Semaphore(settings.slots)
        self.starts, self.ends = array("d"), array("d")

    async def chat(self, request: web.Request) -> web.Response:
        body = await request.json()
        async with self.slots:
            started = time.time()
            if self.settings.median:
                await asyncio.sleep(self.settings.median * self.random.lognormvariate(0, self.settings.sigma))
            self.starts.append(started)
            self.ends.append(time.time())
        prompt = body["messages"][-1]["content"]
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        content = self.scores(prompt, list(schema["properties"])) if schema else self.story(prompt)
        message = {"role": "assistant", "content": content, "reasoning": "Thinking."}
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(content) // 4}
        usage["total_tokens"] = sum(usage.values())
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})

    def story(self, prompt: str) -> str:
        length = 250 if "about 250 words" in prompt else 400 if "about 400 words" in prompt else 125
        return " ".join(self.random.choices(self.words, k=length)) + "."

    def scores(self, prompt: str, names: list[str]) -> str:
        scores = dict.fromkeys(names, 5)
        # Four scores are one judgement, so a request for eight has two chances to fail.
        for first in names[::4]:
            if self.random.random() < self.settings.fail:
                scores[first] = 2
        asked = (f"{label}: {hard}" for hard in self.settings.hard for label in ("Outcome", "stay", "To"))
        if "outcome" in scores and any(line in prompt for line in asked) and self.random.random() < HARD_FAILURE:
            scores["outcome"] = 2
        return json.dumps(scores)

    async def models(self, _: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": name, "owned_by": "vllm"} for name in MODELS]})

    async def stats(self, _: web.Request) -> web.Response:
        """Slot use is taken from the moment when 10% of the requests are done until 70% are."""
        count = len(self.ends)
        found = {"requests": count, "first_request": min(self.starts, default=None), "slot_use": None}
        if count >= 10:
            low, high = self.ends[count // 10], self.ends[count * 7 // 10]
            spans = zip(self.starts, self.ends, strict=True)
            busy = sum(max(0.0, min(end, high) - max(start, low)) for start, end in spans)
            found["slot_use"] = busy / (high - low) / self.settings.slots
        return web.json_response(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--slots", type=int, default=256)
    parser.add_argument("--median", type=float, default=1.0, help="seconds")
    parser.add_argument("--sigma", type=float, default=0.8)
    parser.add_argument("--fail", type=float, default=0.0, help="chance that a judgement fails")
    parser.add_argument("--hard", action="append", default=[], help="the description of an outcome that often fails")
    settings = parser.parse_args()
    mock, app = Mock(settings), web.Application()
    app.router.add_post("/v1/chat/completions", mock.chat)
    app.router.add_get("/v1/models", mock.models)
    app.router.add_get("/stats", mock.stats)
    web.run_app(app, host="127.0.0.1", port=settings.port, backlog=4096, access_log=None, print=None)


if __name__ == "__main__":
    main()
