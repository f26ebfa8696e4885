"""Commands that improve rare words."""

import re
from pathlib import Path
from typing import Any

import click

from . import options
from .options import COUNT, INPUT, given, show

rare_option = click.option("--rare-count", type=COUNT, default=22, help="Rare is up to this count.")
counts_option = options.text_option("--counts", "The training text, to count words in.")


@click.command()
@options.training_text
@click.option("--clusters", type=COUNT, default=2000, help="How many to make.")
@click.option("--seed", type=click.IntRange(min=0), default=1)
@options.workers
@options.output
def cluster(corpus: tuple[str, ...], clusters: int, seed: int) -> None:
    """Make Brown clusters of CORPUS, in wcluster's paths format."""
    from ..brown import TABLE_SUFFIX, BrownClusters
    from .models import check_output

    check_output(given("output"), re.escape(TABLE_SUFFIX))
    how = {name: given(name) for name in ("raw", "lowercase", "workers")}
    found = BrownClusters.fit(options.files(corpus), clusters, seed=seed, **how)
    found.save(given("output"))
    size, bits = len(set(found.values())), found.mutual_information
    text = f"{len(found):,} words in {size:,} clusters; {bits:.3f} bits"
    show({"words": len(found), "clusters": size, "bits": bits}, text)


@click.command()
@options.model
@click.option("--clusters", type=INPUT, required=True, help="A paths file or a class file.")
@click.option("--alpha", type=float, help="The cluster's share. By default it suits the model.")
@rare_option
@counts_option
@options.text_format
@options.output
def smooth(model: Path, counts: tuple[str, ...], **settings: Any) -> None:
    """Move rare words toward the common words of their clusters."""
    from .models import editing

    with editing(model) as wv:
        report = wv.smooth_rare(counts=options.files(counts), **settings)
    show(report)


@click.command()
@options.model
@options.corpus()
@rare_option
@counts_option
@options.workers
@options.output
def refit(model: Path, corpus: tuple[str, ...], counts: tuple[str, ...], rare_count: int) -> None:
    """Estimate rare words afresh, from their contexts and spelling."""
    from .models import editing

    text, counted = options.files(corpus), options.files(counts, main=False)
    with editing(model) as wv:
        report = wv.refit_rare(
            text, rare_count=rare_count, counts=counted, workers=given("workers")
        )
    show(report)
