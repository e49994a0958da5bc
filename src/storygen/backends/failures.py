"""Whose fault a failed request is. Servers differ in where they put an error and what status they give it."""

import json
import re
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from storygen.backends.replies import excerpt
from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings


class Fault(Enum):
    # These may pass.
    RATE = auto()
    BUSY = auto()
    CRASH = auto()
    TIMEOUT = auto()
    # These are of one request.
    MODERATION = auto()
    REQUEST = auto()
    # A 403 that does not say whether it means the prompt or the key.
    FORBIDDEN = auto()
    # These doom every request to that server.
    CREDIT = auto()
    KEY = auto()
    ADDRESS = auto()


_NO_CREDIT = re.compile(
    r"insufficient[_ ](?:quota|credits?|balance|funds)|(?:credit|account) balance|(?:out of|no(?: more"
    r"| remaining)?) credits?"
    r"|credits? (?:\w+ ){0,2}(?:exhausted|depleted)|(?:included|monthly) (?:credits|quota)|billing_(?:hard_limit"
    r"|not_active)"
    r"|budget[_ ](?:\w+ ){0,2}exceeded|(?:spend(?:ing)?|usage|key|credit)[_ ]limit|per[- ]?(?:day|month)"
    r"|daily (?:\w+ )?(?:quota|limit)"
    r"|limit: 0\b|payment required",
    re.I,
)
# Gemini words a limit of one minute as OpenAI words an empty account.
_QUOTA = re.compile(r"exceeded your current quota", re.I)
_PASSES = re.compile(r"per[- _]?min|retry in|retryDelay|RESOURCE_EXHAUSTED|in.flight.budget", re.I)
_MODERATION = re.compile(
    r"moderat|flagged|content[_ -]?(?:filter|polic|management|risk|exists risk)|usage polic|\bsafety\b"
    r"|prohibited[_ ]content"
    r"|guardrail|inappropriate|data_inspection|ResponsibleAI",
    re.I,
)
_BAD_KEY = re.compile(
    r"(?:invalid|incorrect|missing|expired|wrong|valid)[_ ](?:\w+[_ ])?(?:api[_ -]?key|key|credentials)|unauthori[sz]ed"
    r"|api[_ -]?key[_ ](?:is )?(?:not valid|invalid|expired)|not authenticated|authentication",
    re.I,
)
_NO_MODEL = re.compile(
    r"model_not_(?:found|supported|available)|(?:invalid|unknown|no such) model|not a valid model|deploymentnotfound"
    r"|\bmodel\b(?: \S+)? (?:was )?(?:does not exist|not found|has been decommissioned)|server is pinned",
    re.I,
)
_TOO_LARGE = re.compile(
    r"too large|too many tokens|context[_ ](?:length|size|window)|max(?:_completion|_new|_output)?_tokens"
    r"|max_model_len",
    re.I,
)


class HttpFailure(Exception):
    """An error from a server. It has no status when no reply came at all."""

    def __init__(self, url: str, status: int | None, message: str, fault: Fault, param: str = "") -> None:
        super().__init__(f"{url}: {f'HTTP {status}: ' if status else ''}{message}")
        self.status, self.message, self.fault, self.param = status, message, fault, param

    @property
    def may_pass(self) -> bool:
        return self.fault in (Fault.RATE, Fault.BUSY, Fault.CRASH, Fault.TIMEOUT)

    @property
    def is_fatal(self) -> bool:
        return self.fault in (Fault.CREDIT, Fault.KEY, Fault.ADDRESS)

    @property
    def too_large(self) -> bool:
        return self.status == 413 or bool(_TOO_LARGE.search(f"{self.param} {self.message}"))


