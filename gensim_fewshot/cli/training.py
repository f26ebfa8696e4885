"""Commands that train a model."""

import time
from pathlib import Path
from typing import Any

import click

from ..errors import EmptyVocabularyError
from . import options
from .options import COUNT, INPUT, given, show

EXAMPLES = {
    "Zorblat": "Zorblat is a metal that melts at a high temperature and reacts with acids.",
    "wampimuk": "The wampimuk is a small mammal that digs burrows and feeds on termites.",
    "Quenland": "Quenland is a country in Africa, bordered by Namibia and the Atlantic Ocean.",
    "Drevick": "The film, directed by Drevick, won the Academy Award for best picture.",
}


@click.command()
def demo() -> None:
    """Train on a small Wikipedia sample, and add a few invented words."""
    from ..demo import sample_sentences
    from ..word2vec import Word2Vec

    sentences = sample_sentences()
    size = sum(map(len, sentences))
    click.echo(f"Training on {size:,} words of Wikipedia (the first run also compiles)...")
    started = time.perf_counter()
    model = Word2Vec(sentences, sg=1, epochs=20, workers=2)
    click.echo(f"Learned {len(model.wv):,} words in {time.perf_counter() - started:.1f} s.")
    for word, sentence in EXAMPLES.items():
        model.wv.add_nonce(word, sentence)
        neighbours = ", ".join(key for key, _ in model.wv.most_similar(word, topn=6))
        click.echo(f"\n{sentence}\n  {word} is near: {neighbours}")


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
