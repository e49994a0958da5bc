"""Commands that use a model: evaluate, embed, compare, search and rank."""

from pathlib import Path
from typing import Annotated, Any

import typer

from storygen.cli import model_options as options
from storygen.cli.judging import JudgeOptions, with_judge_options
from storygen.cli.options import AsJson
from storygen.cli.output import plain, print_json
from storygen.errors import StorygenError

TriplesFile = Annotated[str, typer.Argument(help="A table with the columns anchor_text, text_a and text_b.")]


def evaluate(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(help="Tables of labelled triples, or of stories with a group column.")],
    model: options.Model,
    against: Annotated[
        str | None, typer.Option(help="A second model for a paired test, or untrained for the first one's control.")
    ] = None,
    by: Annotated[list[str] | None, typer.Option(help="A column to break the scores down by. Repeatable.")] = None,
    column: options.Column = None,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    errors: Annotated[int, typer.Option(min=0, help="How many of the most confident mistakes to show.")] = 3,
    as_json: AsJson = False,
    aspects: options.Aspects = None,
    instruction: options.Instruction = None,
    precision: options.Precision = "fp32",
    keep: options.Keep = None,
    max_chars: options.MaxChars = None,
    by_sentence: options.BySentence = False,
    normalize: options.Normalize = True,
    mask_names: options.MaskNames = True,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
) -> None:
    """Measure a model on labelled triples and on grouped stories."""
    from storygen.embedding.suite import read_suite

    # Here and below the files come first, as their faults are found at once and a model is slow to load.
    sets = read_suite(files, by or (), column)
    encoder = options.open_encoder(model, context)
    from storygen.cli.model_reports import print_evaluation
    from storygen.embedding import evaluation
    from storygen.embedding.encoder import Encoder

    rival: str | Encoder | None = against or None
    if against and against != evaluation.UNTRAINED:
        rival = Encoder(against, precision=precision, mask_names=mask_names, device=device, batch_size=batch_size)
    suite = sets if len(sets) > 1 else sets[0]
    result = evaluation.evaluate(suite, encoder, against=rival, errors=errors, cache=options.cache(cache, no_cache))
    (print_json if as_json else print_evaluation)(result)


def embed(
    context: typer.Context,
    file: options.StoriesFile,
    model: options.Model,
    out: Annotated[Path, typer.Option(help="A .npy or .jsonl file, or a submission .zip to put track_b.npy in.")],
    column: options.Column = None,
    aspects: options.Aspects = None,
    instruction: options.Instruction = None,
    precision: options.Precision = "auto",
    keep: options.Keep = None,
    max_chars: options.MaxChars = None,
    by_sentence: options.BySentence = False,
    normalize: options.Normalize = True,
    mask_names: options.MaskNames = True,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
) -> None:
    """Write one vector for each story, in order (Track B)."""
    from storygen.dataset.submission import VECTOR_SUFFIXES, check_out
    from storygen.inputs.stories import read_stories

    check_out(out, VECTOR_SUFFIXES, file)
    stories = read_stories(file, column)
    encoder = options.open_encoder(model, context)
    from storygen.embedding import applying

    rows, dimensions = applying.embed(stories, encoder, out=out).shape
    print(plain(f"Wrote {rows:,} vectors of {dimensions:,} dimensions to {out}"))


