"""A backbone with fresh heads, ready to be trained."""

import os
from functools import partial
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Transformer
from sentence_transformers.sentence_transformer.modules import Pooling
from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers import AutoConfig, AutoModel

from storygen.embedding.aspect_heads import AspectHeads
from storygen.embedding.model_files import heads_of, load_model, locate
from storygen.embedding.name_masking import NameMaskingTransformer
from storygen.errors import StorygenError
from storygen.training.settings import TrainingSettings

# Attention keeps its rate as a number, under one of these names, rather than as a module.
_DROPOUT_RATES = ("dropout", "attention_dropout")


def build_model(settings: TrainingSettings) -> SentenceTransformer:
    """In fp32 on the processor: bf16 weights would round small updates away, so only the arithmetic may be bf16."""
    loaded = load_model(settings.backbone, "cpu", revision=settings.revision)
    backbone = loaded[0]
    if not isinstance(backbone, Transformer) or backbone.tokenizer is None:
        raise StorygenError(f"training.backbone: {settings.backbone} is no text transformer. Choose another.")
    own_pooling = next((module.pooling_mode for module in loaded if isinstance(module, Pooling)), "mean")
    mode = own_pooling if settings.pooling == "auto" else settings.pooling
    pooling = Pooling(backbone.get_embedding_dimension(), mode)
    _prepare_tokenizer(backbone, settings, mode == "lasttoken")
    # The two classes hold the same state, and loading a large backbone again would take minutes.
    backbone.__class__ = NameMaskingTransformer if settings.mask_names else Transformer

    heads = _build_heads(settings, pooling.get_embedding_dimension(), heads_of(loaded))
    if not settings.backbone_dropout:
        _stop_dropout(backbone)
    if settings.gradient_checkpointing and not backbone.model.supports_gradient_checkpointing:
        _checkpoint_layers(backbone)
    backbone.requires_grad_(not settings.freeze_backbone)
    if lora := settings.lora:
        torch.manual_seed(settings.seed)
        config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules="all-linear")
        backbone.model = get_peft_model(backbone.model, config)
    if settings.trained_layers:
        _freeze_all_but_last_layers(backbone, settings)
    # BERT's own pooler is never used, so it needs no place in the optimiser or the checkpoints.
    if pooler := getattr(backbone.model, "pooler", None):
        pooler.requires_grad_(False)
    return SentenceTransformer(modules=[backbone, pooling, heads], device="cpu")


def round_frozen_weights(model: SentenceTransformer) -> None:
    """bf16 arithmetic would otherwise round a frozen layer's weights anew in every pass, to the same result."""
    for module in model[0].modules():
        if isinstance(module, nn.Linear) and not module.weight.requires_grad:
            module.to(torch.bfloat16)


def merge_adapters(model: SentenceTransformer) -> None:
    """Fold LoRA into the weights, so that the saved model needs neither peft nor its backbone's files."""
    if isinstance(model[0].model, PeftModel):
        model[0].model = model[0].model.merge_and_unload()


def check_memory(settings: TrainingSettings, device: torch.device, shards: int) -> None:
    """Refuse a backbone that cannot fit, before its weights are downloaded."""
    try:
        with torch.device("meta"):
            config = AutoConfig.from_pretrained(
                locate(settings.backbone), revision=settings.revision, trust_remote_code=False
            )
            parameters = AutoModel.from_config(config, trust_remote_code=False).num_parameters()
        trained_share = min(1, settings.trained_layers / config.num_hidden_layers) if settings.trained_layers else 1
        if device.type == "cuda":
            memory = torch.cuda.get_device_properties(device).total_memory
        else:
            memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except Exception:  # if the backbone is at fault, loading it will say how
        return
    # A trained weight comes with a gradient and AdamW's two moments, all in fp32.
    needed = parameters * (4 + (0 if settings.lora or settings.freeze_backbone else 12 * trained_share)) / shards
    if needed > memory:
        raise StorygenError(
            f"Training {settings.backbone} takes over {needed / 2**30:.0f} GiB, and the {device.type} device has "
            f"{memory / 2**30:.0f}. Use --pipeline local, a smaller training.backbone, --set training.lora.rank=16, "
            "or several GPUs with pipelines/accelerate/fsdp.yaml."
        )


def _build_heads(settings: TrainingSettings, dimension: int, trained: AspectHeads | None) -> AspectHeads:
    """They go on from a storygen backbone's own heads, but its centres and focus are fitted anew."""
    size = min(settings.head_dimension or dimension, dimension)
    heads = AspectHeads(dimension, settings.heads, settings.prior_shares, settings.dropout, size, settings.ending)
    if trained and (trained.names, trained.projection.shape) == (heads.names, heads.projection.shape):
        heads.load_state_dict({"projection": trained.projection})
    return heads


def _stop_dropout(backbone: Transformer) -> None:
    for module in backbone.modules():
        for name in ("p",) if isinstance(module, nn.Dropout) else _DROPOUT_RATES:
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)


def _layers(backbone: Transformer) -> nn.ModuleList:
    return next((module for module in backbone.modules() if isinstance(module, nn.ModuleList)), nn.ModuleList())


def _freeze_all_but_last_layers(backbone: Transformer, settings: TrainingSettings) -> None:
    trained = set(nn.ModuleList(list(_layers(backbone))[::-1][: settings.trained_layers]).parameters())
    if not trained:
        raise StorygenError(f"training.trained_layers: {settings.backbone} has no list of layers. Set it to null.")
    for parameter in set(backbone.parameters()) - trained:
        parameter.requires_grad_(False)


def _checkpoint_layers(backbone: Transformer) -> None:
    """For backbones such as MPNet, on which the trainer's gradient checkpointing would do nothing."""
    for layer in _layers(backbone):
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)


def _prepare_tokenizer(backbone: Transformer, settings: TrainingSettings, last_token: bool) -> None:
    """All of this is saved with the model, so it holds wherever the model is loaded."""
    tokenizer: Any = backbone.tokenizer
    # A story is plain text, even to a backbone that comes with a chat template.
    backbone.modality_config.pop("message", None)
    tokenizer.truncation_side = tokenizer.init_kwargs["truncation_side"] = "left"
    wanted = max(tokenizer.model_max_length, settings.data.max_tokens)
    tokenizer.model_max_length = min(wanted, _positions(backbone) or wanted)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if last_token and not _ends_with_special_token(tokenizer) and tokenizer.eos_token:
        tokenizer.add_bos_token = tokenizer("A story.")["input_ids"][0] == tokenizer.bos_token_id
        tokenizer.add_eos_token = True
    if tokenizer.pad_token is None or (last_token and not _ends_with_special_token(tokenizer)):
        raise StorygenError(
            f"training.backbone: the tokenizer of {settings.backbone} has no end token to pad with or to pool at. "
            "Give it an eos_token, or choose another backbone."
        )


def _ends_with_special_token(tokenizer: Any) -> bool:
    """Qwen3-Embedding appends its padding token rather than its EOS, so any added token will do."""
    return bool(tokenizer("A story.", return_special_tokens_mask=True)["special_tokens_mask"][-1])


def _positions(backbone: Transformer) -> int | None:
    positions = getattr(backbone.config, "max_position_embeddings", None)
    table = getattr(getattr(backbone.model, "embeddings", None), "position_embeddings", None)
    # RoBERTa and MPNet count positions from after their padding index.
    padding = getattr(table, "padding_idx", None)
    return positions - (0 if padding is None else padding + 1) if positions and positions > 0 else None
