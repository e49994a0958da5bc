"""Tiny models with random weights, saved as a user's own would be."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

WORDS = "a the and of to in is was he she they ran fell won lost home king ship gold fire wakes up bed dream end."
CHAT = (
    "{% for m in messages %}{% if m.role == 'system' and REFUSES %}{{ raise_exception('No system role') }}{% endif %}"
    "{{ m.content }} {% endfor %}king"
)


def save_tokenizer(folder, chat_template=None, pairs=False):
    words = ["<s>", "<pad>", "</s>", "\u2581other", *(f"\u2581{word}" for word in WORDS.split())]
    words += [f"\u2581w{number}" for number in range(64 - len(words))]
    backend = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "\u2581other"))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    if pairs:
        backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="</s>", pad_token="<pad>", model_input_names=["input_ids", "attention_mask"]
    )
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(folder)


def save_writer(folder, chat_template):
    config = transformers.GPT2Config(
        vocab_size=64, n_embd=16, n_layer=1, n_head=2, n_positions=512, bos_token_id=0, eos_token_id=2
    )
    config.tie_word_embeddings = False
    model = transformers.GPT2LMHeadModel(config)
    with torch.no_grad():
        # A constant feature, through which the model never writes `<s>` or `<pad>`.
        model.transformer.ln_f.weight[0], model.transformer.ln_f.bias[0] = 0, 1
        model.lm_head.weight[:2, 0] = -100
    model.save_pretrained(folder)
    save_tokenizer(folder, chat_template)


def save_judge(folder, labels, output_order=None):
    torch.manual_seed(0)
    sizes = dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim", "d_model"), 16)
    sizes |= dict.fromkeys(
        ("encoder_layers", "decoder_layers", "encoder_attention_heads", "decoder_attention_heads"), 1
    )
    config = transformers.BartConfig(
        vocab_size=64, max_position_embeddings=128, id2label=dict(enumerate(labels)), init_std=0.5, **sizes
    )
    model = transformers.BartForSequenceClassification(config)
    if output_order:
        head = model.classification_head.out_proj
        head.weight.data, head.bias.data = head.weight.data[output_order], head.bias.data[output_order]
    model.save_pretrained(folder)
    save_tokenizer(folder, pairs=True)


def save_all(folder):
    torch.manual_seed(0)
    save_writer(folder / "chat", CHAT.replace("REFUSES", "false"))
    save_writer(folder / "no_system", CHAT.replace("REFUSES", "true"))
    save_writer(folder / "base", None)
    save_judge(folder / "mnli", ["contradiction", "neutral", "entailment"])
    save_judge(folder / "mnli_reversed", ["ENTAILMENT", "NEUTRAL", "CONTRADICTION"], [2, 1, 0])
    save_judge(folder / "two_labels", ["entailment", "not_entailment"])
    save_judge(folder / "sentiment", ["negative", "positive"])
    return folder
