"""Removing what a chat model puts around a story. Text without any comes back unchanged."""

import json
import re
from contextlib import suppress

from storygen.backends.cleaning.remarks import WORD_COUNT, is_afterword, is_preamble

_TAGS = r"(?:\w+_)?(?:story|answer|output|response|final|result|text|version|outline)"
_OPENING_TAG = re.compile(rf"<({_TAGS})(?: [^<>]*)?>", re.I)
_STRAY_TAG = re.compile(rf"\A<{_TAGS}>|</{_TAGS}>\Z|<(title|h[1-3])>[^<>]*</\1>", re.I)
_FENCED = re.compile(r'^(```+|~~~+|""")[\w-]*[ \t]*\n(.*?)\n?[ \t]*\1[ \t]*$', re.S | re.M)
_RULE = re.compile(r'(?:[-*_=~#\u2014\u2013\u2500\u2042] *){3,}[a-z]{0,9}|`{3,}[\w-]*|"""|\x27{3}|[\u2014\u2042]')
_HEADING = re.compile(r"(#{1,6}) +\S.{0,120}|(\*\*|__)(?:(?!\2).){1,100}\2:?|([*_])[^*_]{1,80}(?<![.!?])\3|《.{1,40}》")
_TITLE_LABEL = r"(?:story )?(?:title|chapter (?:1|one|i)|titre|título|titel|headline|标题)(?:\s*[:\uff1a]| - ).{0,120}"
_STYLE_LABEL = re.compile(r"(?:outcome|course|setting|length|sentences|style)\s*:", re.I)
_BRIEF_LABEL = r"(?:theme|course of action|narration|word count|genre)\s*:.{1,200}"
# The first line of a letter, a diary or a file is no title.
_NO_TITLE = re.compile(
    r"\d|[.,:;!\u2026\u2014\u3002\uff01\uff1f\u300d]\W*$|^(?:dear|my dear|to|hi|hello|once upon)\b|^\w+:"
    r"|\b(?:entry|file|log|report|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b",
    re.I,
)
_BOLD = re.compile(r"(?<![\w*])(\*\*\*?|__)(?=[^\s*_])(.{1,300}?)(?<=[^\s*_])\1(?![\w*])")
_HEADING_MARK = re.compile(r"^#{1,6} +(?=.{1,80}$)", re.M)
_ENCLOSED = re.compile(r'"([^"]+)"|\*\*([^*]+)\*\*|\u201c([^\u201c\u201d]+)\u201d|\*([^*]+)\*|_([^_]+)_')
_INLINE_TITLE = re.compile(r"\*\*(?:The|An?) [^*\d]{1,60}\*\* [\u2014\u2013-] (?=[A-Z])")
_BREAK = re.compile(r"(?:[.!?:][\"\u201d*)]*|\))[ \t]+")
_LAST_COUNT = re.compile(rf"[*_]*[(\[]{WORD_COUNT}\.?[)\]][*_.]*$", re.I)
_DECORATION = " \t*_#>()[]~=\u2014\u2013-"


def unwrap(text: str, anchor: str = "") -> str:
    """A line that is also the `anchor`'s stays, since a negative repeats its anchor."""
    lines = _without_tail(_without_head(_inside(text).split("\n"), anchor), set(anchor.split("\n")))
    if lines[0].startswith(("#", "**")):
        # It may have passed for one of several headings, of which the others belonged to the remarks.
        lines = _without_head(lines, anchor)
    story = _trim_last_line("\n".join(lines).strip(), anchor)
    # A text may be one long quotation, so straight quotes count as wrapping only beside some other.
    if (enclosed := _ENCLOSED.fullmatch(story)) and not (enclosed[1] and story == text):
        story = enclosed[enclosed.lastindex or 0]
    return _plain(story)


def _inside(text: str) -> str:
    """The story within tags, a code fence or a JSON object."""
    if "<" in text:
        for _ in range(3):
            if (tag := _OPENING_TAG.search(text)) and text.count(closing := f"</{tag[1]}>") == 1:
                text = text[tag.end() :].partition(closing)[0].strip()
        text = _STRAY_TAG.sub("", text).strip()
    if "```" in text or "~~~" in text or '"""' in text:
        fenced = [block[2] for block in _FENCED.finditer(text)]
        if len(fenced) == 1 and len(fenced[0]) > len(text) / 2:
            text = fenced[0].strip()
        elif text.startswith("```") and text.endswith("```") and "\n" not in text:
            text = text.strip("` ")
    if text.startswith("{") or (text.startswith('"') and "\\" in text):
        with suppress(ValueError, RecursionError):
            value = json.loads(text, strict=False)
            if isinstance(value, dict):
                stories = [part for key, part in value.items() if re.fullmatch(f"{_TAGS}|content", key, re.I)]
                value = stories[0] if len(stories) == 1 else None
            text = value.strip() if isinstance(value, str) else text
    return text


