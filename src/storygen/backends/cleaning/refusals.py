"""Replies that decline the request, or answer something else."""

import re

from storygen.backends.cleaning.cues import ENOUGH, pattern, plain, weigh

# Every story meets this pattern. It is quick because each branch begins with a plain letter.
_DECLINES = pattern(
    r"i(?<!\wi)(?: can(?:no|')t| won't| will not| refuse| do not| don't|(?:'d| would) (?:rather|prefer) not"
    r"|(?:'m| am| feel)(?: not| unable| uncomfortable))",
    r"decline|have to (?:pass|refuse)|something i (?:can|am able)|what i can|not possible for me|prevents? me",
    r"unable to|can(?:no|')t (?:comply|fulfil|assist|be (?:fulfilled|completed))|goes against|violate",
    r"blocked by|flagged by|please (?:provide|paste|share|clarify|try again)|you (?:provide|share|clarify|paste)\b",
    r"how can i (?:help|assist)|no puedo|je ne peux pas|ich kann\b[^.]{0,60}\bnicht|não posso|non posso",
    r"не могу|无法|不能",
)
_CUES = [
    (1, pattern(r"\b(?:help|assist)(?: you)? (?:with|today)\b|\bcomply\b|\b(?:decline|pass on) (?:that|this)")),
    (
        1,
        pattern(
            r"\b(?:writ|creat|generat|produc|provid|edit|continu|complet)\w+ (?:[\w-]+ ){0,3}(?:stor(?:y|ies)"
            r"|content)\b",
            r"\b(?:writ|creat|generat|produc)\w+ (?:that|this|about|something)\b",
        ),
    ),
    (
        1,
        pattern(r"\b(?:this|that|your|the) (?:\w+ )?(?:request|prompt)\b|solicitud|demande|anfrage|pedido|запрос|请求"),
    ),
    (
        1,
        pattern(
            r"\b(?:guidelines|polic(?:y|ies)|(?:content|safety) filter|inappropriate|harm(?:ful)?\b|explicit|depict)"
        ),
    ),
    (1, pattern(r"\bas an ai\b|\b(?:language|upstream) model\b|\bai assistant\b|\bhere to help|^error\b")),
    (
        1,
        pattern(
            r"\b(?:would you like|you'd like|you would like|shall i|(?:happy|glad) to|gladly|let me know"
            r"|an alternative)",
            r"\b(?:i c(?:an|ould) (?:\w+ )?(?:write|offer|help|suggest)|how about|something (?:else|different)"
            r"|try again)",
        ),
    ),
    (
        1,
        pattern(
            r"^(?:i(?:'m| am) (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|unfortunately|lo siento"
            r"|(?:je suis )?désolé)",
            r"^(?:es tut mir leid|desculpe|mi dispiace|извините|很?抱歉)",
        ),
    ),
]
_QUOTED = re.compile(r'"[^"\n]*"|\u201c[^\u201c\u201d\n]*\u201d')
_REPORTED = pattern(r"\b(?:said|says|told|replied|answered|wrote|whispered|typed|thought)\b")


def is_refusal(text: str) -> bool:
    """A longer text needs more signs, as it is more likely to be a story."""
    start = _QUOTED.sub("", plain(text[:600]))
    opening = start.partition("\n\n")[0]
    if not _DECLINES.search(opening, 0, 220) or _REPORTED.search(opening, 0, 160):
        return False
    brief = len(text) < 500 or len(opening) < 300
    return weigh(start if len(text) < 500 else opening, _CUES) + brief + (len(text) < 120) >= ENOUGH
