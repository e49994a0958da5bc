"""The one error that users see."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

_EXTRAS = {
    "local": ("torch", "transformers", "onnx", "onnxruntime"),
    "train": ("torch", "sentence_transformers", "accelerate", "datasets", "matplotlib", "peft", "tensorboard"),
    "ray": ("ray",),
}

_REMEDIES = {
    (errno.EMFILE, errno.ENFILE): "Raise the limit with `ulimit -n`, or lower --concurrency.",
    (errno.ENOSPC, errno.EDQUOT, errno.EFBIG): "Free some disk space, also for temporary files (TMPDIR).",
    (errno.EACCES, errno.EPERM, errno.EROFS): "Mend the permissions, or name a place that you may use.",
    (errno.ENOMEM,): "Free some memory.",
}


class StorygenError(Exception):
    """A problem that the user can mend. The message gives its cause and its remedy."""


def explain(error: OSError) -> str:
    """The system's reason, and the remedy for that reason."""
    remedy = next((text for codes, text in _REMEDIES.items() if error.errno in codes), "Check the path.")
    return f"{str(error.strerror or error).rstrip('.')}. {remedy}"


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among the known ones."""
    names = list(known)
    close = get_close_matches(wrong, names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."


def require_extra(extra: str) -> None:
    """Stop with the install command unless the modules of an optional extra are present."""
    missing = [module for module in _EXTRAS[extra] if find_spec(module) is None]
    if missing:
        raise StorygenError(
            f"This needs {', '.join(missing)}, from storygen's '{extra}' extra. "
            f"In a clone of storygen, run: pip install '.[{extra}]'"
        )
