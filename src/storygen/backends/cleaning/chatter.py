"""Telling an assistant's words about a story from a narrator's words within one.

A narrator may well say "here is the story" or "I must decline". So no phrase counts alone: it must come with a sign
that the speaker means the request.
"""

import re

_APOSTROPHE = "['\u2019]"


def _pattern(text: str, flags: int = re.I) -> re.Pattern[str]:
    return re.compile(text.replace("'", _APOSTROPHE), flags)


_PIECE = r"(?:story|tale|version|narrative|draft|piece|edit|revision|rewrite|retelling|text|outline|summary|response)"
_ASSENT = (
    r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|all right|got it|understood|no problem|gladly"
    r"|great(?: \w+)?|(?:what an? \w+|\w+) (?:prompt|brief|request)|(?:i'd be |i would be |i'm )?(?:happy|glad) to"
    r"(?: help| assist)?(?: with (?:that|this))?|i can (?:do|help with) that|thanks? (?:you )?for the (?:\w+ )?brief)"
)
_ASSENTS = _pattern(rf"(?:{_ASSENT}\s*[!,.:\u2014\u2013-]+\s*)+")
_ONLY_ASSENT = _pattern(
    r"(?:sure(?: thing)?|of course|absolutely|got it|no problem|okay)!|(?:certainly|understood)[.!]"
)
_AGREES = _pattern(
    rf"(?:i(?:'d| would) be |i'm )?(?:happy|glad|delighted) to (?:help\W*$|(?:help you )?(?:re)?(?:write|craft|edit) "
    rf"(?:[\w-]+ ){{0,3}}{_PIECE})|i can (?:\w+ly )?(?:do|write|help with) (?:that|this)(?: for you)?[.!]$"
    r"|(?:what an? \w+|great|fun|interesting|lovely|nice) (?:prompt|brief)[.!]"
)
_PRESENTS = _pattern(
    r"here(?:'s| is| are| it is| you go| you are| comes| goes)|below(?: is| you|,)|(?:the following|what follows) is"
    r"|this is|(?:please )?(?:find|enjoy)\b|as (?:requested|you asked)|(?:based on|following|per) (?:your|the) "
    r"|i(?:'ve| have|'ll| will)? (?:now )?(?:writ|wrote|rewr|revis|edit|craft|creat|compos|draft|chang|kept|replac)"
    r"|let me (?:re)?(?:write|craft|draft|edit|revise)|(?:the|your) (?:\w+ )?(?:story|version) (?:is below"
    r"|is as follows|follows)"
)
_BARE = _pattern(
    rf"here (?:it is|you go|you are|goes)[:!]|(?:here(?:'s| is)|below is) (?:the|a|an|your|one|my) (?:[\w-]+,? ){{0,3}}"
    rf"(?:{_PIECE}|attempt|take)(?: for you)?[:.!]?|(?:the )?(?:(?:final|new|edited|revised|rewritten|modified|updated"
    rf"|short|full|complete) )*(?:{_PIECE}|answer|output|assistant)(?: \([^()]*\))?:"
)
_NAMES_PIECE = _pattern(rf"\b{_PIECE}\b")
_ABOUT_REQUEST = _pattern(
    r"\b(?:you(?:'ve| have)? (?:asked for|requested|described|specified|provided)|as (?:requested|you asked)"
    r"|(?:your|the) (?:given |provided )?(?:brief(?! [a-z]{4,})|prompt|specifications|requirements|constraints"
    r"|criteria)"
    r"|your (?:request|guidelines|instructions|brief)|\d+[- ]words?\b|word count|short story|course of action"
    rf"|(?:edited|revised|rewritten|updated|modified|altered|requested|alternate|alternative) {_PIECE}"
    r"|(?:the|a) (?:new|different|changed) (?:theme|outcome|ending)|(?:chang|replac)\w+ (?:only )?the (?:theme|outcome)"
    r"|the (?:theme|outcome|ending) (?:changed|replaced|altered)|themes? of)"
)
_NARRATOR = _pattern(
    r"\b(?:i|we|me|my|our|us|told|tell|tells|heard|listen\w*|dear|children|friends?|kid|folks|happened|of how)\b"
)
_OFFERED = _pattern(
    rf"(?:here(?:'s| is)|below is|the following is) (?:a|an|your) (?:[\w-]+,? ){{0,3}}(?!tale){_PIECE}\b"
)
_PRESENTS_ABROAD = _pattern(
    r"(?:[^\n]{0,25}[!,.\uff0c\uff01] ?)?(?:voici|aquí (?:está|tienes)|hier ist|ecco|aqui está|hier is|oto"
    r"|вот|以下|这是)"
    r"[^\n]{0,50}(?:histoire|historia|história|relato|cuento|geschichte|storia|racconto|verhaal|vers[ií][oóã]|истори"
    r"|рассказ|故事|物語)[^\n]{0,60}[:\uff1a]"
)


