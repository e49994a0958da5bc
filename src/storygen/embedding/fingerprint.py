"""A hash of a loaded model itself, so that kept vectors follow its weights and not its name, place or dates."""

import json
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from xxhash import xxh3_128

# Where a model came from, and what a tokenizer remembers of its last call.
_INCIDENTAL = ("_name_or_path", "transformers_version", "truncation", "padding")


def fingerprint(model: SentenceTransformer, options: Any) -> str:
    hashed = xxh3_128()
    described = [options, model.truncate_dim, str(model.max_seq_length), _tokenizer(model[0])]
    for module in model:
        config = getattr(getattr(module, "model", None), "config", None)
        own: Any = getattr(module, "get_config_dict", dict)()
        described += [type(module).__name__, own, _essential(config.to_dict()) if config else None]
    for name, tensor in model.state_dict().items():
        described.append((name, tensor.shape, tensor.dtype))
        hashed.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    hashed.update(json.dumps(described, default=str).encode())
    return hashed.hexdigest()


def _tokenizer(module: Any) -> Any:
    tokenizer: Any = getattr(module, "tokenizer", None)
    rules = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(rules, "to_str"):
        return _essential(json.loads(rules.to_str()))
    return sorted(tokenizer.get_vocab()) if hasattr(tokenizer, "get_vocab") else None


def _essential(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in _INCIDENTAL}
