"""An assistant's remarks before and after a story."""

import re

from storygen.backends.cleaning.cues import ENOUGH, PIECE, pattern, plain, weigh

_NUMBER = r"(?:approx(?:imately|\.)?|about|around|roughly|exactly|~|≈)?\s*\d[\d,]*"
WORD_COUNT = (
    r"(?:(?:total |final |approx\w*\.? )?(?:word ?count|words|length|total|tokens|字数)[*_]*\s*[:=\uff1a\u2013\u2014-]"
    rf"[*_]*\s*{_NUMBER}(?: words)?|word count {_NUMBER}|{_NUMBER}[ -]words?(?: in total| total| long)?)"
)
_REQUEST = pattern(
    r"\byou(?:'ve| have)? (?:asked for|requested|specified|provided)|\bas (?:requested|you asked|instructed)",
    r"\byour (?:\w+ )?(?:brief|prompt|request|specifications|requirements|constraints|criteria|guidelines"
    r"|instructions)",
    r"\bthe (?:brief|prompt)\b(?! (?!and|with|that)[a-z]{4})|\bword (?:count|limit)|\b\d+-word\b",
    rf"\b(?:edited|revised|rewritten|updated|modified|altered|requested|alternate|alternative) {PIECE}",
)
_EDITING = pattern(
    r"\b(?:(?:un)?changed|replaced|kept|keeps|keeping|edited|revised|rewr\w+|altered|preserv\w+|retain\w+|swapped)\b",
    r"\b(?:adjusted|modified|shift(?:ed|s)|maintain\w+|intact|differs?|is now|now shows|instead of|shows the theme)\b",
)
_NARRATOR = pattern(
    rf"\b(?:my|our) (?!take|{PIECE})|\b(?:told|tells?|said|says|heard|listen\w*|dear|children|kids?|folks|happened)\b",
    r"\b(?:of how|the thing|so here|when i|that night|little ones)\b",
)

_ASSENT = (
    r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|all right|got it|understood|no problem|gladly"
    r"|great|thanks?(?: you)?)"
)
_PRESENTS = (
    r"(?:here(?:'s| is| are| it is| you go| you are| comes| goes)|below is|below you|the following is|what follows is"
    rf"|{PIECE} (?:is )?(?:below|follows\W*$|as follows)|coming (?:right )?up|please (?:find|enjoy)"
    r"|i(?:'ve| have|'ll| will)? (?:now )?(?:writ|rewr|revis|edit|craft|creat|compos|draft|chang|replac)"
    r"|let me (?:re)?(?:write|craft|draft|edit|revise))"
)
_ONLY_PREAMBLE = pattern(
    rf"^(?:{_ASSENT}!|certainly\.|understood\.)$|here (?:it is|you go|you are|goes)[:!]$|what i came up with",
    r"^(?:the )?(?:(?:final|new|edited|revised|rewritten|modified|updated|short|full|complete) )*"
    rf"(?:{PIECE}|answer|output|assistant)(?: \([^()]*\))?:$|^(?:(?:begin|start)(?: of)? story|story begins)$",
    rf"^(?:{_ASSENT}\W+)?(?:i(?:'d| would) be |i'm )?(?:happy|glad|delighted) to (?:help\W*$|help[!.]|\w+ \w+ {PIECE})",
    rf"^{_ASSENT}\W+i(?: can (?:\w+ly )?(?:do|write|help with) (?:that|this)|'ve got you)",
    r"^(?:what an? \w+|great|fun|interesting|lovely|nice) (?:prompt|brief)[.!]",
    r"(?:voici|aquí (?:está|tienes)|hier ist|ecco|aqui está|hier is|вот|以下|这是).{0,50}"
    r"(?:histoire|hist[oó]ria|relato|cuento|geschichte|storia|racconto|verhaal|versi|истори|рассказ|故事|物語).*[:\uff1a]$",
)
_MAY_BE_PREAMBLE = pattern(
    rf"^{_ASSENT}\W|(?:^|[.!,] )(?:(?:the|your|one) )?{_PRESENTS}|^(?:as|based on|following) .*,"
)
_PREAMBLE_CUES = [
    (1, pattern(rf"^{_ASSENT}[!,.:\s]*[!,.:\u2014\u2013-]")),
    (1, pattern(rf"\b{_PRESENTS}")),
    (1, pattern(rf"\b(?:{PIECE}|my take)\b")),
    (
        1,
        pattern(rf"(?:here(?:'s| is)|is) (?:a|an|your) (?:[\w-]+,? ){{0,3}}(?!tale){PIECE}\b|{PIECE}(?: for you)?\W*$"),
    ),
    (1, pattern(r"^below|(?:below|follows)\W*$|\b(?:the|a) (?:new |different )?(?:theme|outcome|ending)\b")),
    (1, pattern(":$")),
    (2, _REQUEST),
    (-2, _NARRATOR),
]