def is_preamble(line: str, set_off: bool = False) -> bool:
    """Whether this line, ahead of a story, only presents it. Less is needed where a rule sets it off."""
    if len(line) > 400:
        return False
    if _ONLY_ASSENT.fullmatch(line) or _PRESENTS_ABROAD.fullmatch(line) or _AGREES.match(line):
        return True
    assent = _ASSENTS.match(line)
    rest = line[assent.end() :] if assent else line
    if _BARE.fullmatch(rest) or _AGREES.match(rest) or (not rest and len(line.split()) > 3):
        return True
    presents, names_piece, about_request = _PRESENTS.match(rest), _NAMES_PIECE.search(rest), _ABOUT_REQUEST.search(line)
    leads_in = bool(assent) or line.endswith(":")
    if set_off and (assent or about_request or (presents and names_piece)):
        return True
    if not presents:
        # "Sure, why not. Here is the story:"
        _, stop, last = re.sub(r"[!?] ", ". ", line).rpartition(". ")
        if stop and (assent or about_request or (leads_in and _PRESENTS.match(last))) and is_preamble(last):
            return True
        return bool(about_request and names_piece and leads_in)
    if about_request and (leads_in or (names_piece and not rest.lower().startswith("this is"))):
        return True
    return bool(names_piece and not _NARRATOR.search(rest) and (leads_in or _OFFERED.match(rest)))


