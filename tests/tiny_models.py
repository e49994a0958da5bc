"""Tiny random backbones, and toy tuples that they can learn in seconds."""

import json
import random
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    BertConfig,
    BertModel,
    PreTrainedTokenizerFast,
    Qwen3Config,
    Qwen3Model,
    T5Config,
    T5EncoderModel,
)

from storygen.recipe.roles import ASPECTS, FIELDS, PIVOTS, ROLES

STORED_MODEL = Path(__file__).parent / "fixtures" / "model_v1"
# With masked names, a weighted ending, and centred and focused heads.
STORED_FITTED_MODEL = STORED_MODEL.with_name("model_v1_fitted")
OPTIONS = {aspect: [f"{aspect}{number}" for number in range(4)] for aspect in ASPECTS}
FILLER = [f"word{number}" for number in range(40)]
WORDS = [*FILLER, *(option for options in OPTIONS.values() for option in options)]
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def _tokenizer(words, template, **options):
    vocabulary = {word: number for number, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    if template:
        added = [(token, vocabulary[token]) for token in template.split() if token in vocabulary]
        tokenizer.post_processor = processors.TemplateProcessing(single=template, special_tokens=added)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]", eos_token="[SEP]", **options)


def save_bert(folder, words=WORDS, positions=64, dropout=0.0):
    tokenizer = _tokenizer(words, "[CLS] $A [SEP]", pad_token="[PAD]")
    dropouts = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(tokenizer), max_position_embeddings=positions, **SIZES, **dropouts)
    BertModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_qwen(folder, padding_side="left", appends=True):
    """Like Qwen3-Embedding, it has a chat template and appends its padding token; or it has neither token."""
    options = {"padding_side": padding_side, "chat_template": "{% for m in messages %}word0 word1{% endfor %}"}
    tokenizer = _tokenizer(WORDS, "$A [PAD]" if appends else None, pad_token="[PAD]" if appends else None, **options)
    torch.manual_seed(0)
    config = Qwen3Config(
        vocab_size=len(tokenizer), max_position_embeddings=64, num_key_value_heads=1, head_dim=16, **SIZES
    )
    Qwen3Model(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_t5(folder):
    tokenizer = _tokenizer([*WORDS, "X"], "$A [SEP]", pad_token="[PAD]", model_max_length=64)
    torch.manual_seed(0)
    config = T5Config(vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=16, num_layers=2, num_heads=2)
    T5EncoderModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def toy_tuples(count, seed=0):
    """A story is its three options among filler words, which the negatives share with the anchor."""
    draw = random.Random(seed)
    rows = []
    for number in range(count):
        anchor = {aspect: draw.choice(OPTIONS[aspect]) for aspect in ASPECTS}
        filler = {role: draw.choices(FILLER, k=draw.randint(6, 14)) for role in ("anchor", "positive")}
        row = {"id": number, "configs": {}}
        for role in ROLES:
            options = dict(anchor)
            if aspect := PIVOTS.get(role):
                options[aspect] = draw.choice([option for option in OPTIONS[aspect] if option != anchor[aspect]])
            row[role] = " ".join([*filler.get(role, filler["anchor"]), *options.values()])
            row["configs"][role] = dict.fromkeys(FIELDS, "any") | options
        rows.append(row)
    return rows


def toy_triples(count, seed=1):
    """The closer candidate is the anchor's positive, and stands first in every other triple."""
    rows = toy_tuples(count + 1, seed)
    triples = []
    for number in range(count):
        pair = [rows[number]["positive"], rows[number + 1]["positive"]]
        first, second = reversed(pair) if number % 2 else pair
        triples.append(
            {
                "anchor_text": rows[number]["anchor"],
                "text_a": first,
                "text_b": second,
                "text_a_is_closer": not number % 2,
            }
        )
    return triples


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def quick(backbone, **changes):
    """Overrides for a job of a few steps; in `changes`, `__` stands for a dot."""
    settings = {"backbone": str(backbone), "steps": 4, "warmup": 0, "precision": "fp32", "evaluation.every": 2}
    settings |= {"learning_rate": 3e-3, "head_learning_rate": 3e-3, "schedule_steps": None}
    return {f"training.{key.replace('__', '.')}": value for key, value in (settings | changes).items()}
