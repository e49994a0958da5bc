import bz2
import datetime
import gzip
import io
import json
import lzma
import re
import shutil
import tarfile
import tracemalloc
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from storygen import StorygenError
from storygen.inputs import compression
from storygen.inputs.given import as_corpus
from storygen.inputs.hub_download import hub_id
from storygen.inputs.sources import table_files
from storygen.inputs.stories import read_stories, stream_stories

CORPORA = Path(__file__).parents[1] / "fixtures/corpora"
TALES = [
    "Ines sells her ferry to pay for a bridge. The town forgets to invite her to the opening. "
    "She rows across alone that night.",
    "A clerk finds a second set of books. He hides them and is promoted. Years later his own clerk finds them.",
    "Two sisters inherit one orchard. They fence it down the middle. "
    "A frost takes both halves and they leave together.",
]
A, B, C = TALES
LINES = [tale.replace(". ", ".\n") for tale in TALES]
JSONL = "".join(json.dumps({"text": tale}) + "\n" for tale in TALES)


def saved(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def book(tale, start="*** START OF THE PROJECT GUTENBERG ***", end="*** END OF THE PROJECT GUTENBERG ***"):
    return f"Title: X\n\n{start}\n\n{tale}\n\n{end}\n\nTerms of use.\n"


def tar():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as file:
        file.addfile(tarfile.TarInfo("plots.txt"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "stories"),
    {
        "gutenberg": LINES,
        "gutenberg/pg2.txt": LINES[1:2],
        "endoftext.txt": LINES,
        "wikiplots/plots": [tale.replace(".", "") for tale in LINES],
        "wikiplots/plots.txt": [tale.replace(".", "") for tale in LINES],
        "plot_summaries.txt": TALES,
        "booksummaries.txt": TALES,
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_public_layout_gives_its_stories(name, stories):
    assert read_stories(CORPORA / name) == stories


FORMS = {
    "a.jsonl.gz": gzip.compress(JSONL.encode()),
    "a.jsonl.bz2": bz2.compress(JSONL.encode("utf-16")),
    "a.txt.xz": lzma.compress("\n".join(TALES).encode()),
    "packed.csv": gzip.compress("\n".join(["text", *TALES]).encode()),
    "inline.txt": "".join(f"<|startoftext|>{tale}<|endoftext|>" for tale in TALES),
    "opened.txt": "".join(f"</s>\r\n\r\n{tale}\r\n" for tale in TALES),
    "rules.txt": f"{A}\n\n-----\n\n{B}\n--------\n{C}\n",
    "fortunes": "\n%\n".join(TALES),
    "the-end.txt": "".join(f"{tale}\nTHE END\n\n" for tale in TALES),
    "plots.source": "\n<EOS>\n".join(TALES),
    "books.txt": "".join(map(book, TALES)),
    "ids.tsv": "".join(f"tt0{number}\t{tale}\n" for number, tale in enumerate(TALES)),
    "titled-ids.txt": "Plots\n\n" + "".join(f"{number}\t{tale}\n" for number, tale in enumerate(TALES)),
    "no-first-id.txt": f"n/a\t{A}\n2\t{B}\n3\t{C}\n",
    "comma-ids.txt": f"1,{A}\n2,{B}\n3,{C}\n",
    "ids.csv": "".join(f'{number},"{tale}"\n' for number, tale in enumerate(TALES)),
    "titles.txt": "".join(f"The Tale\t{tale}\n" for tale in TALES),
    "kinds.txt": "".join(f"{number}\tplot\t{tale}\n" for number, tale in enumerate(TALES)),
    "genres.txt": "".join(f"{n}\t{json.dumps(dict.fromkeys('abcdef', 'A b'))}\t{x}\n" for n, x in enumerate(TALES)),
    "headed.txt": "Film\tBlurb\n" + "".join(f"The Tale\t{tale}\n" for tale in TALES),
    "commas.txt": "id,text\n" + "".join(f"{number},{tale}\n" for number, tale in enumerate(TALES)),
    "indented.txt": "".join(f"\t{tale}\n" for tale in TALES),
    "cells.jsonl": "".join(json.dumps({"text": book(tale)}) + "\n" for tale in TALES),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_tales(tmp_path, name):
    assert read_stories(saved(tmp_path, name, FORMS[name])) == TALES


@pytest.mark.parametrize(
    "lines",
    [
        ["Plot, counterplot, and ruin followed the old king to his grave.", "One, two, three.", "Four, five, six."],
        [A, "Story, song, rumour", B],
        ["It ends.", "Summary", "It begins."],
        ["Rain, wind, snow", "One, two, three.", "Four, five, six."],
        ["1984, a clerk finds a second set of books.", "1985, he hides them and is promoted."],
        [A, "She said, text, and he did.", "Well, story, or so."],
    ],
)
def test_prose_with_commas_is_no_table(tmp_path, lines):
    assert read_stories(saved(tmp_path, "a.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(JSONL.encode())[:-20], "damaged or cut short"),
        (gzip.compress(b"\n" * 3_000_000), "over 200 times its size"),
        ('["One.",\n]', "a comma after the last item"),
        (tar(), "is an archive"),
        (f"{A}\n=====\n{B}\n* * *\n{C}\n", "unclear which of the lines"),
        (f"{A}\n<EOS>\n<EOS>\n{B}\n", "line 3 is empty"),
        (f"1\t{A}\t{B}\n2\t{B}\t{C}\n", "(column_2, column_3)"),
    ],
    ids=range(7),
)
def test_what_is_damaged_or_ambiguous_is_refused(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(compression, "FREE_BYTES", 1_000_000)
    with pytest.raises(StorygenError, match=re.escape(message)):
        read_stories(saved(tmp_path, "a.txt", content))


def test_a_first_story_may_be_as_short_as_a_columns_name(tmp_path):
    assert read_stories(saved(tmp_path, "a.tsv", f"1\tPlot\n2\t{A}\n3\t{B}\n")) == ["Plot", A, B]


def test_headerless_stories_need_no_spaces(tmp_path):
    tale = "龍が村を守ったが、村人はその恩を忘れた。"
    assert read_stories(saved(tmp_path, "a.txt", f"1\t{tale}\n2\t{tale}\n")) == [tale, tale]


def test_a_folder_keeps_scene_breaks_and_names_what_it_leaves(tmp_path, caplog):
    saved(tmp_path, "1.txt", f"{A}\n\n* * *\n\n{B}")
    old = book(C, "***START OF THIS PROJECT GUTENBERG EBOOK A\nLONG TITLE***", "End of Project Gutenberg's Tale")
    saved(tmp_path, "test.txt.gz", gzip.compress(old.encode()))
    for name in ("README.md", "more/3.txt", "notes.csv"):
        saved(tmp_path, name, "Not this.")
    assert [(story.id, story.text) for story in stream_stories(tmp_path)] == [
        ("1.txt", f"{A}\n\n* * *\n\n{B}"),
        ("test.txt.gz", C),
    ]
    assert "README.md, more, notes.csv" in caplog.text


def test_a_folder_of_shards_is_read_whole():
    assert len(read_stories(CORPORA / "mixed_gz", "anchor")) == 6


def test_a_saved_dataset_gives_its_own_files_and_not_its_held_out_split(tmp_path, caplog):
    anchors = read_stories(CORPORA / "saved_to_disk/data-00000-of-00001.arrow", "anchor")
    assert anchors[0].startswith(A)
    for split in ("train", "test"):
        shutil.copytree(CORPORA / "saved_to_disk", tmp_path / split)
    shutil.copy(tmp_path / "train/data-00000-of-00001.arrow", tmp_path / "train/cache-0.arrow")
    saved(tmp_path, "dataset_dict.json", '{"splits": ["train", "test"]}')
    assert read_stories(tmp_path, "anchor") == read_stories(tmp_path / "train", "anchor") == anchors
    assert "test/data-00000" in caplog.text


def test_a_story_comes_with_its_source_and_other_columns(tmp_path, monkeypatch):
    row = {"Story ID": 7.0, "Title": "Ferry", "Plot": A, "source": "https://example.org/7", "Score": float("nan")}
    pq.write_table(pa.Table.from_pylist([row | {"Seen": [datetime.date(2020, 1, 2)]}]), tmp_path / "a.parquet")
    monkeypatch.setenv("HOME", str(tmp_path))
    (story,) = stream_stories("~/a.parquet")
    assert (story.text, story.id, story.title, story.url) == (A, "7", "Ferry", "https://example.org/7")
    assert story.columns == {k: v for k, v in row.items() if k != "Plot"} | {"Score": None, "Seen": ["2020-01-02"]}
    assert [story.id for story in stream_stories(CORPORA / "booksummaries.txt")] == ["600", "601", "602"]
    assert [story.columns for story in as_corpus([A, {"Text": B, "Year": 1950}])] == [{}, {"Year": 1950}]


def test_unusable_rows_are_handed_on_only_when_asked(tmp_path):
    rows = [{"text": A}, {"text": B}, {"text": " ", "id": 3}, {}, {"text": 5}, {"text": "ab" * 500_001}, {"text": "\0"}]
    path = saved(tmp_path, "a.jsonl", "\n".join(['{"text": "cut', *map(json.dumps, rows), "7", '{"text": "cut']))
    stories = list(stream_stories(path, keep_unusable=True))
    problems = ["unreadable", None, None, "empty", "empty", "not_text", "too_long", *["unreadable"] * 3]
    assert [story.problem for story in stories] == problems
    assert (stories[3].text, stories[3].id, stories[3].where) == ("", "3", f"{path}, line 4")
    with pytest.raises(StorygenError, match="line 1: invalid JSON"):
        read_stories(path)
    table = saved(tmp_path, "a.csv", f"id,text\n1,One, two\n2,{A}\n3,One\0\n")
    assert [story.problem for story in stream_stories(table, keep_unusable=True)] == ["unreadable", None, "unreadable"]
    for name, content in {"1.txt": b"\0\1\2", "2.txt": "", "3.txt": A}.items():
        saved(tmp_path, name, content)
    assert [story.problem for story in stream_stories(tmp_path, keep_unusable=True)] == ["unreadable", "empty", None]


@pytest.mark.slow
@pytest.mark.parametrize("line", [json.dumps({"text": A * 20}), A * 20, f"{A * 20}\n<EOS>", f"1\t{A * 20}"], ids=len)
def test_a_file_is_never_held_whole(tmp_path, line):
    path = saved(tmp_path, "a.txt", f"{line}\n" * 1500)
    read_stories(CORPORA / "booksummaries.txt")
    tracemalloc.start()
    count = sum(1 for _ in stream_stories(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1500
    assert peak < path.stat().st_size / 2


def test_a_hub_name_is_told_from_a_path():
    names = ["lab/plots", "hf://datasets/lab/plots/", "https://huggingface.co/datasets/lab/plots/tree/main/en"]
    assert {hub_id(name) for name in names} == {"lab/plots"}
    assert {hub_id(name) for name in ("data/run", "lab/a.jsonl.gz", "~/plots", "plots", Path("lab/plots"))} == {None}
    with pytest.raises(StorygenError, match="no such file or folder"):
        table_files("lab/plots.csv")


@pytest.mark.slow
def test_a_hub_dataset_gives_its_tables_or_the_part_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(tmp_path))
    for name, tale in {"en/train.csv": A, "en/test.csv": B, "fr/train.csv": C, "notes.txt": B}.items():
        saved(tmp_path, name, f"text\n{tale}\n")
    assert read_stories("lab/plots") == [A, C]
    assert read_stories("hf://datasets/lab/plots/fr") == [C]
    assert read_stories("hf://datasets/lab/plots/en/test.csv") == [B]