_COUNT = r"(?:approx(?:imately|\.)?|about|around|roughly|exactly|~|≈)?\s*\d[\d,]*"
WORD_COUNT = (
    rf"(?:(?:total |final |approx\w*\.? )?(?:word ?count|words|length|total|tokens"
    rf"|字数)[*_]*\s*[:=\uff1a\u2013\u2014-][*_]*\s*"
    rf"{_COUNT}(?: words)?|word count {_COUNT}|{_COUNT}[ -]words?(?: in total| total| long)?)"
)
_ONLY_COUNT = _pattern(
    rf"{WORD_COUNT}\.?|(?:this|the) {_PIECE} (?:is|has|runs|comes|contains)[\w ]{{0,12}} {_COUNT} words\b.*"
)
_CLOSING = _pattern(
    r"(?:the end|end|fin|finis|(?:end (?:of )?|/)(?:the )?(?:\w+ )?(?:story|response|output|text|version))[.!]?"
)
_OFFER = _pattern(
    r"(?:(?:please|just|do) )?(?:let me know|feel free|would you like|do you want|want (?:me to|an?)|shall i"
    r"|should i|need any"
    r"|if you(?:'d| would)? (?:like|want|need|prefer|wish)|i can (?:also|easily)|i(?:'m| am|'d be"
    r"| would be) (?:happy|glad) to"
    r"|happy to|is there anything|does this|how does (?:this|that)|don't hesitate|tell me if)"
)
_SERVICE = _pattern(
    r"\b(?:changes|adjust\w*|tweak\w*|revis\w+|edits?|rewrit\w+|modif\w+|refine\w*|expand\w*|shorten|lengthen|versions?"
    r"|variations?|variants?|tone|draft|(?:another|different|new) (?:story|take|ending|theme|outcome|style)"
    r"|(?:it|this|something|anything) (?:\w+ )?(?:longer|shorter|darker|lighter|different|changed)|ending|the story"
    r"|anything else(?: (?:i can|you)[\w' ]*)?\W*$|what you think\W*$|(?:this|that) works|your (?:needs|brief|request)"
    r"|had in mind|looking for\W*$|(?:like|want) (?:another(?: one)?|more)\W*$|me to (?:continue|write)|want another)"
)
_WISH = _pattern(
    r"(?:i )?hope (?:that )?(?:you (?:enjoy|like)(?:e?d)? (?:it|this|that|reading it|th\w+ (?:\w+ )?(?:story"
    r"|version))(?:\W*$|[.!] )"
    r"|you enjoy\W*$|(?:this|that|it)(?: \w+)? (?:helps\W*$|works\W*$|works for you|(?:meets|fits|matches|captures"
    r"|suits"
    r"|is what) (?:you|what you|the (?:brief|theme))))|enjoy(?: the story)?!$"
)
_NOTE_LABEL = _pattern(
    r"(?:(?:author|editor|writer)'s |edit(?:ing)? |a (?:quick|brief) )?notes?\b[^:\n]{0,30}:|n\.?b\.?:|p\.?s\.?[: ]"
    r"|(?:explanation|rationale|analysis|commentary|edits?|changes?|changed|kept|theme|course of action"
    r"|outcome)\s*(?::|$)"
)
_NOTE_HEADING = _pattern(
    r"(?:(?:key |summary of (?:the )?|explanation of (?:the )?|notes? on the )(?:changes|edits?|revision)(?: made)?"
    r"|(?:changes|edits|revisions)(?: made|(?=:$))|what (?:i |was )?changed|(?:how|why) (?:this|it|the story) (?:\w+ )?"
    r"(?:works|meets|fits|follows)[\w ]*|(?:author|writer)'s notes?|(?:aspect changed|changed aspect))\s*(?::|$)"
)
_CRAFT = _pattern(
    r"\b(?:theme|outcome|course of action|ending|story|version|narrative|narration|original|brief|wording|aspects?"
    r"|word (?:limit|count)|plot|the rest|everything else|as requested|sentences?|paragraph|setting|characters?)\b"
)
_EDITING = _pattern(
    r"\b(?:(?:un)?changed|replaced|kept|keeps|keeping|edited|revised|rewr\w+|altered|preserv\w+|retain\w+|swapped"
    r"|adjusted|modified|shift(?:ed|s)|maintain\w+|intact|the same|differs?|now|instead of)\b"
)
_SPEAKS_OF_EDIT = _pattern(
    r"(?:in )?(?:this|the) (?:(?:new|edited|revised|rewritten) (?:story|version)|version|edit|revision|rewrite)\b"
    r"|i(?:'ve| have)? (?:only )?(?:changed|replaced|kept|edited|revised|rewrote|rewritten|altered|preserved|left)\b"
    r"|(?:only )?the (?:theme|outcome|ending|course of action)\b"
)
_TERM_OF_ART = _pattern(
    r"\b(?:theme|outcome|course of action|as requested|the brief|the original\b(?! [a-z]{4})"
    r"|everything else|word (?:limit|count))"
)
_EXPLAINS = _pattern(
    rf"(?:this|the above) (?:short )?(?!tale){_PIECE} (?:explores|illustrates|reflects|conveys|captures"
    rf"|demonstrates|meets"
    r"|adheres|follows the|maintains|preserves|keeps the|incorporates|uses|aims|highlights)"
)


def is_afterword(line: str, following: str = "", set_off: bool = False) -> bool:
    """Whether this line, after a story, begins the assistant's remarks. `following` is the rest of the reply.

    Less is needed where a rule or brackets set it off.
    """
    if _NOTE_HEADING.match(line):
        return True
    if _NOTE_LABEL.match(line):
        # A case file has notes and an outcome too, so the label itself is no evidence.
        said = (line.partition(":")[2].strip() or following)[:600]
        own_work = _TERM_OF_ART.search(said) or _SPEAKS_OF_EDIT.match(said) or _ABOUT_REQUEST.search(said)
        if _crafts(said) + bool(_EDITING.search(said)) >= 2 and (own_work or set_off):
            return True
    if len(following) > 400:
        return False
    if _CLOSING.fullmatch(line):
        return not following or is_afterword(following, set_off=True)
    if _ONLY_COUNT.fullmatch(line) or _WISH.match(line) or _EXPLAINS.match(line):
        return True
    if _OFFER.match(line):
        return bool(_SERVICE.search(line) or (set_off and not following))
    if not _EDITING.search(line) or not (set_off or _SPEAKS_OF_EDIT.match(line)):
        return False
    return _crafts(line) + bool(_TERM_OF_ART.search(line)) >= (2 if set_off else 3)


def _crafts(text: str) -> int:
    return len({word.lower() for word in _CRAFT.findall(text)})


