"""Commands that train a model."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import click

from ..errors import EmptyVocabularyError
from ..reports import printable
from . import options
from .options import COUNT, given, show

# The settings were tuned on other words. These, one of each kind, were chosen before any was tried.
HIDDEN = ["spain", "october", "italian", "seven", "james", "oxygen", "southern"]
SHOWN = 20  # sentences of each, evenly spaced, since a model this small has little to go on
# So little text shows a word's kind only in its next neighbours.
SMALL: dict[str, Any] = {
    "sg": 1,
    "window": 1,
    "min_count": 20,
    "vector_size": 48,
    "epochs": 60,
    "bigram_weight": 3,
}
LISTED = 1_500  # the commonest words; the vectors of rarer ones are too rough to be neighbours
INVENTED = "Quenland is a country in Africa, bordered by Namibia and the Atlantic Ocean."


@click.command()
def demo() -> None:
    """Train on a small Wikipedia sample without some words, and then teach it those."""
    from ..demo import sample_sentences
    from ..word2vec import Word2Vec

    sentences = sample_sentences()
    rest = [each for each in sentences if set(HIDDEN).isdisjoint(each)]
    click.echo(f"Training on {sum(map(len, rest)):,} words of Wikipedia (a first run compiles)...")
    started = time.perf_counter()
    wv = Word2Vec(rest, workers=1, **SMALL).wv
    click.echo(f"Learned {len(wv):,} words in {time.perf_counter() - started:.1f} s.")
    click.echo(f"Neighbours are sought among the {LISTED:,} commonest.")

    def teach(word: str, examples: Any, like: str | None = None) -> None:
        vector = wv.infer_nonce(word, examples, use_spelling=False, like=like)
        found = wv.most_similar([vector], topn=5, restrict_vocab=LISTED)
        near = [key for key, _ in found if key != like][:4]
        click.echo(f"  {word:<9} is near: {', '.join(near)}")

    click.echo(f"\nIt never saw these words. From {SHOWN} sentences each, without their spelling:")
    for word in HIDDEN:
        found = [each for each in sentences if word in each]
        teach(word, [found[i * len(found) // SHOWN] for i in range(SHOWN)])
    click.echo(f'\nFrom one sentence and the hint like="france":\n  {INVENTED}')
    teach("Quenland", INVENTED, "france")


@click.command()
@options.training_text
@options.output
@click.option("--sg/--cbow", default=False, help="Skip-gram, or gensim's default of CBOW.")
@click.option("--vector-size", type=COUNT, default=100)
@click.option("--window", type=COUNT, default=5)
@click.option("--min-count", type=COUNT, default=5)
@click.option("--negative", type=COUNT, default=5)
@click.option("--sample", type=click.FloatRange(min=0), default=1e-3)
@click.option("--epochs", type=COUNT, default=5)
@click.option("--workers", type=COUNT, default=3)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=1)
@click.option("--plain", is_flag=True, help="Only word2vec: no bigram cues, and nothing fitted.")
@click.option("--scheduler", metavar="ADDRESS", help="Train on the workers of this Dask scheduler.")
def train(corpus: tuple[str, ...], plain: bool, scheduler: str | None, **settings: Any) -> None:
    """Train a model on CORPUS: files, folders, patterns or URLs.

    Without --raw, each line is a sentence, with its tokens separated by spaces.
    """
    from ..text.words import ends_in_punctuation
    from ..word2vec import Word2Vec
    from .models import check_output, write_model

    check_output(given("output"))
    if plain:
        settings |= {"bigram_buckets": 0, "memory_size": 0}
    files = options.files(corpus)
    try:
        with _connected(scheduler) as client:
            if given("raw"):
                model = Word2Vec.from_texts(files, given("lowercase"), client=client, **settings)
            else:
                model = Word2Vec(corpus_file=files, client=client, **settings)
    except EmptyVocabularyError:
        least = settings["min_count"]
        problem = f"No word occurs {least} times in {', '.join(corpus):.200}"
        raise ValueError(f"{problem}. Lower --min-count.") from None
    write_model(model, given("output"))
    stuck = [key for key in map(str, model.wv.index_to_key) if ends_in_punctuation(key)]
    if not given("raw") and len(stuck) > 0.03 * len(model.wv):
        click.echo(
            f"{len(stuck):,} of the {len(model.wv):,} keys end in punctuation, such as "
            f"{printable(repr(stuck[0][:40]))}. If this is ordinary writing, pass --raw.",
            err=True,
        )
    result = {"words": len(model.wv), "tokens": model.corpus_total_words}
    show(result, "trained {words:,} words on {tokens:,} tokens".format(**result))


@contextlib.contextmanager
def _connected(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ImportError('--scheduler needs the dask extra: pip install ".[dask]"') from None
    with Client(scheduler) as client:
        try:
            yield client
        except KilledWorker as error:
            raise OSError(f"Workers keep dying, perhaps for lack of memory. {error}") from None
