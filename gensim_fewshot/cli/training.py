"""Commands that train a model."""

import time
from pathlib import Path
from typing import Any

import click

from ..errors import EmptyVocabularyError
from . import options
from .options import COUNT, INPUT, given, show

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
    "bigram_weight": 1,
}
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

    def teach(word: str, examples: Any, like: str | None = None) -> None:
        vector = wv.infer_nonce(word, examples, use_spelling=False, like=like)
        near = [key for key, _ in wv.most_similar([vector], topn=5) if key != like][:4]
        click.echo(f"  {word:<9} is near: {', '.join(near)}")

    click.echo(f"\nIt never saw these words. From {SHOWN} sentences each, without their spelling:")
    for word in HIDDEN:
        found = [each for each in sentences if word in each]
        teach(word, [found[i * len(found) // SHOWN] for i in range(SHOWN)])
    click.echo(f'\nFrom one sentence and the hint like="france":\n  {INVENTED}')
    teach("Quenland", INVENTED, "france")


@click.command()
@click.argument("corpus", type=INPUT)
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
def train(corpus: Path, plain: bool, **settings: Any) -> None:
    """Train a model on CORPUS: UTF-8, a sentence a line, tokens separated by spaces."""
    from ..word2vec import Word2Vec
    from .models import check_output, write_model

    check_output(given("output"))
    if plain:
        settings |= {"bigram_buckets": 0, "memory_size": 0}
    try:
        model = Word2Vec(corpus_file=corpus, **settings)
    except EmptyVocabularyError:
        least = settings["min_count"]
        raise ValueError(f"No word occurs {least} times in {corpus}. Lower --min-count.") from None
    write_model(model, given("output"))
    result = {"words": len(model.wv), "tokens": model.corpus_total_words}
    show(result, "trained {words:,} words on {tokens:,} tokens".format(**result))
