"""Commands that add new words, and look into how that went."""

from pathlib import Path
from typing import Any

import click

from ..errors import NoSpellingError
from ..reports import printable
from . import options
from .options import COUNT, INPUT, OUTPUT, given, show

Names = tuple[str, ...]


@click.command()
@options.model
@click.argument("word", required=False)
@click.argument("sentences", nargs=-1)
@options.output
@options.corpus(False, "Add every unknown word of this text instead.")
@click.option("--words", type=INPUT, help="With --corpus: only the terms on this file's lines.")
@click.option("--words-column", help="The column of terms, if that file is a table.")
@click.option(
    "--min-count",
    type=COUNT,
    help="With --corpus: skip rarer words.  [default: 2, or 1 with --words]",
)
@click.option(
    "--method", type=click.Choice(["learned", "mem2vec", "alacarte", "additive"]), default="learned"
)
@options.spelling
@options.like
@click.option("--replace", is_flag=True, help="Let WORD be one that has a vector.")
@options.workers
def add(model: Path, word: str | None, sentences: Names, corpus: Names, **how: Any) -> None:
    """Add WORD from its spelling and any SENTENCES, or every unknown word of a corpus."""
    if (word is None) != bool(corpus):
        raise click.UsageError("Give either a WORD and any SENTENCES that use it, or --corpus.")
    min_count, words, like = how.pop("min_count"), how.pop("words"), how.pop("like") or None
    if like and corpus:
        raise click.UsageError("--like is a hint for one WORD, and cannot go with --corpus.")
    if (words or min_count) and not corpus:
        raise click.UsageError("--words and --min-count need a --corpus to find the words in.")
    if how["words_column"] and not words:
        raise click.UsageError("--words-column needs --words.")
    if how["replace"] and corpus:
        raise click.UsageError("--replace is for one WORD. With --corpus, known words stay.")
    from ..corpus.inputs import TextFiles
    from ..model import new_words
    from ..text.tables import is_table
    from .models import editing

    if (column := how.pop("words_column")) is None and words and is_table(words):
        raise click.UsageError(f"{words} is a table. Name its column of terms with --words-column.")
    texts, replace = options.files(corpus), how.pop("replace")
    with editing(model) as wv:
        if word is not None:
            examples = [(_as_key(wv, word), sentences)]
            guesses = new_words.guess(wv, examples, like=like, replace=replace, **how)
            (key,), (found,) = new_words.keep(wv, guesses), guesses.found
            near, used = wv.most_similar(key, topn=8), len(found.marked)
            result = {"added": [key], "neighbours": near, "used": used, "skipped": found.skipped}
            text = f"{printable(key)}, near: " + ", ".join(printable(other) for other, _ in near)
            text += f"\n{used:,} sentence(s) used, {found.skipped:,} skipped" * bool(sentences)
        else:
            terms = TextFiles(words, column, given("encoding")) if words else None
            added = wv.add_unknown_words(
                texts, min_count, words=terms, workers=given("workers"), **how
            )
            result = {"added": added}
            text = f"{len(added):,} words: {', '.join(map(printable, added[:8]))}".rstrip(": ")
    show(result, f"added {text}")


def _as_key(wv: Any, word: str) -> Any:
    """An argument is always text, but a model's keys may be numbers."""
    from ..model.typed import matcher_of

    spelled = word if word in wv.key_to_index else matcher_of(wv).keys.spell(word)
    return word if isinstance(spelled, str) else spelled


@click.command()
@options.model
@options.corpus(False)
@click.option("--encoder", help="A masked language model: its name on the hub, or its folder.")
@click.option("--no-encoder", is_flag=True, help="Stop using the model's encoder.")
@options.workers
@options.output
def fit(model: Path, corpus: Names, encoder: str | None, no_encoder: bool) -> None:
    """Learn from a text, an encoder or both how to add words to vectors trained elsewhere."""
    if encoder is not None and no_encoder:
        raise click.UsageError("--encoder and --no-encoder cannot go together.")
    if not corpus and encoder is None and not no_encoder:
        raise click.UsageError("Give --corpus, --encoder or --no-encoder.")
    from .models import editing, is_vector_format

    if is_vector_format(name := given("output")):
        raise ValueError(
            f"The word2vec format of {name} would lose the fit. Name it, say, NAME.kv."
        )
    texts = options.files(corpus)
    with editing(model) as wv:
        report = wv.fit_memory(
            texts, encoder=False if no_encoder else encoder, workers=given("workers")
        )
    show(report)


@click.command()
@options.model
@click.argument("word")
@click.option("--topn", type=COUNT, default=10)
@options.as_json
def similar(model: Path, word: str, topn: int) -> None:
    """List the words nearest to WORD. An unknown one is guessed from its spelling."""
    from .models import open_model

    wv = open_model(model).wv
    if (key := wv.resolve(word)) is not None:
        near = wv.most_similar(key, topn=topn)
        if str(key) != word:
            click.echo(f"{word!r} is read as {key!r}", err=True)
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

    wv = open_model(model).wv
    show(wv.explain_nonce(_as_key(wv, word), sentences, **how))


@click.command()
@options.model
@options.corpus()
@options.text_option("--held-out", "Text that MODEL never saw, to take sentences from.")
@click.option("--unseen", is_flag=True, help="MODEL never saw the corpus itself.")
@click.option("--plot", type=OUTPUT, help="Also draw the result, as .png, .svg or .pdf.")
@options.overwrite
@click.option("--words", type=COUNT, default=500, help="How many to hide, at most.")
@click.option(
    "--shots",
    type=COUNT,
    multiple=True,
    default=(1, 2, 4, 8, 16),
    help="Sentences for a guess. May be repeated.",
)
@options.as_json
def evaluate(
    model: Path, corpus: Names, held_out: Names, unseen: bool, plot: Path | None, **how: Any
) -> None:
    """Hide known words, and see how well each method learns them back."""
    if held_out and unseen:
        raise click.UsageError("Give --held-out or --unseen, not both.")
    from .models import check_extras, open_model

    check_extras(plot, None)
    texts, others = options.files(corpus), options.files(held_out, main=False)
    wv = open_model(model).wv
    report = wv.evaluate_fewshot(texts, held_out=others or unseen, **how)
    if plot:
        report.plot(plot)
    show(report)