def is_preamble(line: str, set_off: bool = False) -> bool:
    """Whether this line, ahead of a story, only presents it. Less is needed where a rule sets it off."""
    line = plain(line)
    if len(line) > 400 or line.startswith(('"', "\u201c")):
        return False
    if len(line) < 200 and _ONLY_PREAMBLE.search(line):
        return True
    return bool(_MAY_BE_PREAMBLE.search(line) or set_off) and weigh(line, _PREAMBLE_CUES) + set_off >= ENOUGH


_NOTES_BEGIN = pattern(
    r"(?:(?:key |(?:summary|explanation) of (?:the )?|notes? on the )(?:changes|edits?|revision)(?: made)?"
    r"|(?:changes|edits|revisions)(?: made|(?=:$))|what (?:i |was )?changed|(?:author|writer)'s notes?"
    r"|(?:how|why) (?:this|it|the story) (?:\w+ )?(?:works|meets|fits|follows)[\w ]*|aspect changed)\s*(?::|$)"
)
_CLOSING = pattern(
    r"(?:the end|end|fin|finis|story ends|(?:end (?:of )?|/)(?:the |\w+ )?(?:story|response|output|text))\W*$"
)
_ONLY_AFTERWORD = pattern(
    rf"{WORD_COUNT}(?:\W*$|[,;] (?:as|with)| [(|])",
    rf"(?:that's|(?:this|the) {PIECE} (?:is|has|runs|comes|contains))[\w ]{{0,12}} {_NUMBER} words\b",
    r"thanks? (?:you )?for reading|enjoy(?: the story)?!$|disclaimer:|(?:generated|written) by (?:an )?ai\b",
    rf"(?:i )?hope (?:that )?you (?:enjoy|like)(?:e?d)?(?: it| this| that| th\w+ (?:\w+ )?(?!tale){PIECE})?(?:\W*$"
    rf"|[.!] )",
    r"(?:i )?hope (?:this|that|it)(?: \w+)? (?:(?:helps|works)(?:\W*$|[.!] )|works for you"
    r"|(?:meets|fits|matches|captures|suits|is what) (?:you|what you|the (?:brief|theme)))",
    rf"(?:this|the above) (?:short )?(?!tale){PIECE} (?:explores|illustrates|reflects|conveys|captures|demonstrates"
    r"|meets|adheres|follows the|maintains|preserves|keeps the|incorporates|uses|aims|highlights)",
)
_OFFERS = (
    r"(?:let me know|feel free|would you like|do you want|want (?:me to|an?) |shall i|should i|need any"
    r"|is there anything"
    r"|if you(?:'d| would)? (?:like|want|need|prefer|wish)|i can |(?:i'm |i am |i'd be |i would be )?(?:happy|glad) to"
    r"|does this|how does (?:this|that)|how's that|what do you think|don't hesitate|say the word)"
)
_OFFER = pattern(rf"(?:p\.?s\.?:? )?(?:(?:please|just|do) )?{_OFFERS}")
_SERVICE = pattern(
    r"\b(?:changes|adjust\w*|tweak\w*|revis\w+|edits?|rewrite|modif\w+|refine\w*|expand\w*|shorten|lengthen"
    r"|versions?)\b",
    rf"\b(?:variations?|variants?|tone|(?:another|different|new|more|\w+er) (?:stories|{PIECE}|take|ending|theme"
    r"|outcome|style|setting)|(?:change|expand|continue) the (?:story|ending)|me to (?:continue|write))\b",
    r"\b(?:it|this|something|anything) (?:\w+ )?(?:longer|shorter|darker|lighter|different|changed)",
    r"\b(?:anything else[\w' ]*|what you think|looking for|another(?: one)?|like more|let me know)\W*$",
    r"\b(?:(?:this|that) works|your (?:needs|brief|request)|had in mind)",
)
_LABEL = pattern(
    r"(?:(?:author|editor|writer)'s |edit(?:ing)? |a (?:quick|brief) )?notes?(?:\b[^:]{0,30}:|$)|n\.?b\.?:"
    r"|p\.?s\.?[: ]",
    r"(?:explanation|rationale|analysis|commentary|edits?|changes?|changed|kept|theme|course of action|outcome)(?::|$)",
    r"(?:please )?note that",
)
_OWN_WORK = pattern(
    r"(?:in )?(?:this|the) (?:(?:new|edited|revised|rewritten) (?:story|version)|version|edit|revision|rewrite)\b",
    r"i(?:'ve| have)? (?:only )?(?:changed|replaced|kept|edited|revised|rewr\w+|altered|preserved|swapped|left)\b",
    r"(?:only )?the (?:theme|outcome|ending|course of action)\b",
)
_NOTE_CUES = [
    (1, _EDITING),
    (1, pattern(r"\b(?:the|this|its) (?:\w+ )?(?:story|version|narrative|plot|setting|characters|wording|names)\b")),
    (1, pattern(r"\b(?:ending|outcome|how it ends|last (?:sentence|paragraph))\b")),
    (2, pattern(r"\b(?:theme|course of action|aspect|narration|everything else|the rest (?:is|alone|of the story))\b")),
    (1, pattern(r"\bthe original\b(?! (?!char|story|names)[a-z]{4})|\bonly (?:the|changed)\b")),
    (2, _REQUEST),
    (-2, _NARRATOR),
]


