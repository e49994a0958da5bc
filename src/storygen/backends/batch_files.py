"""OpenAI's batch files, which `vllm run-batch` reads and writes too: a line for each request, and for each result."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from storygen.errors import StorygenError
from storygen.inputs.compression import check_packed, format_suffix
from storygen.inputs.text import TextFile

ENDPOINT = "/v1/chat/completions"
# OpenAI's limits for one file, its 200 MB with a margin.
MAX_REQUESTS, MAX_BYTES = 50_000, 190_000_000

# Error codes, in a line without a response, that blame the request itself.
_OWN_FAULT = re.compile("content_|moderation|context_length|invalid_|bad_?request", re.I)


Paths = str | Path | Sequence[str | Path]


class Result(NamedTuple):
    id: str
    status: int
    body: Any


@dataclass
class Tally:
    """What became of the lines of some result files."""

    answers: int = 0
    # By reason. Each has cost its request an attempt.
    unusable: Counter[str] = field(default_factory=Counter)
    # The server's own failures, such as an expired batch, which cost no attempt.
    failed: int = 0
    known: int = 0
    foreign: int = 0
    requests: int = 0
    # `file, line N`
    damaged: list[str] = field(default_factory=list)
    last_failure: str = ""
    # Whether the unusable replies were put down to the model, and cost no attempt after all.
    pardoned: bool = False

    @property
    def matched(self) -> int:
        return self.answers + self.unusable.total() + self.failed + self.known

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.unusable.most_common())
        counts = {
            f"unusable replies ({reasons})": self.unusable.total(),
            "failures of the server, which will be asked again": self.failed,
            "results that were in already": self.known,
            "results that answer nothing asked here": self.foreign,
            "lines that are requests, not results": self.requests,
            f"lines that are no batch result, such as {''.join(self.damaged[:1])}": len(self.damaged),
        }
        return "; ".join([f"{self.answers:,} new answers", *(f"{n:,} {what}" for what, n in counts.items() if n)])


def request_line(custom_id: str, body: dict[str, Any]) -> bytes:
    return json.dumps({"custom_id": custom_id, "method": "POST", "url": ENDPOINT, "body": body}).encode() + b"\n"


@dataclass
class _Part:
    stem: str
    file: Any
    requests: int = 0
    checksum: int = 0


def write_requests(folder: Path, lines: Iterable[tuple[str, bytes]], label: str, most: int) -> dict[Path, int]:
    """Write each side's lines to files of its own, in place of the last export's. Gives each file's size in requests.

    A name ends in a checksum, so that results which are named after it never overwrite another round's.
    """
    if folder.exists() and not folder.is_dir():
        raise StorygenError(f"{folder}: is a file. Batch files need a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    stem = rf"(writer|judge){label}-\d{{3,}}"
    parts: dict[str, list[_Part]] = {}
    with ExitStack() as files:
        for side, line in lines:
            own = parts.setdefault(side, [])
            if not own or own[-1].requests >= most or own[-1].file.tell() + len(line) > MAX_BYTES:
                if own:
                    own[-1].file.close()
                name = f"{side}{label}-{len(own) + 1:03d}"
                own.append(_Part(name, files.enter_context((folder / f".{name}.tmp").open("wb"))))
            own[-1].file.write(line)
            own[-1].requests += 1
            own[-1].checksum = zlib.crc32(line, own[-1].checksum)
    for path in folder.iterdir():
        if re.fullmatch(stem + r"-[0-9a-f]{8}\.jsonl", path.name) and _holds_requests(path):
            path.unlink()
    written = {}
    for part in (part for own in parts.values() for part in own):
        # A file that is left under this name holds results.
        while (path := folder / f"{part.stem}-{part.checksum % 2**32:08x}.jsonl").exists():
            part.checksum += 1
        written[Path(part.file.name).replace(path)] = part.requests
    for path in folder.iterdir():
        if re.fullmatch(rf"\.{stem}\.tmp", path.name):
            path.unlink()
    return written


def _holds_requests(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError), path.open("rb") as file:
        return all(json.loads(line).keys() == {"custom_id", "method", "url", "body"} for line in file)
    return False


def result_files(paths: Paths) -> list[Path]:
    """The files, and the .jsonl files of the folders."""
    files: list[Path] = []
    for path in (Path(path).expanduser() for path in ([paths] if isinstance(paths, str | Path) else paths)):
        if not path.exists():
            raise StorygenError(f"{path}: does not exist. Give the files of batch results, or their folder.")
        if not path.is_dir():
            files.append(path)
        elif inside := [one for one in path.glob("[!.]*") if one.is_file() and format_suffix(one) == ".jsonl"]:
            files += sorted(inside)
        else:
            raise StorygenError(f"{path}: holds no .jsonl file. Give the files of batch results.")
    return files


def read_results(files: Iterable[Path], tally: Tally) -> Iterator[Result]:
    """A line that holds no result is counted and passed over: its request is simply asked again."""
    for path in files:
        check_packed(path)
        for number, line in enumerate(TextFile(path) if path.stat().st_size else (), 1):
            try:
                row = json.loads(line)
                if "response" in row or "error" in row:
                    yield _result(row)
                else:
                    tally.requests += bool(row["body"])
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                tally.damaged += [f"{path}, line {number}"] if line.strip() else []


def _result(row: dict[str, Any]) -> Result:
    response, error = row.get("response") or {}, row.get("error")
    body = response.get("body")
    if isinstance(body, str):
        with suppress(ValueError):
            body = json.loads(body)
    if not body:
        # vLLM nests its error once more.
        body = error if isinstance(error, dict) and "error" in error else {"error": error or "no response"}
    code = str(error.get("code")) if isinstance(error, dict) else ""
    usual = 400 if _OWN_FAULT.search(code) else 500 if error else 200
    return Result(row["custom_id"].strip(), int(response.get("status_code") or usual), body)