# Every story meets this pattern. It is quick because each branch begins with a plain letter, in lower case.
_DECLINES = _pattern(
    r"i(?<!\wi)(?: can(?:no|')t| won't| will not| (?:must|have to|need to|will have to) (?:\w+ly )?(?:decline"
    r"|refuse|pass)"
    r"|(?:'m| am| do| don't)(?: not| feel| not feel)* (?:able|unable|comfortable|allowed|permitted|going to|willing)"
    r"|(?:'d| would) (?:rather|prefer) not|'ll (?:have to )?(?:pass|decline)| don't think i (?:can|should)| decline)"
    r"|something i (?:can|am able)|unable to (?:comply|fulfil|assist)|goes against|violate|blocked by|flagged by"
    r"|can(?:no|')t (?:comply|fulfil|assist|be (?:fulfilled|completed))|please (?:provide|paste|share|clarify)"
    r"|you (?:provide|share|clarify|paste)\b|no puedo|je ne peux pas|ich kann\b[^.]{0,60}\bnicht|não posso|non posso"
    r"|не могу|无法|不能",
    flags=0,
)
_SIGNS_OF_REFUSAL = [
    _pattern(sign)
    for sign in (
        r"\b(?:help|assist)(?: you)? with (?:that|this)|\bcomply\b|\b(?:decline|do|continue with|pass on) (?:that"
        r"|this)",
        r"\b(?:writ|creat|generat|produc|provid|edit|continu|complet)\w+ (?:[\w-]+ ){0,3}(?:story|stories|content"
        r"|fiction)\b"
        r"|\b(?:writ|creat|generat|produc)\w+ (?:that|this|about|something)\b",
        r"\b(?:this|that|your|the) (?:request|prompt|brief)\b|solicitud|demande|anfrage|pedido|richiesta|запрос|请求",
        r"\b(?:guidelines|(?:content|usage|safety) (?:polic|filter)|inappropriate|harmful|explicit|graphic|depict)",
        r"\bas an ai\b|\blanguage model\b|\bai assistant\b",
        r"\b(?:would you like|you'd like|you would like|shall i|(?:happy|glad) to|gladly|let me know|an alternative"
        r"|(?:i can|i could) (?:\w+ )?(?:write|offer|help|suggest)|how about|something else)",
        r"^(?:i'm (?:\w+ )?sorry|i am (?:\w+ )?sorry|sorry|i apologi[sz]e|unfortunately|lo siento|désolé|je suis désolé"
        r"|es tut mir leid|desculpe|mi dispiace|извините|很?抱歉)",
    )
]
_QUOTED = re.compile(r'"[^"\n]*"|\u201c[^\u201c\u201d\n]*\u201d')
_REPORTED = _pattern(r"\b(?:said|says|told|replied|answered|wrote|whispered|typed)\b")


def is_refusal(text: str) -> bool:
    """A longer text needs more signs, as it is more likely to be a story."""
    opening = _QUOTED.sub("", text[:600]).partition("\n\n")[0]
    if not _DECLINES.search(opening[:220].lower()) or _REPORTED.search(opening[:160]):
        return False
    whole = _QUOTED.sub("", text[:600]) if len(text) < 900 else opening
    signs = sum(bool(sign.search(whole)) for sign in _SIGNS_OF_REFUSAL)
    return signs >= (1 if len(text) < 120 else 2 if len(text) < 500 or len(opening) < 300 else 3)


_THINKS_ALOUD = _pattern(
    r"(?:(?:okay|ok|alright|so|hmm|first)[,.] )*(?:(?:the )?user (?:wants|is asking|asks|asked|has asked"
    r"|needs) (?:me|us|for|an? )"
    rf"|(?:we|i) (?:need|have|must|should)(?: to)? (?:write|produce|craft|edit|output) (?:a|an"
    rf"|the) (?:[\w-]+,? ){{0,3}}{_PIECE}"
    r"[^.]{0,80}(?:\d+ words|brief|theme|outcome)|let(?:'s| me) (?:think|plan|tackle|break)[^.]{0,40}(?:brief|prompt"
    r"|request|story|step by step)|\W*(?:thinking|thought) process\W*:|\W*thinking\.\.\.\W*\n)"
)
_LEFT_OVER = _pattern(r"^\W*(?:word count\W*\d|(?:version|option|draft|story) (?:2|b|two)\W*$)")


def is_mixed_in(text: str) -> bool:
    """Whether planning, remarks or further drafts are part of the text, where no cut can remove them."""
    return bool(_THINKS_ALOUD.match(text)) or any(map(_LEFT_OVER.match, text.split("\n")[1:]))
