"""How strongly a text entails a statement, by a model trained on MNLI."""

from collections import OrderedDict
from collections.abc import Iterable

import torch

from storygen.backends.embedded.loading import Loaded
from storygen.errors import StorygenError
from storygen.recipe.sentences import pieces_within

# A text and a statement about it.
Pair = tuple[str, str]

_REMEMBERED = 50_000


class Entailment:
    def __init__(self, loaded: Loaded, name: str) -> None:
        self._model, self._tokenizer = loaded.model, loaded.tokenizer
        # RoBERTa counts two positions that it cannot use.
        self._context = loaded.context - 2
        self._entailed, self._contradicted = _label_ids(loaded.model.config.id2label, name)
        # On a processor one story is work enough, and a batch would only add padding.
        self._batch_size = 1 if self._model.device.type == "cpu" else 64
        # An anchor is tested again for each of its negatives' drafts.
        self._known: OrderedDict[Pair, float] = OrderedDict()
        self.tokens_read = 0

    def log_odds(self, pairs: Iterable[Pair]) -> dict[Pair, float]:
        """Entailment against contradiction. A text too long for the model is read in pieces, and the best counts."""
        pairs = list(dict.fromkeys(pairs))
        found = {pair: self._known[pair] for pair in pairs if pair in self._known}
        pieces = {pair: self._pieces(*pair) for pair in pairs if pair not in found}
        measured = self._measure([piece for own in pieces.values() for piece in own])
        found |= {pair: max(measured[piece] for piece in own) for pair, own in pieces.items()}
        for pair, value in found.items():
            self._known[pair] = value
            self._known.move_to_end(pair)
        while len(self._known) > _REMEMBERED:
            self._known.popitem(last=False)
        return found

    def _pieces(self, text: str, statement: str) -> list[Pair]:
        taken = self._length(statement) + self._tokenizer.num_special_tokens_to_add(pair=True)
        if taken > self._context * 3 // 4:
            raise StorygenError(
                f"The statement '{statement[:60]}...' leaves the judge no room for a story. "
                "Give its option a short `claim`."
            )
        return [(piece, statement) for piece in pieces_within(text, self._context - taken, self._length)]

    def _length(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))

    @torch.inference_mode()
    def _measure(self, pairs: list[Pair]) -> dict[Pair, float]:
        # Texts of like length waste the least on padding.
        pairs = sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1]))
        measured: dict[Pair, float] = {}
        for start in range(0, len(pairs), self._batch_size):
            batch = pairs[start : start + self._batch_size]
            texts, statements = map(list, zip(*batch, strict=True))
            # A `</s>` in a story is text, and must not end it.
            inputs = self._tokenizer(texts, statements, padding=True, split_special_tokens=True, return_tensors="pt")
            self.tokens_read += int(inputs["attention_mask"].sum())
            logits = self._model(**inputs.to(self._model.device)).logits.float()
            measured.update(
                zip(batch, (logits[:, self._entailed] - logits[:, self._contradicted]).tolist(), strict=True)
            )
        return measured


def _label_ids(labels: dict[int, str], name: str) -> tuple[int, int]:
    """Models order their labels differently, and some have only `entailment` and `not_entailment`."""

    def starting(*starts: str) -> list[int]:
        return [number for number, label in labels.items() if label.lower().startswith(starts)]

    entailed, contradicted = starting("entail"), starting("contradict") or starting("not", "non")
    if not entailed or not contradicted:
        raise StorygenError(
            f"judge.model: '{name}' has the labels {', '.join(list(labels.values())[:5])}, not entailment and "
            "contradiction. Name a model trained on MNLI, such as facebook/bart-large-mnli."
        )
    return entailed[0], contradicted[0]