def failure_in(url: str, status: int, body: Any, safe: Callable[[str], str]) -> HttpFailure | None:
    """None for a completion. `safe` makes a server's text fit to print."""
    error = body
    if 200 <= status < 300:
        choice = first_choice(body)
        if choice and not choice.get("error") and str(choice.get("finish_reason")).lower() != "error":
            return None
        error = choice or body
    message, fields = _unpack(error)
    code, whole = fields.get("code"), json.dumps(error) if not isinstance(error, str) else error
    if status >= 300:
        fault = _fault(status, whole[:4000])
    else:
        fault = _fault(
            int(str(code)) if re.fullmatch(r"\d{3}", str(code)) else 400, whole[:4000] if fields.get("message") else ""
        )
        if fault in (Fault.REQUEST, Fault.FORBIDDEN, Fault.CRASH, Fault.ADDRESS):
            # The request was taken, so it cannot be what is wrong.
            fault = Fault.BUSY
        message = f"the reply is an error or no completion: {message}"
    if fault is Fault.CREDIT and isinstance(code, str) and code not in message:
        message = f"{code}: {message}"
    return HttpFailure(url, status, safe(message), fault, str(fields.get("param") or ""))


def first_choice(body: Any) -> dict[str, Any] | None:
    choices = body.get("choices") if isinstance(body, dict) else None
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else None


def _fault(status: int, text: str) -> Fault:
    if status >= 500 or status in (408, 409, 424, 425, 498, 499):
        return Fault.CRASH if status in (408, 500) else Fault.BUSY
    if status in (400, 403, 422, 451) and _MODERATION.search(text) and "budget" not in text:
        return Fault.MODERATION
    if status == 402:
        return Fault.RATE if re.search("(?i)in.flight.budget.exhausted", text) else Fault.CREDIT
    if _NO_CREDIT.search(text) or (_QUOTA.search(text) and not _PASSES.search(text)):
        return Fault.CREDIT
    if status == 429:
        # No wait lets a request through that is larger than the whole allowance.
        return Fault.REQUEST if "request too large" in text.lower() else Fault.RATE
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(text)):
        return Fault.KEY
    if status in (403, 451):
        return Fault.FORBIDDEN
    return Fault.REQUEST if status in (400, 413, 422) and not _NO_MODEL.search(text) else Fault.ADDRESS


def _unpack(error: Any) -> tuple[str, dict[str, Any]]:
    """The message, and the fields beside it, from however deep they are nested."""
    fields: dict[str, Any] = {}
    for _ in range(6):
        if isinstance(error, list) and error and isinstance(error[0], dict):
            if "loc" in error[0]:
                return "; ".join(
                    f"{one.get('loc')}: {one.get('msg')}" for one in error if isinstance(one, dict)
                ), fields
            error = error[0]
        if not isinstance(error, dict) or not (key := next(filter(error.get, ("error", "detail", "message")), None)):
            break
        if "finish_reason" in error and key == "message":
            return "finish_reason: error", fields
        fields, error = fields | error, error[key]
    # A router passes on its provider's own words here.
    upstream = fields["metadata"].get("raw") if isinstance(fields.get("metadata"), dict) else None
    message = error if isinstance(error, str) else json.dumps(error)
    return f"{message}: {upstream}" if upstream else message, fields


def fatal_error(
    failure: HttpFailure, side: str, settings: ModelSettings, listed: list[str] | None = None
) -> StorygenError:
    """The error for an answer that no retry will change."""
    if failure.fault is Fault.CREDIT:
        return StorygenError(
            f"{side}: the account has no credit or quota left. {failure}\n"
            "Add credit, or wait until the quota is renewed. Finished work is saved: run the same command again."
        )
    if failure.fault is not Fault.ADDRESS:
        remedy = f"The server refused the API key. Put the right one in the {settings.api_key_env} variable."
    elif listed and settings.model not in listed:
        return StorygenError(
            f"{side}.model: '{settings.model}' is not served ({failure}). "
            f"It serves: {excerpt(', '.join(listed[:10]), 600)}. "
            f"Name one with --{side}-model, or give another --{side}-url."
        )
    else:
        remedy = (
            f"Check that --{side}-url is the base of an OpenAI-compatible API (most end in /v1), "
            f"and that --{side}-model is served there."
        )
    return StorygenError(f"{side}: {failure}\n{remedy}")
