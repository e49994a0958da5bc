"""Asks a vLLM installation what can be known without loading a model.

This file is run as a script by vLLM's own Python, and imports nothing from storygen. It reads the arguments of each
`vllm serve` line as JSON, and its last line of output is JSON too.
"""

import io
import json
import sys
from contextlib import redirect_stderr
from importlib.util import find_spec
from typing import Any


def refusal(arguments: list[str]) -> str | None:
    """What vLLM's parser says against the arguments. None also where this release keeps its parser elsewhere."""
    try:
        from vllm.entrypoints.common.cli_args import make_arg_parser, validate_parsed_serve_args
        from vllm.utils.argparse_utils import FlexibleArgumentParser

        parser = make_arg_parser(FlexibleArgumentParser())
    except Exception:
        return None
    try:
        with redirect_stderr(io.StringIO()) as said:
            validate_parsed_serve_args(parser.parse_args(arguments))
    except SystemExit:
        return said.getvalue().rpartition("error: ")[2].strip()
    except (TypeError, ValueError, KeyError) as error:
        return str(error)
    return None


def facts(lines: list[list[str]]) -> dict[str, Any] | None:
    if find_spec("vllm") is None:
        return None
    import torch

    gpus = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    memory = [torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus]
    return {"cuda": torch.version.cuda, "memory": memory, "refusals": [refusal(line) for line in lines]}


if __name__ == "__main__":
    print("\n" + json.dumps(facts(json.load(sys.stdin))))
