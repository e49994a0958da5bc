"""Evaluations, searches and training results as text."""

from collections.abc import Iterable, Sequence
from typing import Any

from storygen.cli.output import plain
from storygen.embedding.significance import as_percent, selection_caution


def print_evaluation(result: dict[str, Any]) -> None:
    files = result.get("files") or [result | {"file": ""}]
    if "random" in result:
        _print_triples(result)
    else:
        print(plain(result["model"] + (f", against {result['against']['model']}" if "against" in result else "")))
        rows = [row for file in files for row in _score_rows(file["file"], file)]
        _print_scores("Set", rows + (_score_rows("All together", result) if "files" in result else []))
    for file in files:
        for column, parts in file.get("by", {}).items():
            rows = [row for value, part in parts.items() for row in _score_rows(_excerpt(value or "(empty)", 40), part)]
            _print_scores(f"{file['file']} by {column}".strip(), rows)


def _score_rows(name: str, result: dict[str, Any]) -> list[list[str]]:
    rival = result.get("against")
    rows = [[name, f"{result['n']:,}", "P@1" if "map" in result else "Accuracy", as_percent(result)]]
    rows[0] += [f"{rival['accuracy']:.2%}", *_difference(rival)] if rival else []
    if "map" in result:
        rows.append(["", "", "Mean average precision", f"{result['map']:.2%}"])
        rows[1] += [f"{rival['map']:.2%}", *_difference(rival["map_test"])] if rival else []
    return rows


def _print_scores(title: str, rows: list[list[str]]) -> None:
    header = (title, "n", "Measure", "Score (95% interval)", "Against", "Difference in points", "Paired test")
    _table(header[: len(rows[0])], rows)


def _difference(test: dict[str, Any]) -> list[str]:
    low, high = test["difference_interval"]
    return [f"{100 * test['difference']:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})", _p(test["p"])]


def _print_triples(result: dict[str, Any]) -> None:
    print(plain(f"{result['model']}: {as_percent(result)} on {result['n']:,} triples, with its 95% interval"))
    print(
        f"Random guessing: {as_percent(result['random'])}; the model differs from it with {_p(result['random']['p'])}"
    )
    if rival := result.get("against"):
        print(plain(f"{rival['model']}: {as_percent(rival)}"))
        print(
            f"McNemar's exact test: only the first model is right on {rival['only_model']} triples, "
            f"only the second on {rival['only_against']}; {_p(rival['p'])}"
        )
        print(f"Difference in points, with its 95% interval: {_difference(rival)[0]}")
    if len(result["weights"]) > 1:
        print(f"Head weights: {_weights(result['weights'])}")
        _table(
            ("Heads, equally weighted", "Accuracy"), [(name, as_percent(s)) for name, s in result["subsets"].items()]
        )
    _table(
        ("Answers", "Triples", "Mean margin", "Mean characters"),
        [
            (kind, str(group["n"]), f"{group['mean_margin']:.4f}", f"{group['mean_characters']:.0f}")
            for kind in ("right", "wrong")
            if (group := result[kind])["n"]
        ],
    )
    print(f"\nToo long for the model: {result['too_long']} of {result['stories']:,} stories. Ties: {result['ties']}.")
    for error in result["worst_errors"]:
        print(f"\nTriple {error['triple']}, wrong by {error['margin']:.3f}")
        for part in ("anchor", "closer", "chosen"):
            print(f"  {part}: {_excerpt(error[part], 108)}")


def print_answers(queries: Sequence[str], answers: Sequence[list[dict[str, Any]]]) -> None:
    for number, (query, matches) in enumerate(zip(queries, answers, strict=True), 1):
        if len(queries) > 1:
            print("\n" * (number > 1) + f"Query {number}: {_excerpt(query, 108)}")
        for match in matches:
            print(f"Story {match['story']}: {_similarity(match)}{_columns(match)}\n  {_excerpt(match['text'], 400)}")
        if not matches:
            print("No story matches.")


def print_pairs(pairs: Sequence[dict[str, Any]]) -> None:
    for pair in pairs:
        print(f"Stories {pair['first']['story']} and {pair['second']['story']}: {_similarity(pair)}", end="")
        for story in (pair["first"], pair["second"]):
            print(f"{_columns(story)}\n    {_excerpt(story['text'], 200)}", end="")
        print()
    if not pairs:
        print("No pair matches.")


def _similarity(match: dict[str, Any]) -> str:
    return f"{match['similarity']:.3f}" + (f" ({_weights(match['aspects'])})" if match["aspects"] else "")


def _columns(story: dict[str, Any]) -> str:
    """A line of the file's other columns, if it has any."""
    own = ("story", "similarity", "aspects", "text")
    cells = [
        _excerpt(f"{name}: {value}", 160) for name, value in story.items() if name not in own and value is not None
    ]
    return "\n  " + "; ".join(cells) if cells else ""


def print_training(result: dict[str, Any]) -> None:
    print(plain(f"Saved the model of step {result['best_step']:,} of {result['steps']:,} in {result['out']}"))
    print(f"Accuracy on {result['chosen_on']}, in {result['precision']}: {as_percent(result)}")
    print(f"Before training: {result['untrained_accuracy']:.2%}. Head weights: {_weights(result['weights'])}.")
    if caution := selection_caution(result["chosen"]):
        print(caution)
    _table(("Heads, equally weighted", "Accuracy"), [(name, as_percent(s)) for name, s in result["subsets"].items()])
    if recovery := result["recovery"]:
        rows = recovery["heads"] | {"random": recovery["random"]}
        _table(
            (f"Nearest centroid, {recovery['n']} held-out stories", *recovery["random"]),
            [(head, *(f"{value:.1%}" for value in row.values())) for head, row in rows.items()],
        )


def print_ablation(result: dict[str, Any]) -> None:
    print(f"Peak accuracy on {result['chosen_on']}. One run's 95% interval is up to {result['reach']:.1%} either way.")
    rows = [
        (row["variant"], str(row["n"] or ""), row["heads"], f"{row['mean']:.2%}", _deviation(row["deviation"]))
        for row in result["variants"]
    ]
    _table(("Variant", "Seeds", "Best heads", "Mean", "Standard deviation"), rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print(plain("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()))


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _deviation(deviation: float | None) -> str:
    return "" if deviation is None else f"{100 * deviation:.2f}"


def _weights(by_head: dict[str, float]) -> str:
    return plain(", ".join(f"{head} {value:.2f}" for head, value in by_head.items()))


def _excerpt(text: str, width: int) -> str:
    line = " ".join(text.split())
    return plain(line if len(line) <= width else line[: width - 3] + "...")
