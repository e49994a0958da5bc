import csv
import io
import json
import pickle
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storygen import StorygenError
from storygen.inputs.stories import Triple, read_every_story, read_stories, read_triples
from storygen.inputs.tables.any_file import read_records

STORIES = ['"Run," said Zoë; he ran.\n\nThe café burned — twice.', "A king, a fool\tand a goat swap hats.", "It ends."]
TRIPLES = [Triple(*STORIES, True), Triple(*STORIES[::-1], False)]
HEADER = ["anchor_text", "text_a", "text_b", "text_a_is_closer"]
RECORDS = [dict(zip(HEADER, triple, strict=True)) for triple in TRIPLES]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
SEEDED = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(records):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), content)
    return content.getvalue()


def archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        file.writestr("stories.txt", "A story.")
    return content.getvalue()


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def labelled_with(true, false):
    return table([HEADER, [*TRIPLES[0][:3], true], [*TRIPLES[1][:3], false]])


CSV = table([HEADER, *TRIPLES])
FORMS = {
    "clean.jsonl": JSONL,
    "bom-crlf.jsonl": JSONL.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf16.jsonl": JSONL.encode("utf-16"),
    "utf16-no-mark.jsonl": JSONL.encode("utf-16-le"),
    "fenced.jsonl": f"```json\n{JSONL}```\n",
    "pretty.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "rows": RECORDS}),
    "columns.json": json.dumps({name: {"0": RECORDS[0][name], "1": RECORDS[1][name]} for name in HEADER}),
    "split.json": json.dumps({"columns": HEADER, "index": [0, 1], "data": TRIPLES}),
    "clean.csv": CSV,
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "semicolons.csv": "sep=;\n" + table([HEADER, *TRIPLES], ";"),
    "unicode.txt": table([HEADER, *TRIPLES], "\t").encode("utf-16"),
    "titled.csv": table([["Triples, for the anchor study"], ["Anchor"], [], HEADER, TRIPLES[0], [""] * 4, TRIPLES[1]]),
    "spelt.csv": table([["Anchor Text", " Text A", "text-b", "textAIsCloser"], *TRIPLES]),
    "indexed.csv": table([["", *HEADER], [0, *TRIPLES[0]], [1, *TRIPLES[1]]]),
    "joined.csv": table([HEADER, TRIPLES[0], HEADER, TRIPLES[1]]),
    "capitals.csv": labelled_with("TRUE", "FALSE"),
    "numbers.csv": labelled_with(1, "0.0"),
    "german.csv": labelled_with("WAHR", "FALSCH"),
    "sheets.xlsx": workbook(notes=[["Read me"]], data=[["A title"], [], HEADER, TRIPLES[0], [], TRIPLES[1]]),
    "misnamed.csv": workbook(data=[HEADER, *TRIPLES]),
    "clean.parquet": parquet(RECORDS),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_triples(tmp_path, name):
    assert read_triples(saved(tmp_path, name, FORMS[name]), labelled=True) == TRIPLES


FAULTS = {
    "empty.csv": (table([HEADER, TRIPLES[0], ["One.", " ", "Two.", 1]]), "row 3: 'text_a' is empty"),
    "na.xlsx": (workbook(data=[HEADER, ["One.", "#N/A", "Two.", 1]]), "row 2: 'text_a' is empty (it holds '#N/A')"),
    "label.csv": (labelled_with("true", "B"), "row 3: 'text_a_is_closer' is 'B'"),
    "unlabelled.csv": (table([HEADER[:3], STORIES]), "no column 'text_a_is_closer'"),
    "twice.csv": (table([[*HEADER, "Text A"], [*TRIPLES[0], "Other."]]), "two columns are named 'text_a'"),
    "twice.jsonl": (JSONL.replace("{", '{"text_b": "Other.", '), "two columns are named 'text_b'"),
    "unquoted.csv": (",".join(HEADER) + "\nOne, more,Two,Three,true\n", "row 2: has 5 cells under a header of 4"),
    "open-quote.csv": (CSV + '"One,Two,Three,true\n', "row 4: a quote is not closed"),
    "headless.csv": (table([["The first story is long enough to be no title at all."] * 3]), "has no header row"),
    "cut.jsonl": (JSONL[:-20], "line 2: invalid JSON"),
    "number.jsonl": (JSONL + "7\n", "line 3: is not an object"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "surrogate.jsonl": (json.dumps(RECORDS[0] | {"text_a": "\ud800"}), "half a Unicode character"),
    "mixed.jsonl": (JSONL.encode() + JSONL.encode("cp1252"), "line 3: is not UTF-8"),
    "two.xlsx": (workbook(dev=[HEADER, *TRIPLES], test=[HEADER, *TRIPLES]), "'dev', 'test' could each be meant"),
    "cut.parquet": (parquet(RECORDS)[:-30], "damaged or cut short"),
    "archive.zip": (archive(), "no readable xlsx"),
    "pickle.jsonl": (pickle.dumps(RECORDS), "is a pickle"),
    "nothing.csv": ("\n", "has no rows"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_place(tmp_path, name):
    content, message = FAULTS[name]
    with pytest.raises(StorygenError, match=re.escape(message)):
        read_triples(saved(tmp_path, name, content), labelled=True)


def test_labels_are_not_read_unless_asked_for(tmp_path):
    triples = read_triples(saved(tmp_path, "a.csv", labelled_with("", "?")), labelled=False)
    assert triples == [triple._replace(a_is_closer=None) for triple in TRIPLES]


def test_a_single_column_keeps_its_unquoted_commas_and_tells_of_blank_rows(tmp_path, caplog):
    path = saved(tmp_path, "a.csv", "Text\nOne, two; three.\n\nFour, five.\n")
    assert read_stories(path) == ["One, two; three.", "Four, five."]
    assert "row 3" in caplog.text
    with pytest.raises(StorygenError, match="row 3: 'text' is empty"):
        read_stories(saved(tmp_path, "b.csv", table([["text"], ["One."], [""], ["Two."]])))


def test_neither_a_title_nor_a_row_is_taken_for_the_header(tmp_path):
    assert read_stories(saved(tmp_path, "a.csv", "Summary\ntext\nOne.\n")) == ["One."]
    assert read_stories(saved(tmp_path, "b.csv", ",text,kind\n0,One.,summary\n1,Two.,plot\n")) == ["One.", "Two."]


def test_a_lone_rows_list_is_not_taken_for_the_stories(tmp_path):
    row = {"blurb": "The miller sells his shadow and spends his life buying it back.", "tags": ["fable", "short"]}
    assert read_stories(saved(tmp_path, "a.jsonl", json.dumps(row))) == [row["blurb"]]


def test_a_cell_is_named_as_a_spreadsheet_names_it(tmp_path):
    rows = [["A title"], [], ["id", None, "Text"], [1, None, "One."]]
    for path in (saved(tmp_path, "a.csv", table(rows)), saved(tmp_path, "a.xlsx", workbook(data=rows))):
        assert next(read_records(path, ["text"])).cell("text").endswith("row 4, cell C4")
    path = saved(tmp_path, "a.jsonl", JSONL)
    assert next(read_records(path, HEADER)).cell("text_a") == f"{path}, line 1"


def test_bare_tabs_keep_a_storys_own_quotes(tmp_path):
    assert read_stories(saved(tmp_path, "a.tsv", 'id\ttext\n1\t"Go," he said.\n')) == ['"Go," he said.']


def test_the_story_column_is_found_or_asked_for(tmp_path):
    long = "The miller sells his shadow and spends his life buying it back."
    assert read_stories(saved(tmp_path, "a.csv", table([["Title", "Blurb"], ["Shadow", long]]))) == [long]
    both = saved(tmp_path, "b.csv", table([["plot", "Short Summary", "summary"], [long, "Brief.", long]]))
    assert read_stories(both, "short summary") == ["Brief."]
    with pytest.raises(StorygenError, match=r"unclear which column .*plot, summary"):
        read_stories(both)
    with pytest.raises(StorygenError, match="Did you mean 'plot'"):
        read_stories(both, "plots")
    with pytest.raises(StorygenError, match="unclear which column"):
        read_stories(saved(tmp_path, "c.csv", "id\n1\n2\n"))


def test_a_folder_is_read_in_the_order_of_its_names(tmp_path, caplog):
    for name, story, encoding in zip(("2.txt", "10.TXT", "a.md"), STORIES, ("cp1252", "utf-16", "utf-8"), strict=True):
        saved(tmp_path, name, (story + "\n").replace("\n", "\r\n").encode(encoding))
    saved(tmp_path, "._2.txt", b"\0")
    saved(tmp_path, "3.docx", b"PK")
    assert read_stories(tmp_path) == STORIES
    assert "3.docx" in caplog.text
    saved(tmp_path, "4.txt", "\n")
    with pytest.raises(StorygenError, match=r"4\.txt is empty"):
        read_stories(tmp_path)


def test_a_text_file_has_one_story_to_a_line(tmp_path):
    assert read_stories(saved(tmp_path, "a.txt", "One, two.\n\nThree.\n")) == ["One, two.", "Three."]
    with pytest.raises(StorygenError, match="unclear where a story ends"):
        read_stories(saved(tmp_path, "b.txt", "One\ntwo.\n\nThree.\n"))


def test_every_story_of_triples_or_of_stories(tmp_path):
    assert read_every_story(saved(tmp_path, "a.csv", CSV)) == STORIES
    assert read_every_story(saved(tmp_path, "b.json", json.dumps(STORIES * 2))) == STORIES


@pytest.mark.slow
@SEEDED
@given(
    st.lists(st.text("ab ,;|\t\n\"'é€\u2028#", max_size=20).map(lambda text: f"x{text}x"), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_any_stories_survive_any_delimiter(tmp_path_factory, stories, delimiter, encoding, numbered):
    rows = [["id", "text"], *enumerate(stories)] if numbered else [["text"], *zip(stories)]
    path = saved(tmp_path_factory.getbasetemp(), "any.csv", table(rows, delimiter).encode(encoding))
    assert read_stories(path) == stories


@pytest.mark.slow
@SEEDED
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 10_000), st.integers(0, 30), st.binary(max_size=4))
def test_a_damaged_file_gives_triples_or_a_message(tmp_path_factory, name, place, cut, noise):
    content = FORMS[name] if isinstance(FORMS[name], bytes) else FORMS[name].encode()
    place %= len(content)
    path = saved(tmp_path_factory.getbasetemp(), name, content[:place] + noise + content[place + cut :])
    try:
        triples = read_triples(path, labelled=True)
    except StorygenError as error:
        assert name in str(error)
    else:
        assert all(triple.anchor and triple.a and triple.b for triple in triples)
