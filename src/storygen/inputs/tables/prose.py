"""Stories in a file of plain text: between separators, as whole books, or one to a line."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby, islice
from operator import itemgetter

from storygen.errors import StorygenError
from storygen.inputs.tables.record import BOOK_END, BOOK_START, MAX_STORY_CHARACTERS, Record, shown
from storygen.inputs.text import TextFile

log = logging.getLogger("storygen")

# The tokens of language models' corpora, which may also stand within a line.
_OPENING = re.compile(r"\A\s*<\|?(bos|sos|s|(start|begin)[_ ]?of[_ ]?(text|story))\|?>", re.I)
_CLOSING = re.compile(r"[<\[]\|?(?:eo[sdt]|sep|/s|end(?:[_ ]?of[_ ]?(?:text|story|document))?)\|?[>\]]", re.I)
# A line such as `-----`, `* * *`, `%`, `THE END` or `<STORY>`. An ellipsis or a lone dash is not one.
_RULE = re.compile(r"\s*+(?:(?:[-=*_~#%@+|\u2014]\s*+){2,}+|[%#]|[-=*# ]*+(?:THE )?END[-=*#. ]*+|<[^<>]{1,30}>)\s*+")
_BOOK = "the end of a book"


def is_divided(text: TextFile) -> bool:
    """Whether its first lines have a mark that no table has."""
    return any(_CLOSING.fullmatch(line.strip()) or BOOK_START.match(line) for line in islice(text, 2000))


def prose_records(text: TextFile, *, one_story: bool = False) -> Iterator[Record]:
    """In a file that should hold `one_story`, a rule is a scene break and only a closing token divides it."""
    tokens: Counter[str] = Counter()
    rules: Counter[str] = Counter()
    gaps, last, books = set(), 0, 0
    for number, line in enumerate(text, 1):
        if line.isspace():
            continue
        if last:
            gaps.add(number > last + 1)
        last = number
        books += bool(BOOK_START.match(line))
        if "<" in line or "[" in line:
            tokens.update(_CLOSING.findall(line))
        if _RULE.fullmatch(line):
            rules[_rule(line)] += 1
    if books or (one_story and not tokens):
        return _divided(text, _BOOK if books > 1 else "")
    if len(rules) > 1 and not tokens:
        raise StorygenError(
            f"{text.path}: it is unclear which of the lines {shown(list(rules))} ends a story. "
            "Close each story with a line that reads <EOS>."
        )
    if marks := tokens or rules:
        mark = marks.most_common(1)[0][0]
        log.info("Reading %s as stories divided by %s.", text.path, shown(mark))
        return _divided(text, mark)
    if len(gaps) > 1:
        raise StorygenError(
            f"{text.path}: has blank lines between some lines only, so it is unclear where a story ends. "
            "Put one story on each line, close each with a line that reads <EOS>, or give a folder of story files."
        )
    log.info("Reading each line of %s as one story.", text.path)
    return (Record(f"{text.path}, line {n}", {"text": line}) for n, line in enumerate(text, 1) if line.strip())


def _rule(line: str) -> str:
    """Rules typed by hand differ in length."""
    return re.sub(r"(\W|_)\1{3,}", r"\1\1\1", line.strip())


def _pieces(text: TextFile, mark: str) -> Iterator[tuple[int, int, str]]:
    """The text around the marks: each piece after the number of marks before it, and its line's number."""
    marks = 0
    for number, line in enumerate(chain(text, [""]), 1):
        if _CLOSING.fullmatch(mark):
            pieces = line.split(mark)
        elif mark == _BOOK:
            pieces = [line, ""] if BOOK_END.match(line) and line.lstrip().startswith("*") else [line]
        else:
            pieces = ["", ""] if mark and _RULE.fullmatch(line) else [line]
        yield from ((marks + place, number, piece) for place, piece in enumerate(pieces))
        marks += len(pieces) - 1


def _divided(text: TextFile, mark: str) -> Iterator[Record]:
    missing = None
    for marks, pieces in groupby(_pieces(text, mark), key=itemgetter(0)):
        if missing:
            yield missing
        kept, size, start = [], 0, 0
        for _, number, piece in pieces:
            start = start if size else number
            # No more is kept than it takes to see that a story is too long.
            if size <= 2 * MAX_STORY_CHARACTERS and (size or piece.strip()):
                kept.append(piece)
                size += len(piece)
        story = _OPENING.sub("", "".join(kept))
        record = Record(f"{text.path}, line {start}" if mark else str(text.path), {"text": story})
        # A mark may open the file or close it, but two in a row stand around a missing story.
        missing = record if marks and not size else None
        if not mark or (size and (mark != _BOOK or BOOK_START.search(story))):
            yield record
