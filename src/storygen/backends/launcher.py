"""Starting a model's server, and keeping it alive."""

import asyncio
import logging
import re
import socket
import sys
import time
from pathlib import Path

import aiohttp

from storygen.backends import tied_process
from storygen.backends.commands import runnable_command, server_environment
from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings, Serving

log = logging.getLogger("storygen")

# A busy server may be slow to say that it is well, but one that says 503 has lost its engine.
_PATIENCE_SECONDS = {None: 120, 503: 2}
# A server that has run this long is given its full number of restarts again.
_STEADY_SECONDS = 1800


class Server:
    def __init__(self, side: str, settings: ModelSettings, serving: Serving, gpus: str | None, logs: Path) -> None:
        port = _free_port()
        self.url = f"http://127.0.0.1:{port}/v1"
        self._side = side
        self._serving = serving
        self._command = runnable_command(side, settings, self.url)
        self._environment = server_environment(self._command[0]) | (
            {} if gpus is None else {"CUDA_VISIBLE_DEVICES": gpus}
        )
        self._log = logs / f"{side}-{time.strftime('%Y%m%dT%H%M%S')}-{port}.log"
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        """Returns once the server is healthy."""
        log.info(f"Starting the {self._side} at {self.url}. Its log is {self._log}")
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as output:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", tied_process.__file__, *self._command),
                stdin=asyncio.subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=self._environment,
                start_new_session=True,
            )
        deadline = time.monotonic() + self._serving.startup_seconds
        while await self._health() != 200:
            if self._process.returncode is not None:
                raise self._failed(f"ended with status {self._process.returncode} as it started")
            if time.monotonic() > deadline:
                raise self._failed(f"was not healthy within serving.startup_seconds={self._serving.startup_seconds:g}")
            await asyncio.sleep(0.25)

    async def supervise(self) -> None:
        """Restart the server whenever it dies. Ends only by raising."""
        restarts = 0
        while True:
            started = time.monotonic()
            await self._until_dead()
            restarts = 1 if time.monotonic() - started > _STEADY_SECONDS else restarts + 1
            if restarts > self._serving.restarts:
                raise self._failed(f"died more often than serving.restarts={self._serving.restarts} allows")
            log.warning(f"The {self._side}'s server has died, and is being restarted.")
            await self.stop()
            try:
                await self.start()
            except StorygenError:
                # Waiting requests can kill it before it is seen healthy. That is one more death.
                if self._process and self._process.returncode is None:
                    raise

    async def stop(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            await self._process.wait()

    async def _until_dead(self) -> None:
        well_at = time.monotonic()
        while self._process and self._process.returncode is None:
            status = await self._health()
            if status == 200:
                well_at = time.monotonic()
            elif time.monotonic() - well_at > _PATIENCE_SECONDS.get(status, _PATIENCE_SECONDS[None]):
                return
            await asyncio.sleep(1)

    async def _health(self) -> int | None:
        try:
            async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(10)) as client:
                async with client.get(self.url.removesuffix("/v1") + "/health") as response:
                    if response.status != 404:
                        return response.status
                # Ollama has no health route.
                async with client.get(f"{self.url}/models") as response:
                    return response.status
        except (aiohttp.ClientError, TimeoutError):
            return None

    def _failed(self, what: str) -> StorygenError:
        with self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - 4000))
            ending = "\n".join(f"  | {line}" for line in file.read().decode(errors="replace").splitlines()[-12:])
        offline = "vllm" in self._command[0] and re.search(r"(?i)kernel|cubin", ending) and "download" in ending.lower()
        hint = "On a node without a network, run `vllm download-kernels` beforehand.\n" if offline else ""
        return StorygenError(
            f"The {self._side}'s server {what}. The end of {self._log}:\n{ending}\n{hint}"
            f"Mend the {self._side}.serve setting, then run the same command again. Finished work is saved."
        )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