@with_judge_options
def compare(
    judge: JudgeOptions,
    context: typer.Context,
    file: TriplesFile,
    out: Annotated[Path, typer.Option(help="A .jsonl file, or a submission .zip to put track_a.jsonl in.")],
    model: Annotated[str | None, typer.Option(help=options.MODEL_HELP)] = None,
    aspects: options.Aspects = None,
    instruction: options.Instruction = None,
    precision: options.Precision = "fp32",
    keep: options.Keep = None,
    max_chars: options.MaxChars = None,
    by_sentence: options.BySentence = False,
    mask_names: options.MaskNames = True,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    votes: Annotated[int, typer.Option(help="Votes in each order of the candidates.", rich_help_panel="LLM")] = 1,
) -> None:
    """Decide which candidate is closer in each triple (Track A), by a model or by an LLM's votes."""
    from storygen.dataset.submission import DECISION_SUFFIXES, check_out
    from storygen.inputs.stories import read_triples

    if bool(model) == bool(judge["settings"] or judge["batch"] or judge["pipeline"] != "paper" or votes != 1):
        raise StorygenError("Give either --model, to compare by vectors, or --judge-url, to ask an LLM.")
    if not model and (aspects or instruction or keep or max_chars or by_sentence or not mask_names):
        raise StorygenError("The encoding options need --model. To steer an LLM, edit prompts/compare.jinja.")
    check_out(out, DECISION_SUFFIXES, file)
    triples = read_triples(file, labelled=False)
    if model:
        encoder = options.open_encoder(model, context)
        from storygen.embedding import applying

        decisions = applying.compare(triples, encoder, out=out)
    else:
        from storygen.judging.voting import compare_by_llm

        decisions = compare_by_llm(triples, out=out, votes=votes, **judge)
    print(plain(f"Wrote {len(decisions):,} decisions to {out}; text_a is closer in {sum(decisions):,}"))


def search(
    context: typer.Context,
    file: options.StoriesFile,
    model: options.Model,
    query: Annotated[list[str] | None, typer.Option(help="A story, or a few words about one. Repeatable.")] = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="List the most alike pairs within the corpus.")] = False,
    unlike: Annotated[str | None, typer.Option(metavar="ASPECT", help="Alike but for this, such as outcome.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many stories or pairs to show.")] = 5,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    column: options.Column = None,
    as_json: AsJson = False,
    aspects: options.Aspects = None,
    instruction: options.Instruction = None,
    precision: options.Precision = "auto",
    keep: options.Keep = None,
    mask_names: options.MaskNames = True,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
) -> None:
    """Find the stories nearest to a query, or the most alike pairs, by all aspects or by chosen ones."""
    if bool(query) == pairs:
        raise StorygenError("Give either --query TEXT, for the stories nearest to it, or --pairs.")
    options.require_training()
    from storygen.embedding.corpus import open_corpus

    kept = options.cache(cache, no_cache)
    corpus = open_corpus(file, column, kept)
    encoder = options.open_encoder(model, context)
    from storygen.cli.model_reports import print_answers, print_pairs
    from storygen.embedding import searching

    if not query:
        found = searching.search_pairs(corpus, encoder, top=top, unlike=unlike, cache=kept)
        return (print_json if as_json else print_pairs)(found)
    answers = searching.search(corpus, query, encoder, top=top, unlike=unlike, cache=kept)
    if as_json:
        return print_json(answers if len(query) > 1 else answers[0])
    print_answers(query, answers)


@with_judge_options
def rank(
    judge: JudgeOptions,
    source: Annotated[str, typer.Option("--from", metavar="FILE", help="Stories: a file, a folder or a Hub dataset.")],
    out: Annotated[Path, typer.Option(help="A .jsonl file, with a line for each group.")],
    model: Annotated[str | None, typer.Option(help="The model that finds neighbours. Default: shared words.")] = None,
    group_size: Annotated[int, typer.Option(help="Stories in a group, which is one request.")] = 12,
    groups_per_story: Annotated[int, typer.Option(help="How many groups each story is in.")] = 2,
    longest: Annotated[int, typer.Option(help="Leave out stories of more characters.")] = 8000,
    seed: Annotated[int | None, typer.Option(help="Decides the groups and their order.")] = None,
    column: options.Column = None,
    mask_names: options.MaskNames = True,
) -> None:
    """Have an LLM rank each story's nearest neighbours, for train."""
    from storygen.embedding import ranking

    chosen: dict[str, Any] = {"group_size": group_size, "groups_per_story": groups_per_story, "longest": longest}
    rows = ranking.rank(
        source, out=out, model=model, seed=seed, column=column, mask_names=mask_names, **chosen, **judge
    )
    count = sum(len(row["nearest"]) for row in rows)
    print(plain(f"{out} holds {count:,} model-labelled rankings in {len(rows):,} groups"))


COMMANDS = [evaluate, embed, compare, search, rank]
