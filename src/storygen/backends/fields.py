"""Fitting requests to a server that refuses some of their fields, or their size."""

import logging
import re
from typing import Any

from storygen.backends.failures import HttpFailure

log = logging.getLogger("storygen")

REQUIRED = ("model", "messages", "max_tokens", "max_completion_tokens")
# With less room than this, a reply would be cut off.
FEWEST_TOKENS = 400

_OTHER_NAMES = {
    "response_format": r"json[_ ]schema|structured[_ ]outputs?|response[ -]?(?:format|schema)|json mode|guided "
    "decoding",
    "reasoning_effort": r"reasoning[ .]effort|support (?:thinking|reasoning)|thinking (?:level|is not)",
}
# What follows lists the fields that the server does take.
_ACCEPTED = re.compile(
    r"\b(?<!not )(?:(?:supported|allowed|valid|accepted|known) (?:\w+ )?(?:are|include)\b|(?:supported|allowed"
    r"|valid)(?: \w+)?:"
    r"|expected one of)",
    re.I,
)


def prompt_tokens(body: dict[str, Any]) -> int:
    """A rough count, as there is no tokenizer here."""
    return len(body["messages"][-1]["content"]) // 4


class Fields:
    def __init__(self, side: str) -> None:
        self._side = side
        # `max_tokens` among them is sent under its newer name, which is all that OpenAI's reasoning models take.
        self.dropped: set[str] = set()
        # Those that were in a request that succeeded.
        self.accepted: set[str] = set()
        # The most tokens that the server lets a prompt and its limit add up to, once it has refused more.
        self._room: int | None = None
        self._has_lowered = False

    def limit(self, body: dict[str, Any]) -> int:
        wanted: int = body["max_tokens"]
        return wanted if self._room is None else min(wanted, max(FEWEST_TOKENS, self._room - prompt_tokens(body)))

    def fit(self, body: dict[str, Any], limit: int) -> dict[str, Any]:
        if not self.dropped and limit == body["max_tokens"]:
            return body
        kept = {field: value for field, value in body.items() if field not in self.dropped}
        return kept | {"max_completion_tokens" if "max_tokens" in self.dropped else "max_tokens": limit}

    def drop_named(self, sent: dict[str, Any], failure: HttpFailure) -> bool:
        """Whether the failure names a field that the request can do without."""
        said = _ACCEPTED.split(failure.message)[0]
        if "max_tokens" in sent and "max_completion_tokens" in said and not re.search(r"\d{3}|too large", said):
            self.drop({"max_tokens"}, failure)
            return True
        prompt = sent["messages"][-1]["content"]
        # An error may quote the prompt, and a story may hold the word "seed".
        optional = [name for name in sent if name not in REQUIRED and not (name in self.accepted and name in prompt)]
        named = {name for name in optional if _names(failure.param, name)}
        named = named or {name for name in optional if _names(said, name)}
        self.drop(named, failure)
        return bool(named)

    def drop(self, names: set[str], failure: HttpFailure) -> None:
        if news := sorted(names - self.dropped):
            outcome = "sends it as max_completion_tokens" if news == ["max_tokens"] else "goes on without"
            log.warning(
                f"The {self._side}'s server does not take {', '.join(news)}, so storygen {outcome}. ({failure})"
            )
            self.dropped |= names

    def lower(self, body: dict[str, Any], limit: int, failure: HttpFailure) -> None:
        """Note a lower limit that the server took, after it refused the request as too large."""
        if not self._has_lowered:
            self._has_lowered = True
            log.warning(
                f"The {self._side}'s server refuses {self._side}.max_tokens={body['max_tokens']}, "
                f"so requests that need it get a lower limit. ({failure})"
            )
        room = prompt_tokens(body) + limit
        self._room = min(room, self._room or room)

    def doubt_room(self) -> None:
        """A reply was cut off at a lowered limit, so the next request finds out anew what the server allows."""
        self._room = None


def _names(text: str, field: str) -> bool:
    # Gemini writes top_k as topK.
    spelling = "_?".join(map(re.escape, field.split("_")))
    return bool(re.search(rf"(?<![a-z_])(?:{spelling}|{_OTHER_NAMES.get(field, spelling)})(?![a-z_])", text, re.I))
