"""Sorting out what --data holds."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from storygen.errors import StorygenError
from storygen.recipe.bundled import bundled
from storygen.training.material import Ranking, read_material

PLOTS = [{"id": number, "source": "here", "text": f"Plot {number}."} for number in range(4)]
RETELLINGS = [
    {"id": number, "outline": f"Outline {number}.", "retelling": f"Retold {number}.", "other_outcome": "Unused."}
    for number in range(3)
]
GROUP = {"ids": [2, 0, 1], "nearest": {"2": [1, 0], "0": [2]}}
NEAREST = {0: [2, 1], 1: [0]}


def save(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def test_a_folder_is_joined_by_id_and_keeps_its_tuples(tmp_path):
    save(tmp_path, plots=PLOTS, retellings=RETELLINGS, rankings=[GROUP], pairs=[{"anchor": "A.", "positive": "B."}])
    tuples, tellings, rankings = read_material([tmp_path, tmp_path / "rankings.jsonl"], True)
    assert tuples == [tmp_path / "pairs.jsonl"]
    assert tellings == [[f"Plot {n}.", f"Retold {n}.", f"Outline {n}."] for n in range(3)]
    assert rankings == [Ranking(["Plot 2.", "Plot 0.", "Plot 1."], NEAREST)]


def test_ids_stand_for_the_stories_beside_the_rankings_or_else_for_the_retellings(tmp_path):
    file = save(tmp_path, retellings=RETELLINGS, rankings=[GROUP]) / "rankings.jsonl"
    assert read_material(file, True) == (None, [], [Ranking(["Retold 2.", "Retold 0.", "Retold 1."], NEAREST)])
    save(tmp_path, plots=[plot | {"id": float(plot["id"])} for plot in PLOTS])
    assert read_material(file, True).rankings[0].stories == ["Plot 2.", "Plot 0.", "Plot 1."]
    save(tmp_path, others=[{"id": 1, "text": "Another."}])
    with pytest.raises(StorygenError, match="has the id '1', and so has another story"):
        read_material(file, True)
    assert read_material([file, tmp_path / "plots.jsonl"], True).rankings[0].stories[2] == "Plot 1."


def test_two_folders_may_use_the_same_ids(tmp_path):
    first = save(tmp_path / "first", plots=PLOTS, rankings=[GROUP])
    second = save(tmp_path / "second", retellings=RETELLINGS, rankings=[GROUP])
    material = read_material([first, second], False)
    assert [ranking.stories[0] for ranking in material.rankings] == ["Plot 2.", "Retold 2."]
    assert material.tellings[0] == ["Retold 0.", "Outline 0."]


def test_rankings_with_their_stories_read_alike_from_jsonl_parquet_and_csv(tmp_path):
    rows = [
        GROUP | {"stories": ["C.", "A.", "B."]},
        {"ids": [7, 8, 9], "nearest": {"7": [8]}, "stories": ["D.", "E.", "F."]},
    ]
    save(tmp_path, ranked=rows)
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "ranked.parquet")
    cells = [['"' + json.dumps(value).replace('"', '""') + '"' for value in row.values()] for row in rows]
    (tmp_path / "ranked.csv").write_text("\n".join(map(",".join, [rows[0], *cells])))
    for path in tmp_path.iterdir():
        assert read_material(path, False).rankings == [(["C.", "A.", "B."], NEAREST), (["D.", "E.", "F."], {0: [1]})]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ids": [2, 0, 0]}, "each only once"),
        ({"ids": [2, 0, None, 1]}, "each only once"),
        ({"ids": [2, 0, 1, 9]}, "no story beside this file has the id '9'"),
        ({"ids": "2 0 1"}, "not a list"),
        ({"nearest": [1]}, "not a mapping"),
        ({"nearest": {"2": [2]}}, "other ids of this row"),
        ({"nearest": {"2": [3]}}, "other ids of this row"),
        ({"nearest": {"2": 1}}, "other ids of this row"),
        ({"stories": ["A."]}, "has 3 ids but 1 stories"),
        ({"stories": ["A.", "", "C."]}, "is empty"),
        ({"format": 2}, "Upgrade storygen"),
    ],
)
def test_a_faulty_ranking_is_refused_by_its_line(tmp_path, change, message):
    with pytest.raises(StorygenError, match=f"rankings.jsonl, line 2: .*{re.escape(message)}"):
        read_material(save(tmp_path, plots=PLOTS, rankings=[GROUP, GROUP | change]), False)


def test_stories_alone_teach_nothing(tmp_path):
    with pytest.raises(StorygenError, match="storygen rank --from"):
        read_material(save(tmp_path, plots=PLOTS), True)


def test_the_sample_has_retellings_only_for_a_recipe_that_asks():
    assert read_material(None, False) == (sorted(bundled("data/sample").glob("*.jsonl")), [], [])
    material = read_material(None, True)
    assert [len(texts) for texts in material.tellings] == [2] * 1971
