"""The output folder of a training job: what it was asked to do, its checkpoints, and its finished model."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from transformers.trainer import TRAINER_STATE_NAME

from storygen.errors import StorygenError
from storygen.files import write_text


class Workspace:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.records = out / "training"
        self.checkpoints = self.records / "checkpoints"
        self._job, self._result = self.records / "job.json", self.records / "result.json"
        self._lock = self.records / ".lock"

    def check(self) -> None:
        """Nothing that storygen did not write is ever replaced."""
        if self.out.exists() and not self.out.is_dir():
            raise StorygenError(f"--out {self.out}: is a file. Name a new or empty folder.")
        ours = self._job.exists() or self._lock.exists()
        if not ours and self.out.exists() and any(not path.name.startswith(".") for path in self.out.iterdir()):
            raise StorygenError(
                f"--out {self.out}: holds files that `storygen train` did not write. Name a new folder."
            )

    @contextmanager
    def taken_up(self, job: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Hold the folder for `job`: resume it if it is the one begun here, and refuse to mix it with another."""
        self.records.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._lock).acquire(timeout=0)
        except Timeout:
            raise StorygenError(f"--out {self.out}: another job is training here. Wait, or name another.") from None
        with lock:
            self._begin(job, overwrite)
            yield

    def _begin(self, job: dict[str, Any], overwrite: bool) -> None:
        changed = _first_difference(_read(self._job) or {}, job)
        worth_keeping = self._result.exists() or self.last_checkpoint()
        if changed and worth_keeping and not overwrite:
            raise StorygenError(
                f"--out {self.out}: holds a training job with another {changed}. "
                "Repeat its command to resume it, name another folder, or give --overwrite."
            )
        if overwrite or not worth_keeping:
            # A finished model stays in place until the new one is ready.
            self._result.unlink(missing_ok=True)
            for folder in (self.checkpoints, self.records / "tensorboard"):
                shutil.rmtree(folder, ignore_errors=True)
        for checkpoint in self.checkpoints.glob("checkpoint-*"):
            if not _is_whole(checkpoint):
                shutil.rmtree(checkpoint)
        write_text(self._job, json.dumps(job, indent=2) + "\n")

    def last_checkpoint(self) -> Path | None:
        whole = [folder for folder in self.checkpoints.glob("checkpoint-*") if _is_whole(folder)]
        return max(whole, key=lambda folder: int(folder.name.rpartition("-")[2]), default=None)

    def last_state(self) -> dict[str, Any]:
        """The trainer's state at the last checkpoint; empty if there is none."""
        checkpoint = self.last_checkpoint()
        return (checkpoint and _read(checkpoint / TRAINER_STATE_NAME)) or {}

    def result(self) -> dict[str, Any] | None:
        """None until the job is finished."""
        return _read(self._result)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield a folder whose files then replace the model's. Until they all have, the folder opens as no model."""
        staged = self.records / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        yield staged
        for old in [self.out / "modules.json", self.out / "config.json", *self.out.glob("model*.safetensors*")]:
            old.unlink(missing_ok=True)
        last = (staged / "modules.json", staged / "config.json")
        for file in sorted((path for path in staged.rglob("*") if path.is_file()), key=lambda path: path in last):
            target = self.out / file.relative_to(staged)
            target.parent.mkdir(exist_ok=True)
            file.replace(target)
        shutil.rmtree(staged)

    def finish(self, result: dict[str, Any]) -> None:
        write_text(self._result, json.dumps(result, indent=2) + "\n")
        shutil.rmtree(self.checkpoints, ignore_errors=True)


def _is_whole(checkpoint: Path) -> bool:
    """The trainer writes its state last."""
    return checkpoint.name.rpartition("-")[2].isdigit() and _read(checkpoint / TRAINER_STATE_NAME) is not None


def _read(path: Path) -> dict[str, Any] | None:
    try:
        found = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return found if isinstance(found, dict) else None


def _first_difference(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> str | None:
    for key in [*new, *old]:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            if found := _first_difference(before, after, f"{prefix}{key}."):
                return found
        elif before != after:
            return f"{prefix}{key} ({before}, now {after})" if prefix else key.replace("_", " ")
    return None
