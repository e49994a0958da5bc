"""Reasoning blocks and control tokens, which a server's parser should have removed."""

import re

_THOUGHT = (
    r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|reflection|scratch_?pad|plan(?:ning)?"
    r"|(?:inner|internal)_monologue|thought_process)"
)
_BLOCK = re.compile(
    rf"<({_THOUGHT})>(?:(?!<\1>).)*?</\1>|\[THINK\](?:(?!\[THINK\]).)*?\[/THINK\]|^```{_THOUGHT}\n.*?^```",
    re.I | re.S | re.M,
)
# The opening tag is often part of the prompt, so all that precedes one of these is reasoning.
_REASONING_ENDS = re.compile(
    rf"</{_THOUGHT}>|\[/THINK\]|◁/think▷|<channel\|>|<\|(?:end_of_thought|end_thinking|/think)\|>"
    r"|<\|channel\|>final(?:\s*<\|constrain\|>\w+)?<\|message\|>|assistantfinal|\[BEGIN FINAL RESPONSE\]"
    r"|\.\.\.done thinking\.",
    re.I,
)
_REASONING_BEGINS = re.compile(
    rf"<{_THOUGHT}>|\[THINK\]|◁think▷|<\|channel\|?>|<\|(?:begin_of_thought|start_thinking|think)\|>"
    rf"|\Aanalysis(?-i:[A-Z])",
    re.I,
)
_TOKEN = (
    r"<[|\uff5c][\w:/\u2581-]{1,40}[|\uff5c]?>|<[\w:-]{1,30}\|>|</?s>|\[/?INST\]|\[END FINAL RESPONSE\]|\[EOS\]"
    r"|</?(?:[be]os|eo[ta]|pad|unk|unused\d+|(?:start|end)_of_(?:turn|text)|SPECIAL_\d+|seed:[be]os)>"
)
_ROLE = r"(?:assistant|model)(?=\s*(?:\n|<))"
_LEADING = re.compile(rf"(?:(?:{_TOKEN})(?:{_ROLE})?\s*)+", re.I)
_ANY_TOKEN = re.compile(_TOKEN, re.I)


def answer_of(content: str) -> str | None:
    """What is left without reasoning and the tokens at either end. None if the two cannot be told apart."""
    if any(sign in content for sign in ("<", "[", "```", "◁", "assistantfinal", "done thinking")):
        content = _REASONING_ENDS.split(_BLOCK.sub("", content))[-1].strip()
        if _REASONING_BEGINS.search(content):
            return None
        if leading := _LEADING.match(content):
            content = content[leading.end() :]
        content, *rest = _ANY_TOKEN.split(content)
        return None if "".join(rest).strip() else content.strip()
    return None if _REASONING_BEGINS.match(content) else content.strip()


def has_reasoning(content: str) -> bool:
    return bool(_REASONING_ENDS.search(content))
