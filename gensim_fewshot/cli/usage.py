"""Commands that compare how words are used."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ..errors import NoColumnError
from . import options
from .options import COUNT, OUTPUT, given, show

_NOT_THERE = {"na", "n/a", "nan", "null", "none", "#n/a", ""}  # in a column of numbers
_RATE = click.FloatRange(0, 1, min_open=True)
csv_option = click.option("--csv", type=OUTPUT, help="Also write the table to this file.")


def _covariate(name: str, cells: Sequence[Any]) -> list[Any]:
    """Numbers or dates, if all the cells are such; or else labels."""
    import numpy as np

    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    present = [text for text in texts if text.lower() not in _NOT_THERE]
    kinds: list[tuple[str, Any]] = [
        (r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", float),
        (r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?", lambda text: np.datetime64(text[:19].strip("Z"))),
    ]
    strays = [[text for text in present if not re.fullmatch(each, text)] for each, _ in kinds]
    for (_, convert), odd in zip(kinds, strays, strict=True):
        if not odd:
            try:
                return [None if text.lower() in _NOT_THERE else convert(text) for text in texts]
            except ValueError as error:
                advice = "Correct it, or pass the column as --by-label."
                raise ValueError(
                    f"The column {name!r} holds a faulty date: {error}. {advice}"
                ) from None
    unclear = [text for text in present if re.fullmatch(r"[-+\d][-\d.,/ %]*", text)]
    if 2 * len(unclear) > len(present):
        raise ValueError(
            f"The column {name!r} holds mostly numbers or dates, but not all are written like "
            f"1234.5 or 2024-12-31: it has {min(strays, key=len)[0]!r:.40}. "
            "Rewrite them, or pass the column as --by-label."
        )
    return _labels(texts)


def _labels(cells: Sequence[Any]) -> list[Any]:
    """R writes NA for a value that is missing."""
    return [None if cell in (None, "NA") else str(cell).strip() for cell in cells]


@click.command()
@options.model
@click.argument("words", nargs=-1, required=True)
@options.corpus(help="A table, with a text on each row. May be repeated.")
@click.option("--by", multiple=True, help="A column of labels, numbers or dates. May be repeated.")
@click.option("--by-label", multiple=True, help="A column whose numbers are only labels.")
@click.option(
    "--cluster", help="A column of ids, such as authors. By default, each text is a unit."
)
@click.option("--no-cluster", is_flag=True, help="Take each occurrence for a unit.")
@click.option("--window", type=COUNT, default=6)
@click.option("--permutations", type=COUNT, default=1000)
@click.option("--transform", type=options.INPUT, help="An à la carte matrix, as .npy or as text.")
@click.option("--plot", type=OUTPUT, help="Also draw the result, as .png, .svg or .pdf.")
@click.option("--trend", help="A column of labels to draw as a trend.")
@csv_option
@click.option(
    "--table",
    type=click.Choice(["effects", "groups", "neighbours", "distinctive", "sentences"]),
    help="The one that --csv writes.  [default: effects]",
)
@options.overwrite
@options.as_json
def compare(model: Path, words: Sequence[str], corpus: Sequence[str], **how: Any) -> None:
    """Test whether the meaning of WORDS differs between groups of texts. * is a wildcard."""
    by, labels, cluster, plot, csv, table, separate = map(
        how.pop, ["by", "by_label", "cluster", "plot", "csv", "table", "no_cluster"]
    )
    if not (by or labels):
        raise click.UsageError("Give --by, with the column that says which group a text is in.")
    if ((trend := how.pop("trend")) and not plot) or (table and not csv):
        raise click.UsageError("--trend needs --plot, and --table needs --csv.")
    if cluster and separate:
        raise click.UsageError("Give --cluster or --no-cluster, not both.")
    from ..text.tables import read_columns
    from .models import check_extras, open_model

    check_extras(plot, csv)
    names = [given("column"), *by, *labels, *filter(None, [cluster])]
    paths = options.files(corpus).paths
    if given("column") is None:
        raise click.UsageError("The corpus must be a table, and --column must name its texts.")
    try:
        rows = [row for path in paths for row in read_columns(path, names, given("encoding"))]
    except NoColumnError as error:  # which of the options named it is not known
        raise ValueError(f"{error.problem}.") from None
    cells = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    variables = {name: _covariate(name, cells[name]) for name in by}
    variables |= {name: _labels(cells[name]) for name in labels}
    report = open_model(model).wv.compare_usage(
        words[0] if len(words) == 1 else words,
        cells[names[0]],
        variables,
        cluster=_labels(cells[cluster]) if cluster else not separate,
        **how,
    )
    if plot:
        report.plot(plot, trend)
    if csv:
        report.to_csv(csv, table or "effects")
    show(report)


@click.command()
@options.model
@options.corpus()
@options.text_option("--other", "The text to compare with. By default, it is the model itself.")
@click.option("--min-count", type=COUNT, default=20, help="Skip rarer words.")
@click.option("--fdr", type=_RATE, default=0.05, help="The false discovery rate.")
@csv_option
@options.overwrite
@options.as_json
def shifted(
    model: Path, corpus: Sequence[str], other: Sequence[str], csv: Path | None, **how: Any
) -> None:
    """List the words that a text uses in another sense."""
    from .models import check_extras, open_model

    check_extras(None, csv)
    texts = options.files(corpus), options.files(other, main=False)
    report = open_model(model).wv.shifted_words(*texts, **how)
    if csv:
        report.to_csv(csv)
    show(report)


@click.command()
@options.model
@options.corpus()
@click.option("--min-count", type=COUNT, default=2, help="Do not add rarer words.")
@click.option("--fdr", type=_RATE, default=0.3, help="A lower one re-estimates fewer words.")
@options.output
def adapt(model: Path, corpus: Sequence[str], **how: Any) -> None:
    """Add the words of a domain that MODEL lacks, and re-estimate those that have shifted."""
    from .models import editing

    texts = options.files(corpus)
    with editing(model) as wv:
        report = wv.adapt(texts, **how)
    show(report)
