"""What can be checked of the servers that `--serve` will start, before any of them loads a model."""

import json
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from storygen.backends import vllm_check
from storygen.backends.commands import runnable_command, server_environment
from storygen.backends.gpus import driver_fault, unseen_gpu
from storygen.errors import StorygenError
from storygen.recipe.recipe import Recipe

log = logging.getLogger("storygen")

GIB = 2**30
_URL = "http://127.0.0.1:8000/v1"
_SKIP = "To start it regardless, add --set serving.check=false"


def check_servers(recipe: Recipe, sides: Sequence[str]) -> None:
    """Raises one error for all the sides, so that a judge's fault does not wait for the writer's pass."""
    commands, faults = {}, []
    for side in sides:
        try:
            commands[side] = runnable_command(side, recipe.model(side), _URL)
        except StorygenError as error:
            faults.append(str(error))
    if not faults and recipe.pipeline.serving.check:
        faults = [fault for side, command in commands.items() for fault in _command_faults(recipe, side, command)]
        vllm = {side: command for side, command in commands.items() if Path(command[0]).name == "vllm"}
        faults = faults or _vllm_faults(recipe, {side: line for side, line in vllm.items() if line[1:2] == ["serve"]})
        faults += [_SKIP] * bool(faults)
    if faults:
        raise StorygenError("\n".join(faults))


def space_fault(folder: Path, needed: float, what: str) -> str | None:
    """`folder` need not exist yet."""
    free = shutil.disk_usage(next(place for place in (folder, *folder.absolute().parents) if place.exists())).free
    if needed <= free:
        return None
    return f"{what} need {needed / GIB:.1f} GiB, and the disk of {folder} has {free / GIB:.1f} GiB free."


def _command_faults(recipe: Recipe, side: str, command: list[str]) -> list[str]:
    faults = []
    if "{port}" not in recipe.model(side).serve:
        faults.append(f"{side}.serve: has no {{port}}, so storygen could never reach the server. Add it.")
    script = next(iter(command[1:2]), "")
    if script.endswith((".py", ".sh")) and not Path(script).exists():
        faults.append(f"{side}.serve: there is no file {script}. Mend the path.")
    return faults


def _vllm_faults(recipe: Recipe, commands: dict[str, list[str]]) -> list[str]:
    faults, downloads = [], {}
    for program in dict.fromkeys(command[0] for command in commands.values()):
        lines = {side: command[2:] for side, command in commands.items() if command[0] == program}
        facts = _ask_vllm(program, list(lines.values()))
        # Without its Python to ask, it is taken for the build that pip installs.
        gpu_fault = driver_fault("13") if facts is None else None if facts["memory"] else unseen_gpu(facts["cuda"])
        if facts and facts["cuda"] and not facts["memory"] and not gpu_fault:
            gpu_fault = "vLLM needs a GPU, and torch finds none. With no GPU, use --pipeline local or a provider."
        if gpu_fault:
            return [gpu_fault]
        for (side, line), refused in zip(lines.items(), facts["refusals"] if facts else (), strict=False):
            if refused:
                faults.append(f"{side}.serve: vLLM refuses it ({refused[:300]}). Mend the setting.")
            elif facts and "{model}" in recipe.model(side).serve and "--download-dir" not in " ".join(line):
                try:
                    size, downloads[recipe.model(side).model] = _weights(side, recipe.model(side).model)
                    _check_memory(side, line, size, facts["memory"][: recipe.pipeline.serving.gpus_per_server])
                except StorygenError as error:
                    faults.append(str(error))
    if any(downloads.values()):
        from huggingface_hub import constants

        what = f"The weights of {' and '.join(name for name in downloads if downloads[name])}"
        if fault := space_fault(Path(constants.HF_HUB_CACHE), sum(downloads.values()), what):
            faults.append(f"{fault} Set HF_HOME to a folder on a larger disk.")
    return faults


def _ask_vllm(program: str, lines: list[list[str]]) -> dict[str, Any] | None:
    """None where the program is no Python script with vLLM at hand, such as a wrapper for a container."""
    try:
        with Path(program).open("rb") as file:
            python = re.search(rb"(?:^#! ?|^'''exec' [\"']?|env )([^\s\"']*python[\d.]*)\b", file.read(500), re.M)
        if python is None:
            return None
        log.info("Checking vLLM, the GPUs and the disk.")
        done = subprocess.run(
            [os.fsdecode(python[1]), "-c", Path(vllm_check.__file__).read_text(encoding="utf-8")],
            input=json.dumps(lines),
            env=server_environment(program),
            capture_output=True,
            text=True,
            timeout=600,
            check=True,
        )
        found: dict[str, Any] | None = json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError):
        return None
    return found


def _weights(side: str, model: str) -> tuple[int, int]:
    """The bytes of a model's weights, and how many of them are still to be downloaded. Both are 0 if unknown."""
    import httpx2
    from huggingface_hub import HfApi, constants, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    if Path(model).exists():
        return sum(path.stat().st_size for path in Path(model).glob("*.safetensors")), 0
    try:
        if constants.HF_HUB_OFFLINE:
            if not try_to_load_from_cache(model, "config.json"):
                raise StorygenError(
                    f"{side}.model: '{model}' is not downloaded, and HF_HUB_OFFLINE is set. "
                    f"Where there is a network, run: hf download {model} && vllm download-kernels"
                )
            return 0, 0
        files = HfApi().model_info(model, files_metadata=True, timeout=20).siblings or []
    except (RepositoryNotFoundError, HFValidationError):
        raise StorygenError(
            f"{side}.model: '{model}' is no folder, and no model on the Hub that you may read. "
            "Check the name; a private model needs HF_TOKEN."
        ) from None
    except (OSError, httpx2.HTTPError):
        log.warning(f"The Hub cannot be reached, so '{model}' and vLLM's kernels must be downloaded already.")
        return 0, 0
    # Subfolders hold copies in other formats.
    sizes = {file.rfilename: file.size or 0 for file in files if re.fullmatch(r"[^/]+\.safetensors", file.rfilename)}
    sizes = {name: size for name, size in sizes.items() if not name.startswith("consolidated")} or sizes
    return sum(sizes.values()), sum(size for name, size in sizes.items() if not try_to_load_from_cache(model, name))


def _check_memory(side: str, line: list[str], size: int, memory: list[int]) -> None:
    if memory and size > sum(memory) and not re.search(r"offload|quantiz|-q\b|parallel|-[tp]p\b", " ".join(line)):
        raise StorygenError(
            f"{side}.model: its weights are {size / GIB:.0f} GiB, and its GPUs hold {sum(memory) / GIB:.0f} GiB. Name "
            f"a smaller model, or raise serving.gpus_per_server together with --tensor-parallel-size in {side}.serve."
        )
