"""Opening and saving sentence-transformers models, without running their code or unpickling anything."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Transformer
from sentence_transformers.sentence_transformer.modules import Pooling
from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS, load_file_path
from transformers.utils.logging import disable_progress_bar

from storygen.embedding.aspect_heads import MODEL_FORMAT, AspectHeads
from storygen.embedding.name_masking import NameMaskingTransformer
from storygen.errors import StorygenError
from storygen.files import share_like_its_folder

# How modules.json names the copies of our code in a model's folder.
_HEADS_TYPE = "aspect_heads.AspectHeads"
_MASKING_TYPE = "name_masking.NameMaskingTransformer"
_PICKLES = ("pytorch_model*.bin", "adapter_model.bin")
_WITHOUT_WEIGHTS = ("Pooling", "Normalize", "Dropout")


def locate(model: str | Path) -> str:
    """A folder's path, or the full name of a model on the Hugging Face Hub."""
    name, path = str(model), Path(model).expanduser()
    if name and path.is_dir():
        if not any((path / file).is_file() for file in ("modules.json", "config.json")):
            unfinished = (path / "training").is_dir()
            remedy = "Repeat its `storygen train` command to finish it." if unfinished else "Check the path."
            raise StorygenError(f"{name}: this folder holds no model. {remedy}")
        return str(path)
    if not name or path.exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise StorygenError(f"'{name}' is not a model's folder. Give a folder, or a name on the Hugging Face Hub.")
    return name if "/" in name or name.lower() in ORIGINAL_TRANSFORMER_MODELS else f"sentence-transformers/{name}"


def load_model(
    model: str | Path, device: str, dtype: torch.dtype = torch.float32, revision: str | None = None
) -> SentenceTransformer:
    source = locate(model)
    if not sys.stderr.isatty():
        disable_progress_bar()
    try:
        return _load(source, revision, device, {"dtype": dtype, "use_safetensors": True})
    except StorygenError:
        raise
    except Exception as error:  # a damaged or foreign folder can raise anything
        raise StorygenError(f"{model}: cannot be opened as a model. {_explain(source, error)}") from None


def heads_of(model: SentenceTransformer) -> AspectHeads | None:
    """The heads of a storygen model; other models have none."""
    return model[-1] if isinstance(model[-1], AspectHeads) else None


def save_model(model: SentenceTransformer, folder: Path) -> None:
    """Save a storygen model so that sentence-transformers alone can open it."""
    model.save(str(folder), create_model_card=False)
    for weights in folder.rglob("*.safetensors"):
        share_like_its_folder(weights)
    listing = folder / "modules.json"
    modules = json.loads(listing.read_text(encoding="utf-8"))
    modules[-1]["type"] = _HEADS_TYPE
    if isinstance(model[0], NameMaskingTransformer):
        modules[0]["type"] = _MASKING_TYPE
    listing.write_text(json.dumps(modules, indent=2) + "\n", encoding="utf-8")


def _load(source: str, revision: str | None, device: str, model_kwargs: dict[str, Any]) -> SentenceTransformer:
    listing = load_file_path(source, "modules.json", revision=revision)
    modules = json.loads(Path(listing).read_text(encoding="utf-8")) if listing else []
    _refuse_pickles(source, revision, modules)
    if not modules or modules[-1]["type"] != _HEADS_TYPE:
        return SentenceTransformer(source, device=device, revision=revision, model_kwargs=model_kwargs)
    # Our own models are put together from the installed classes, so the folder's copy of the code is never run.
    _, pooling, heads = (module["path"] for module in modules)
    version = AspectHeads.load_config(source, subfolder=heads, revision=revision)["format"]
    if version > MODEL_FORMAT:
        raise StorygenError(
            f"{source}: has model format {version}, and this storygen reads up to {MODEL_FORMAT}. Upgrade storygen."
        )
    kind = NameMaskingTransformer if modules[0]["type"] == _MASKING_TYPE else Transformer
    backbone = kind.load(source, revision=revision, model_kwargs=model_kwargs)
    pooler = Pooling.load(source, subfolder=pooling, revision=revision)
    loaded = SentenceTransformer(modules=[backbone, pooler], device=device)
    # Added afterwards, because the constructor would round the heads to the backbone's precision.
    return loaded.append(AspectHeads.load(source, subfolder=heads, revision=revision).to(device))


def _refuse_pickles(source: str, revision: str | None, modules: list[dict[str, Any]]) -> None:
    """`use_safetensors` guards only the backbone; the other modules fall back on pytorch_model.bin."""
    if Path(source).is_dir():
        folders = [file.parent for name in _PICKLES for file in Path(source).rglob(name)]
        pickled = [folder for folder in folders if not any(folder.glob("*.safetensors"))]
    else:
        pickled = [
            Path(source, module["path"])
            for module in modules[1:]
            if not module["type"].endswith(_WITHOUT_WEIGHTS)
            and not load_file_path(source, "model.safetensors", subfolder=module["path"], revision=revision)
            and load_file_path(source, "pytorch_model.bin", subfolder=module["path"], revision=revision)
        ]
    if pickled:
        raise StorygenError(
            f"{pickled[0]}: holds its weights only as a pickle, which storygen never loads. If you trust the model, "
            "convert it: SentenceTransformer(NAME).save(FOLDER) writes safetensors."
        )


def _explain(source: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "It needs to run code of its own, which storygen never does. Choose another model."
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
    if Path(source).is_dir():
        return f"{cause}. Copy or train it again."
    return (
        f"There is no such folder, and the Hugging Face Hub did not give '{source}' ({cause}). "
        "Check the name and the connection; a private model needs HF_TOKEN."
    )
