"""Stories' vectors kept between calls, by the model and the story's text, and read a block at a time."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from storygen.embedding.cache_files import Cache, CacheFile, cache_folder
from storygen.embedding.vectors import Vectors, unit
from storygen.errors import explain

if TYPE_CHECKING:
    from storygen.embedding.encoder import Encoder

logger = logging.getLogger("storygen")

# A stopped call loses at most so many stories' work.
BLOCK_STORIES = 512
KEY = np.dtype("S16")
_ENTRY = np.dtype([("key", KEY), ("note", np.uint8)])


def text_keys(stories: Iterable[str]) -> np.ndarray:
    return np.array([xxh3_128_digest(story.encode("utf-8", "surrogatepass")) for story in stories], KEY)


@dataclass
class Block:
    # Numbers of distinct stories, and the places of their vectors in `source`.
    stories: np.ndarray
    places: np.ndarray
    source: CacheFile | np.ndarray


class KeptVectors(Sequence[str]):
    """The distinct ones of some stories, numbered in order, each with a unit vector for every head.

    Only stories that the cache lacks are encoded. The cache has a folder for each model's fingerprint, and there a file
    for each block.
    """

    def __init__(
        self, encoder: "Encoder", stories: Sequence[str], cache: Cache, keys: np.ndarray | None = None
    ) -> None:
        self._encoder, self._stories = encoder, stories
        keys = text_keys(stories) if keys is None else keys
        sorted_keys, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        numbers = np.argsort(np.argsort(first))
        # Each distinct story's first row, and each row's distinct story.
        self.first_rows, self.of_row = np.sort(first), numbers[inverse]
        self._keys, self.notes = keys[self.first_rows], np.zeros(len(first), np.uint8)
        self.blocks: list[Block] = []
        root = cache_folder(cache)
        self._model = encoder.fingerprint() if root else ""
        self._folder = root / "vectors" / self._model if root else None
        missing = self._find(sorted_keys, numbers)
        if 0 < len(missing) < len(self):
            logger.info(f"Embedding {len(missing):,} new stories; {len(self) - len(missing):,} are kept in {root}.")
        # Like lengths go together, so that little work goes into padding.
        missing = missing[np.argsort([-len(self[story]) for story in missing.tolist()], kind="stable")]
        starts = range(0, len(missing), BLOCK_STORIES)
        for number, start in enumerate(starts, 1):
            label = f"Embedding, part {number:,} of {len(starts):,}" if len(starts) > 1 else "Embedding"
            self.blocks.append(self._encode(missing[start : start + BLOCK_STORIES], label)[0])
        encoder.report(self.notes, self)

    def __len__(self) -> int:
        return len(self.first_rows)

    def __getitem__(self, story: int) -> str:  # type: ignore[override]
        return self._stories[int(self.first_rows[story])]

    def read(self, block: Block) -> np.ndarray:
        """Shaped (stories, heads, dimension). The checksum is tested on every reading. Copy what is to be held."""
        source = block.source
        if isinstance(source, np.ndarray):
            return source
        if (body := source.body()) is None:
            _discard(source.path)
            fresh, heads = self._encode(block.stories, "Embedding again")
            block.places, block.source = fresh.places, fresh.source
            return heads
        heads = body.view("<f4").reshape(len(source.index) // _ENTRY.itemsize, len(self._encoder.head_names) or 1, -1)
        return heads if len(block.places) == len(heads) else heads[block.places]

    def vectors(self) -> Vectors:
        """For every row, all in memory."""
        heads = np.concatenate([self.read(block).copy() for block in self.blocks])
        order = np.argsort(np.concatenate([block.stories for block in self.blocks]))
        return self._encoder.choose(heads[order[self.of_row]], self.notes)

    def joined(self, dtype: type) -> np.ndarray:
        """One row for each distinct story, with little more in memory than the result."""
        parts = (self._encoder.choose(self.read(block), self.notes).joined() for block in self.blocks)
        rows: np.ndarray | None = None
        for block, part in zip(self.blocks, parts, strict=True):
            rows = np.empty((len(self), part.shape[1]), dtype) if rows is None else rows
            rows[block.stories] = part
        return np.asarray(rows)

    def _find(self, sorted_keys: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Note the blocks that the cache holds, and give the stories that it does not."""
        missing, starts = np.ones(len(self), bool), _as_numbers(sorted_keys)
        for path in sorted(self._folder.glob("*.block")) if self._folder else []:
            if (file := CacheFile.open(path, self._model)) is None:
                _discard(path)
                continue
            entries = np.frombuffer(file.index, _ENTRY)
            nearest = np.searchsorted(starts, _as_numbers(entries["key"])).clip(max=len(self) - 1)
            places = np.flatnonzero((sorted_keys[nearest] == entries["key"]) & missing[numbers[nearest]])
            if len(stories := numbers[nearest[places]]):
                missing[stories], self.notes[stories] = False, entries["note"][places]
                self.blocks.append(Block(stories, places, file))
        return np.flatnonzero(missing)

    def _encode(self, stories: np.ndarray, label: str) -> tuple[Block, np.ndarray]:
        heads, self.notes[stories] = self._encoder.every_head([self[story] for story in stories.tolist()], label)
        heads = np.ascontiguousarray(unit(heads), "<f4")
        block = Block(stories, np.arange(len(stories)), heads)
        if self._folder:
            index = np.rec.fromarrays([self._keys[stories], self.notes[stories]], _ENTRY).tobytes()
            path = self._folder / f"{xxh3_128_hexdigest(index)}.block"
            try:
                block.source = CacheFile.write(path, self._model, index, heads.data.cast("B"))
            except OSError as error:
                logger.warning(
                    f"{self._folder}: cannot be written, so these vectors are not kept. {explain(error)} "
                    "Or give another folder with --cache or STORYGEN_CACHE."
                )
                self._folder = None
        return block, heads


def _as_numbers(keys: np.ndarray) -> np.ndarray:
    """Their first halves, in the same order, which are many times quicker to look up."""
    return np.ascontiguousarray(keys).view(">u8")[::2].astype(np.uint64)


def _discard(path: Path) -> None:
    logger.warning(f"{path}: is damaged or stale. Its stories are embedded again as they are needed.")
    with suppress(OSError):
        path.unlink()
