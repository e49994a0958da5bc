"""A trained model's control: its backbone, untrained, reading the same masked text and centred on the same stories.

Masking and centring alone move a model's scores by points, so only a gain over the control is owed to training.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, ValidationError
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import load_file_path

from storygen.devices import default_device
from storygen.embedding.cache_files import Cache
from storygen.embedding.encoder import Encoder, uses_bf16
from storygen.embedding.kept_vectors import KeptVectors
from storygen.embedding.model_files import load_model, locate
from storygen.embedding.vectors import Vectors, unit
from storygen.errors import StorygenError
from storygen.files import write_text

CONTROL_FILE, CONTROL_FORMAT = "control_config.json", 1
# The way from a model to a backbone that is a folder. It is kept apart, as `push` leaves this folder out.
_WAY_FILE = "training/backbone_folder.txt"
_REMEDY = "Give --against its backbone's name, or train it again."


class _Record(BaseModel):
    format: int
    backbone: str
    revision: str | None
    centre: list[float] | None
    # The backbone was a folder, and `backbone` is only its name.
    local: bool = False


def record_control(
    folder: Path, backbone: str, stories: Sequence[str], revision: str | None = None, home: Path | None = None
) -> None:
    """Note in a saved model's folder how to make its control.

    `stories` are those it was centred on, if any, and `home` is where the folder's files will be moved to.
    """
    source = locate(backbone)
    record = _Record(format=CONTROL_FORMAT, backbone=source, revision=revision, centre=None)
    if Path(source).is_dir():
        place = Path(source).resolve()
        record.backbone, record.local = place.name, True
        write_text(folder / _WAY_FILE, os.path.relpath(place, (home or folder).resolve()) + "\n")
    if stories:
        device = str(default_device())
        dtype = torch.bfloat16 if uses_bf16("auto", device) else torch.float32
        encoder = Encoder(_untrained(folder, source, revision, device, dtype))
        record.centre = KeptVectors(encoder, stories, True).vectors().heads[:, 0].mean(axis=0).tolist()
    write_text(folder / CONTROL_FILE, json.dumps(record.model_dump()) + "\n")


class Control:
    """It has one vector for a story, with no heads, and is given stories just as `trained` is."""

    def __init__(self, trained: Encoder) -> None:
        if trained.source is None or not trained.head_names:
            raise StorygenError(f"--against untrained: {trained.name} is not a model's folder from `storygen train`.")
        record = _read_record(trained.source)
        self.name, self._centre = f"{record.backbone}, untrained", record.centre
        backbone = _find_folder(trained.source, record.backbone) if record.local else record.backbone
        model = _untrained(trained.source, backbone, record.revision, trained.device, trained.dtype or torch.float32)
        self.encoder = Encoder(model, **trained.reading)
        if self._centre is not None and len(self._centre) != model.get_embedding_dimension():
            raise StorygenError(f"{trained.name}: its {CONTROL_FILE} is another model's. {_REMEDY}")

    def vectors(self, stories: Sequence[str], cache: Cache) -> Vectors:
        vectors = KeptVectors(self.encoder, stories, cache).vectors()
        return replace(vectors, heads=unit(vectors.heads - np.array(self._centre or 0, np.float32)))


def _untrained(
    model: str | Path, backbone: str, revision: str | None, device: str, dtype: torch.dtype
) -> SentenceTransformer:
    """The model's own tokenizer, masking and pooling, around the weights that it started from."""
    control = load_model(model, device, dtype)
    del control[-1]
    # Dropped first, so that a large backbone is not held twice.
    del control[0].model
    control[0].model = load_model(backbone, device, dtype, revision)[0].model
    return control


def _find_folder(model: str | Path, name: str) -> str:
    home = Path(locate(model))
    way = home / _WAY_FILE
    place = home / way.read_text(encoding="utf-8", errors="replace").removesuffix("\n") if way.is_file() else None
    if place is None or not place.is_dir():
        raise StorygenError(
            f"{model}: its backbone was a folder named '{name}', which is no longer to be found from it. "
            f"Write that folder's path into {way}."
        )
    return str(place)


def _read_record(model: str | Path) -> _Record:
    if not (path := load_file_path(locate(model), CONTROL_FILE)):
        raise StorygenError(f"{model}: has no {CONTROL_FILE}, as it was trained before controls were noted. {_REMEDY}")
    try:
        record = _Record.model_validate_json(Path(path).read_bytes())
    except ValidationError:
        raise StorygenError(f"{path}: is damaged. {_REMEDY}") from None
    if record.format > CONTROL_FORMAT:
        raise StorygenError(f"{path}: has format {record.format}, which is newer than this storygen. Upgrade storygen.")
    return record
