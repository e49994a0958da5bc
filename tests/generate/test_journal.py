import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storygen import StorygenError
from storygen.generate.journal import Block
from storygen.generate.records import Record, decode, encode

seeded = settings(derandomize=True, deadline=None, database=None)
texts = st.lists(st.text(min_size=1), min_size=1, max_size=6)


def record(number, text):
    return Record(number, "anchor", "write", 0, 0, f"key{number}", 1.5, 10, 20, text=text)


def read_back(content):
    with TemporaryDirectory() as folder:
        Path(folder, "000000").mkdir()
        Path(folder, "000000", "job.jsonl").write_bytes(content)
        block = Block(Path(folder), 0)
    return [history.records[0] for history in block.histories.values()], block.damage


@seeded
@given(st.text())
def test_any_text_is_one_line_and_comes_back(text):
    line = encode(record(0, text))
    assert line.count(b"\n") == 1
    assert decode(line) == record(0, text)


@seeded
@given(texts, st.data())
def test_a_cut_anywhere_keeps_every_whole_line_and_is_no_damage(stories, data):
    written = [record(*entry) for entry in enumerate(stories)]
    content = b"".join(map(encode, written))
    cut = data.draw(st.integers(0, len(content)))
    assert read_back(content[:cut]) == (written[: content[: cut + 1].count(b"\n")], [])


@seeded
@given(texts, st.data())
def test_a_changed_byte_is_reported_and_costs_only_its_line(stories, data):
    written = [record(*entry) for entry in enumerate(stories)]
    lines = [bytearray(encode(entry)) for entry in written]
    hit = data.draw(st.integers(0, len(lines) - 1))
    place = data.draw(st.integers(0, len(lines[hit]) - 2))
    lines[hit][place] = data.draw(st.integers(0, 255).filter(lambda byte: byte not in (10, lines[hit][place])))
    expected = written[:hit] + written[hit + 1 :], [f"journal/000000/job.jsonl, line {hit + 1}"]
    assert read_back(b"".join(lines)) == expected


def test_windows_line_endings_are_no_damage():
    assert read_back(encode(record(0, "a\nb")).replace(b"\n", b"\r\n")) == ([record(0, "a\nb")], [])


def test_a_job_appends_only_to_its_own_file(tmp_path):
    for number in range(2):
        block = Block(tmp_path, 0)
        block.append(record(number, "text"))
        block.close()
    assert [path.read_bytes().count(b"\n") for path in tmp_path.glob("*/*")] == [1, 1]


def test_a_failed_sync_is_reported(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(122, "Disk quota exceeded")

    block = Block(tmp_path, 0)
    block.append(record(0, "text"))
    monkeypatch.setattr(os, "fsync", fail)
    for step in (block.sync, block.close):
        with pytest.raises(StorygenError, match="Disk quota exceeded"):
            step()
