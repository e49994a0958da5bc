"""The clients that storygen is compared with. Each writes a story and judges it, with storygen's request bodies.

Usage: peers.py bare|datatrove URL ROWS FOLDER, where FOLDER holds bodies.json.
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

CONCURRENCY = 256

client, url, rows, folder = sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])
writing, judging = json.loads((folder / "bodies.json").read_text())


def judge_body(story: str) -> dict[str, Any]:
    prompt = judging["messages"][0]["content"].replace("STORY", story)
    return judging | {"messages": [{"role": "user", "content": prompt}]}


async def bare() -> None:
    import aiohttp

    todo = iter(range(rows))
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=CONCURRENCY)) as http:

        async def ask(body: dict[str, Any]) -> str:
            async with http.post(f"{url}/chat/completions", json=body) as response:
                return (await response.json())["choices"][0]["message"]["content"]

        async def work() -> None:
            for row in todo:
                story = await ask(writing | {"seed": row})
                print(json.dumps({"story": story, "scores": json.loads(await ask(judge_body(story)))}), file=output)

        with (folder / "bare.jsonl").open("w") as output:
            await asyncio.gather(*(work() for _ in range(CONCURRENCY)))


def datatrove() -> None:
    """With its checkpoints on, which is how it resumes."""
    from datatrove.data import Document
    from datatrove.executor.local import LocalPipelineExecutor
    from datatrove.pipeline.inference.run_inference import InferenceConfig, InferenceRunner
    from datatrove.pipeline.writers import JsonlWriter

    async def rollout(document: Document, generate: Any) -> dict[str, Any]:
        story = (await generate(writing | {"seed": int(document.id)})).text
        return {"story": story, "scores": json.loads((await generate(judge_body(story))).text)}

    config = InferenceConfig(
        "endpoint", writing["model"], endpoint_url=url.removesuffix("/v1"), max_concurrent_generations=CONCURRENCY
    )
    writer = JsonlWriter(str(folder / "output"), output_filename="${rank}_${chunk_index}.jsonl")
    runner = InferenceRunner(rollout, config, writer, checkpoints_local_dir=str(folder / "checkpoints"))
    documents = [Document(text="-", id=str(row)) for row in range(rows)]
    LocalPipelineExecutor([documents, runner], logging_dir=str(folder / "logs")).run()


if client == "bare":
    asyncio.run(bare())
else:
    datatrove()
