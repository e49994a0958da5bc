"""A report in the terminal."""

import shutil
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from storygen.cli.output import plain


def print_report(report: Mapping[str, Any]) -> None:
    kind = "pairs" if report["tuples"] and not report["shortcuts"] else "tuples"
    print(plain(f"{report['source']}: {report['tuples']:,} {'accepted ' if report['funnel'] else ''}{kind}"))
    for title, text in [*_run_lines(report), *_text_lines(report)]:
        if text:
            _print_wrapped(f"  {title:<12}", text)
    if report["review"]:
        print_review(report["review"])
    print()
    for kind in ("warnings", "notes"):
        for finding in report[kind]:
            examples = ", ".join(map(str, finding["examples"][:6]))
            _print_wrapped(f"{kind[:-1].capitalize()}: ", finding["message"] + (examples and f" Ids: {examples}."))
            _print_wrapped(" " * (len(kind) + 1), finding["remedy"])
    if not report["warnings"]:
        print("No warnings.")
    if advice := report["export"]:
        _print_wrapped("Export: ", f"use `storygen export {advice['options']}`: {advice['reason']}.")
    print(plain(f"Page: {report['page']}"))


def print_review(figures: Mapping[str, Any]) -> None:
    from storygen.audit.review.figures import review_lines

    print("\nReview by people, with 95% intervals in brackets")
    for label, text in review_lines(figures):
        print(f"  {label:<48}{text}")


def _print_wrapped(start: str, text: str) -> None:
    wrapper = textwrap.TextWrapper(
        min(120, max(60, shutil.get_terminal_size((120, 24)).columns)), start, " " * len(start)
    )
    wrapper.break_on_hyphens = False
    print(wrapper.fill(plain(text)))


def _run_lines(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if funnel := report["funnel"]:
        yield "Funnel", ", ".join(f"{funnel[name]:,} {name}" for name in ("anchors", "accepted", "rejected", "pending"))
        yield "Rejected", "; ".join(f"{reason} {count:,}" for reason, count in funnel["rejections"].items())
        yield "Skipped", "; ".join(f"{reason} {count:,}" for reason, count in funnel["skipped"].items())
        drafts = list(funnel["failed_drafts"].items())
        more = f"; {len(drafts) - 6} more reasons" if len(drafts) > 6 else ""
        listed = "; ".join(f"{reason} {count:,}" for reason, count in drafts[:6])
        yield "Drafts", listed and f"failed for {listed}{more}. The page shows some of each."
        yield "Unusable", "; ".join(f"{reason} {count:,}" for reason, count in funnel["unusable_replies"].items())
        yield "Tokens", ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in funnel["tokens"].items())
    if yields := report["yield"]:
        yield "Yield", f"{yields['overall']:.1%} of decided tuples"
        for title, key, joint in (("Worst pairs", "worst_pairs", " with "), ("Worst edits", "worst_pivots", " to ")):
            worst = (f"{joint.join(item['options'])} {item['failed']} of {item['tried']}" for item in yields[key][:3])
            yield title, "; ".join(worst)
    means = report["scores"]["by_name"].items() if report["scores"] else ()
    yield "Scores", ", ".join(f"{name} {score['mean']:.2f}" for name, score in means) or "none"


def _text_lines(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    from storygen.audit.targets import target_lines

    if not report["tuples"]:
        return
    if report["shortcuts"]:
        overlap, length = (report["shortcuts"][rule]["accuracy"] for rule in ("overlap", "length"))
        shares = f"shares more words with the anchor in {overlap:.1%} of triples"
        yield "Shortcuts", f"the positive {shares}, and is longer in {length:.1%}"
    for number, (label, text) in enumerate(target_lines(report["targets"])):
        yield "" if number else "Targets", f"{label}: {text}"
    for kind in ("openings", "names", "phrases"):
        yield (
            kind.capitalize(),
            ", ".join(f'"{top["text"]}" {top["share"]:.1%}' for top in report["sameness"][kind][:3]),
        )
    if leaks := report["leaks"]:
        yield "Leaks", f"an option is named in {leaks['share']:.1%} of tuples"
    yield "Duplicates", "{exact:,} exact, {near:,} near, {copies:,} within a tuple".format_map(report["duplicates"])
    if found := report["evaluation_overlap"]:
        yield "Evaluation", "{stories_found:,} of its {stories:,} stories found".format_map(found)
