"""Commands that add new words, and look into how that went."""

from pathlib import Path
from typing import Any

import click

from ..errors import NoSpellingError
from ..reports import printable
from . import options
from .options import COUNT, INPUT, OUTPUT, given, show


@click.command()
@options.model
@click.argument("word", required=False)
@click.argument("sentences", nargs=-1)
@options.output
@click.option("--corpus", type=INPUT, help="Add every unknown word of this text instead.")
@click.option("--min-count", type=COUNT, default=2, help="With --corpus: skip rarer words.")
@click.option(
    "--method", type=click.Choice(["learned", "mem2vec", "alacarte", "additive"]), default="learned"
)
@options.spelling
@options.like
@click.option("--replace", is_flag=True, help="Let WORD be one that has a vector.")
def add(
    model: Path, word: str | None, sentences: tuple[str, ...], corpus: Path | None, **how: Any
) -> None:
    """Add WORD from its spelling and any SENTENCES, or every unknown word of a corpus."""
    if (word is None) == (corpus is None):
        raise click.UsageError("Give either a WORD and any SENTENCES that use it, or --corpus.")
    min_count, replace, like = how.pop("min_count"), how.pop("replace"), how.pop("like") or None
    if like and corpus is not None:
        raise click.UsageError("--like is a hint for one WORD, and cannot go with --corpus.")
    from .models import editing

    with editing(model) as wv:
        if corpus is None:
            added = list(wv.add_nonces({str(word): sentences}, like=like, replace=replace, **how))
            result = {"added": added, "neighbours": (near := wv.most_similar(added[0], topn=8))}
            text = f"{printable(added[0])}, near: " + ", ".join(printable(key) for key, _ in near)
        else:
            result = {"added": (added := wv.add_unknown_words(corpus, min_count, **how))}
            text = f"{len(added):,} words: {', '.join(map(printable, added[:8]))}".rstrip(": ")
    show(result, f"added {text}")


@click.command()
@options.model
@click.option("--corpus", type=INPUT, help="UTF-8, a sentence a line.")
@click.option("--encoder", help="A masked language model: its name on the hub, or its folder.")
@click.option("--no-encoder", is_flag=True, help="Stop using the model's encoder.")
@options.output
def fit(model: Path, corpus: Path | None, encoder: str | None, no_encoder: bool) -> None:
    """Learn from a text, an encoder or both how to add words to vectors trained elsewhere."""
    if encoder is not None and no_encoder:
        raise click.UsageError("--encoder and --no-encoder cannot go together.")
    if corpus is None and encoder is None and not no_encoder:
        raise click.UsageError("Give --corpus, --encoder or --no-encoder.")
    from .models import editing, is_vector_format

    if is_vector_format(name := given("output")):
        raise ValueError(
            f"The word2vec format of {name} would lose the fit. Name it, say, NAME.kv."
        )
    with editing(model) as wv:
        report = wv.fit_memory(corpus, encoder=False if no_encoder else encoder)
    show(report)


@click.command()
@options.model
@click.argument("word")
@click.option("--topn", type=COUNT, default=10)
@options.as_json
def similar(model: Path, word: str, topn: int) -> None:
    """List the words nearest to WORD. An unknown one is guessed from its spelling."""
    from ..text.matching import Matcher, key_for
    from .models import open_model

    wv = open_model(model, given("trusted")).wv
    row = wv.key_to_index[word] if word in wv else Matcher(wv.key_to_index).row(key_for(word))
    if row >= 0:
        near = wv.most_similar(wv.index_to_key[row], topn=topn)
    else:
        try:
            report = wv.explain_nonce(word, topn=topn)
        except NoSpellingError:
            raise NoSpellingError(
                f"{word!r} is not in {model}, and its spelling says nothing"
            ) from None
        near, rule = report.neighbours, "".join(f": {rule}" for rule in report.spelling_rules[:1])
        click.echo(
            printable(f"{word!r} is not in the model; guessed from its spelling{rule}"), err=True
        )
    show(near, "\n".join(f"{score:.3f}\t{printable(key)}" for key, score in near))


@click.command()
@options.model
@click.argument("word")
@click.argument("sentences", nargs=-1)
@options.spelling
@options.like
@options.as_json
def explain(model: Path, word: str, sentences: tuple[str, ...], **how: Any) -> None:
    """Show where its spelling and any SENTENCES would put WORD, why, and how sure that is."""
    from .models import open_model

    show(open_model(model, given("trusted")).wv.explain_nonce(word, sentences, **how))


@click.command()
@options.model
@options.corpus
@click.option("--held-out", type=INPUT, help="Text that MODEL never saw, to take sentences from.")
@click.option("--unseen", is_flag=True, help="MODEL never saw the corpus itself.")
@click.option("--plot", type=OUTPUT, help="Also draw the result, as .png, .svg or .pdf.")
@options.overwrite
@click.option("--words", type=COUNT, default=500, help="How many to hide, at most.")
@options.as_json
def evaluate(
    model: Path, corpus: Path, held_out: Path | None, unseen: bool, plot: Path | None, words: int
) -> None:
    """Hide known words, and see how well each method learns them back."""
    if held_out and unseen:
        raise click.UsageError("Give --held-out or --unseen, not both.")
    from ..evaluation.plot import new_figure
    from .models import check_output, open_model

    if plot:
        check_output(plot, side_suffix="")
        new_figure(plot)
    wv = open_model(model, given("trusted")).wv
    report = wv.evaluate_fewshot(corpus, held_out=held_out or unseen, words=words)
    if plot:
        report.plot(plot)
    show(report)
