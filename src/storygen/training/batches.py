"""From a step's tuples, triples or lesson to the tensors that the loss takes."""

from collections.abc import Iterator
from typing import Any

import torch
from accelerate import PartialState
from sentence_transformers import SentenceTransformer

from storygen.embedding.lengths import batches_by_length, count_tokens
from storygen.embedding.name_masking import mask_names
from storygen.recipe.roles import ROLES
from storygen.training.plan import Plan
from storygen.training.settings import TrainingSettings

# Short passes pad less, and on a processor they are no slower for each token.
_CPU_PASS_TOKENS = 1024
_STORIES_PER_CPU_PASS, _STORIES_PER_GPU_PASS = 6, 32


class StepCollator:
    """Sorts a batch's stories by length and cuts them into passes, so that little work goes into padding.

    The stories need no putting back in order, because each has a row of `label` that begins with its position. For a
    tuple, there follow the story's role and its theme, course and outcome; for a triple, its part in `ranking`; for a
    lesson, its place there. Every process makes the same number of passes, which FSDP needs.
    """

    valid_label_columns = ("label",)

    def __init__(self, model: SentenceTransformer, plan: Plan, settings: TrainingSettings, device: str) -> None:
        self._preprocess, self._tokenizer = model.preprocess, model.tokenizer
        self._plan, self._roles = plan, settings.data.roles
        self._as_read = mask_names if settings.mask_names else str
        state = PartialState()
        self._process, self._processes = state.process_index, state.num_processes
        on_cpu = _STORIES_PER_CPU_PASS if self._processes > 1 else None
        self._per_pass = settings.stories_per_pass or (on_cpu if device == "cpu" else _STORIES_PER_GPU_PASS)

    def __call__(self, examples: list[dict[str, int]]) -> dict[str, Any]:
        texts, labels = zip(*self._stories([example["position"] for example in examples]), strict=True)
        lengths = count_tokens(self._tokenizer, [self._as_read(text) for text in texts])
        passes = batches_by_length(lengths, _CPU_PASS_TOKENS, self._per_pass)
        batch = {"label": torch.tensor(labels)[[story for stories in passes for story in stories]]}
        for number, stories in enumerate(passes):
            features = self._preprocess([texts[story] for story in stories])
            batch |= {f"pass{number}_{name}": value for name, value in features.items()}
        return batch

    def _stories(self, positions: list[int]) -> Iterator[tuple[str, list[int]]]:
        tuples = self._plan.tuples
        if lesson := self._plan.lesson_at(positions[0]):
            # Places past the end fill the processes' shares up to one size, and the loss leaves them out.
            size = len(lesson.stories)
            for place in range(self._process, size + -size % self._processes, self._processes):
                yield lesson.stories[place % size], [positions[0], place]
            return
        for position in positions:
            if position < 0:
                anchor, a, b, a_is_closer = self._plan.triples[~position]
                for number, story in enumerate((anchor, a, b) if a_is_closer else (anchor, b, a)):
                    yield story, [position, number]
                continue
            options = tuples.labels[tuples.rows[position]].tolist()
            for role in self._roles:
                number = ROLES.index(role)
                yield tuples.story(position, role), [position, number, *options[number]]