def is_afterword(line: str, following: str = "", set_off: bool = False) -> bool:
    """Whether this line, after a story, begins the assistant's remarks. `following` is the rest of the reply.

    Less is needed where a rule or brackets set it off.
    """
    line = plain(line)
    if _NOTES_BEGIN.match(line):
        return True
    # A case file has notes and an outcome too, so a label needs more.
    if label := _LABEL.match(line):
        said = line[label.end() :].strip() or plain(following[:600])
        if weigh(said, _NOTE_CUES) + 1 + set_off >= ENOUGH:
            return True
    if len(following) > 400:
        return False
    if _CLOSING.match(line):
        return not following or is_afterword(following, set_off=True)
    if _ONLY_AFTERWORD.match(line):
        return True
    if _OFFER.match(line):
        return bool(_SERVICE.search(line) or (set_off and not following)) and not _NARRATOR.search(line)
    return bool(set_off or _OWN_WORK.match(line)) and weigh(line, _NOTE_CUES) + set_off >= ENOUGH


_THINKS_ALOUD = pattern(
    r"(?:(?:okay|ok|alright|so|hmm|first)[,.] )*(?:(?:the )?user (?:wants|is asking|asks|has asked) (?:me|us|for|an? )"
    rf"|(?:we|i) (?:need|have|must|should)(?: to)? (?:write|produce|craft|edit|output) (?:[\w-]+,? ){{1,4}}{PIECE}"
    r"[^.]{0,80}(?:\d+ words|brief|theme|outcome)"
    r"|let(?:'s| me) (?:think|plan|tackle|break)[^.]{0,40}(?:brief|prompt|request|story|step by step))",
    r"\W*(?:(?:thinking|thought) process|reasoning|thinking)\W*(?::|\.\.\.\W*\n)",
)
_LEFT_OVER = re.compile(
    r"\n[^\w\n]*(?:word count\W*\d|(?:version|option|draft|story) (?:2|b|two)\W*\n|(?:final )?story:)", re.I
)


def is_mixed_in(text: str) -> bool:
    """Whether planning, remarks or further drafts are part of the text, where no cut can remove them."""
    return bool(_THINKS_ALOUD.match(plain(text[:300])) or ("\n" in text and _LEFT_OVER.search(text)))