def _without_head(lines: list[str], anchor: str) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line.strip()][:60]
    for place, number in enumerate(filled[:15]):
        line, later = lines[number].strip(), [lines[other].strip() for other in filled[place + 1 :]]
        if f"\n{line}\n" in f"\n{anchor}\n":
            return lines[number:]
        rest = _without_lead_in(line, anchor)
        # What follows a lead-in on its line is the story, unless it is short and more follows.
        if not later or (rest != line and len(rest.split()) > 25):
            return [rest, *lines[number + 1 :]]
        set_off = bool(_RULE.fullmatch(later[0]))
        # A case file may open with an outcome, but not with a theme.
        described = _STYLE_LABEL.match(_bare(line)) and any(
            re.match(_BRIEF_LABEL, _bare(one), re.I) for one in lines[:number]
        )
        if not (described or _is_front_matter(line) or is_preamble(_bare(line), set_off) or _is_title(rest, later)):
            return [rest, *lines[number + 1 :]] if rest != line else lines[number:]
    return lines


def _is_front_matter(line: str) -> bool:
    bare = _bare(line)
    return any(re.fullmatch(form, bare, re.I) for form in (_TITLE_LABEL, _BRIEF_LABEL, WORD_COUNT)) or bool(
        _RULE.fullmatch(line)
    )


def _is_title(line: str, later: list[str]) -> bool:
    """A heading is none if it is the first of several that divide the story."""
    kind = _heading_kind(line)
    if kind is None:
        return False
    return kind not in map(_heading_kind, later[1:-1]) or _heading_kind(later[0]) is not None


def _heading_kind(line: str) -> str | None:
    if marked := _HEADING.fullmatch(line):
        return marked[1] or marked[2] or marked[3] or "book"
    if len(line) > 80 or _NO_TITLE.search(line):
        return None
    words = line.strip('"\u201c\u201d').split()
    capitalised = all(not word[0].islower() for word in words if len(word) > 4)
    most = (12 if len(words) > 2 or "?" not in line else 0) if capitalised else 0 if re.search("[,?]", line) else 5
    quoted_question = "?" in line and line[0] in '"\u201c'
    return "plain" if 0 < len(words) <= most and not words[0][0].islower() and not quoted_question else None


def _without_tail(lines: list[str], own: set[str]) -> list[str]:
    for number in range(max(1, len(lines) - 30), len(lines)):
        line = lines[number].strip()
        if not line or line in own:
            continue
        above = next((other.strip() for other in reversed(lines[:number]) if other.strip()), "")
        set_off = bool(_RULE.fullmatch(above)) or line[0] in "[(#"
        if is_afterword(_bare(line), _bare(" ".join(lines[number + 1 :])), set_off):
            lines = lines[:number]
            break
    while len(lines) > 1 and (not lines[-1].strip() or _RULE.fullmatch(lines[-1].strip())):
        lines = lines[:-1]
    return lines


def _without_lead_in(line: str, anchor: str) -> str:
    """Without a preamble that shares the story's first line."""
    start = title.end() if (title := _INLINE_TITLE.match(line)) else 0
    for stop in _BREAK.finditer(line, start, 240):
        lead_in = _bare(line[start : stop.end()])
        # "Of course!" alone may open a story.
        too_little = len(lead_in.split()) < 3 and not lead_in.endswith(":")
        if not too_little and is_preamble(lead_in) and not anchor.startswith(lead_in):
            start = stop.end()
    return line[start:]


def _trim_last_line(text: str, anchor: str) -> str:
    """Without remarks that share the story's last line."""
    for stop in _BREAK.finditer(text, max(text.rfind("\n") + 1, len(text) - 300, len(text) // 3)):
        rest = text[stop.end() :]
        spoken = text.count('"', 0, stop.end()) % 2 or rest.endswith(('"', "\u201d"))
        # In running text, "The end." and "Four words." are the narrator's.
        narrated = len(rest.split()) < 3 and rest[:1].isalnum() and ":" not in rest and not rest.isupper()
        if not spoken and not narrated and is_afterword(_bare(rest)) and not anchor.endswith(rest):
            return text[: stop.end()].rstrip()
    count = _LAST_COUNT.search(text, max(0, len(text) - 60)) if text.endswith((")", "]", "*", ").")) else None
    return text[: count.start()].rstrip() if count else text


def _plain(text: str) -> str:
    """Without Markdown. A single pair of asterisks stays, as plain text marks a ship's name so too."""
    if text.startswith(">") and all(line.startswith(">") or not line for line in text.split("\n")):
        text = re.sub(r"(?m)^> ?", "", text)
    if "**" in text or "__" in text:
        text = _BOLD.sub(r"\2", text)
    if "#" in text:
        text = _HEADING_MARK.sub("", text)
    return re.sub(r"[ \t]+\n", "\n", text).strip() if " \n" in text else text.strip()


def _bare(line: str) -> str:
    """A line without its emphasis, brackets and emoji."""
    line = line.replace("**", "").replace("*:", ":").replace(":*", ":")
    if not line.isascii():
        line = re.sub("[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]", "", line)
    bare = line.strip(_DECORATION)
    return f"{bare})" if bare.count("(") > bare.count(")") else bare
