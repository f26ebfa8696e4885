"""The `gensim-fewshot` command. Each command imports what it needs, to keep --help quick."""

import dataclasses
import glob
import json
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .. import __version__
from ..reports import printable

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)
COUNT = click.IntRange(min=1)

# The library's errors name a fix in Python.
_ADVICE = {
    "replace=True": "--replace",
    "Call fit_memory(corpus)": "Run the fit command",
    "counts=, as a mapping of words to counts or as the training text": "--counts TRAINING_TEXT",
    " For a binary file, pass binary=True.": "",
    " (A list of strings is a list of sentences.)": "",
}

corpus_option = click.option(
    "--corpus", type=INPUT, required=True, help="UTF-8, a sentence a line."
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing files.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
spelling_option = click.option("--spelling/--no-spelling", default=True, help="Use the spelling.")
rare_option = click.option(
    "--rare-count", type=COUNT, default=22, help="Rare means up to this count."
)
counts_option = click.option(
    "--counts", type=INPUT, help="The training text, for vectors without counts."
)


def model_argument(command: Callable[..., None]) -> Callable[..., None]:
    """MODEL, and the option that `_open` reads."""
    command = click.option(
        "--trusted",
        is_flag=True,
        expose_value=False,
        callback=lambda context, _, value: context.meta.update(trusted=value),
        help="Let MODEL run any code that it names.",
    )(command)
    return click.argument("model", type=OUTPUT)(command)  # may exist only as an unfinished save


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    output = click.option("-o", "--output", type=OUTPUT, required=True, help="The file to write.")
    return output(overwrite_option(command))


class Commands(click.Group):
    """Turns the errors that bad input causes into one line each."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except click.UsageError as error:
            click.echo(f"Error: {error.format_message()}", err=True)  # without the usage lines
            context.exit(error.exit_code)
        except (
            ValueError,
            OSError,
            EOFError,
            ImportError,
            MemoryError,
            pickle.PickleError,
        ) as error:
            message = " ".join(str(error).split()) or repr(error)
            for python, shell in _ADVICE.items():
                message = message.replace(python, shell)
            raise click.ClickException(printable(message)) from None


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, prog_name="gensim-fewshot")
def main() -> None:
    """Train word2vec fast, teach it new words from a sentence, and improve its rare words.

    MODEL is a file that gensim saved, or word2vec, GloVe or fastText vectors. An output named
    .txt, .vec or .bin is written in the word2vec format.
    """


def _check_output(
    output: Path, overwrite: bool, *inputs: Path | None, side_suffix: str | None = None
) -> None:
    """Before the long work, not after it. `side_suffix` is a pattern; by default, a model's."""
    from ..files import side_files, staging
    from ..files.replacing import check_writable
    from .models import is_vector_format

    if not staging.is_local(output):
        return
    output = output.expanduser()
    staging.finish(output)
    check_writable(output)
    if side_suffix is None:
        side_suffix = "" if is_vector_format(output) else side_files.suffix_pattern(output.name)
    beside = output.parent.glob(glob.escape(output.name) + ".*")
    pattern = re.escape(output.name) + side_suffix
    for file in [output, *sorted(file for file in beside if re.fullmatch(pattern, file.name))]:
        check_writable(file)
        if file.exists() and not overwrite:
            is_input = any(each and each.exists() and file.samefile(each) for each in inputs)
            problem = "is also an input" if is_input else "already exists"
            raise ValueError(f"{file} {problem}. Choose another name, or pass --overwrite.")


def _open(path: Path) -> tuple[Any, Any]:
    """The model, and its vectors."""
    from ..files.pickle_names import UntrustedError
    from .models import open_model

    try:
        model = open_model(path, click.get_current_context().meta["trusted"])
    except UntrustedError as error:
        raise UntrustedError(error.reason, "--trusted") from None
    except (ValueError, OSError):
        raise
    except Exception as error:  # a foreign pickle or fastText file can fail in any way
        raise ValueError(f"Cannot read {path} as a model: {error}") from None
    model.wv._check_not_source(click.get_current_context().params.get("output"))
    return model, model.wv


def _write(model: Any, output: Path) -> None:
    from .models import write_model

    _check_output(output, click.get_current_context().params["overwrite"])  # it may be new
    write_model(model, output)


def _show(as_json: bool, result: Any, text: str | None = None) -> None:
    data = dataclasses.asdict(result) if text is None else result
    text = json.dumps(data) if as_json else str(result) if text is None else text
    click.echo(text, err=_output_is_stdout())


def _output_is_stdout() -> bool:
    """If so, a report there would become part of the file."""
    output = click.get_current_context().params.get("output")
    try:
        return str(output) != os.devnull and os.path.samestat(os.stat(output or ""), os.fstat(1))
    except OSError:
        return False


@main.command()
def demo() -> None:
    """Train on a small Wikipedia sample, and add a few invented words."""
    from ..demo import run

    for line in run():
        click.echo(line)


@main.command()
@click.argument("corpus", type=INPUT)
@output_options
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
@json_option
def train(
    corpus: Path, output: Path, overwrite: bool, plain: bool, as_json: bool, **settings: Any
) -> None:
    """Train a model on CORPUS: UTF-8, a sentence a line, tokens separated by spaces."""
    _check_output(output, overwrite, corpus)
    from ..word2vec import Word2Vec

    if plain:
        settings |= {"bigram_buckets": 0, "memory_size": 0}
    try:
        model = Word2Vec(corpus_file=corpus, **settings)
    except RuntimeError as error:
        if "build vocabulary" not in str(error):
            raise
        raise ValueError(
            f"No word occurs {settings['min_count']} times in {corpus}. Lower --min-count."
        ) from None
    _write(model, output)
    result = {"words": len(model.wv), "tokens": model.corpus_total_words}
    _show(as_json, result, "trained {words:,} words on {tokens:,} tokens".format(**result))


@main.command()
@model_argument
@click.argument("word", required=False)
@click.argument("sentences", nargs=-1)
@output_options
@click.option("--corpus", type=INPUT, help="Add every unknown word of this text instead.")
@click.option("--min-count", type=COUNT, default=2, help="With --corpus: skip rarer words.")
@click.option(
    "--method", type=click.Choice(["learned", "mem2vec", "alacarte", "additive"]), default="learned"
)
@spelling_option
@click.option("--replace", is_flag=True, help="Let WORD be one that has a vector.")
@json_option
def add(
    model: Path,
    word: str | None,
    sentences: tuple[str, ...],
    output: Path,
    overwrite: bool,
    corpus: Path | None,
    min_count: int,
    method: str,
    spelling: bool,
    replace: bool,
    as_json: bool,
) -> None:
    """Add WORD from SENTENCES that use it, or every unknown word of a corpus."""
    if not sentences if corpus is None else word is not None:
        raise click.UsageError("Give either a WORD and its SENTENCES, or --corpus.")
    _check_output(output, overwrite, model, corpus)
    whole, wv = _open(model)
    if corpus is None:
        added = list(
            wv.add_nonces({word: sentences}, method=method, use_spelling=spelling, replace=replace)
        )
        neighbours = wv.most_similar(added[0], topn=8)
        result = {"added": added, "neighbours": neighbours}
        text = f"added {printable(added[0])}, near: " + ", ".join(
            printable(key) for key, _ in neighbours
        )
    else:
        added = wv.add_unknown_words(corpus, min_count, method=method, use_spelling=spelling)
        result = {"added": added}
        text = f"added {len(added):,} words: {', '.join(map(printable, added[:8]))}".rstrip(": ")
    _write(whole, output)
    _show(as_json, result, text)


@main.command()
@model_argument
@corpus_option
@output_options
@json_option
def fit(model: Path, corpus: Path, output: Path, overwrite: bool, as_json: bool) -> None:
    """Learn from a text how to add words to vectors trained elsewhere."""
    _check_output(output, overwrite, model, corpus)
    from .models import is_vector_format

    if is_vector_format(output):
        raise ValueError(
            f"The word2vec format of {output} would lose the fit. Name it, say, NAME.kv."
        )
    whole, wv = _open(model)
    report = wv.fit_memory(corpus)
    _write(whole, output)
    _show(as_json, report)


@main.command()
@click.argument("corpus", type=INPUT)
@click.option("--clusters", type=COUNT, default=2000, help="How many to make.")
@click.option("--seed", type=click.IntRange(min=0), default=1)
@output_options
@json_option
def cluster(
    corpus: Path, clusters: int, seed: int, output: Path, overwrite: bool, as_json: bool
) -> None:
    """Make Brown clusters of CORPUS, in wcluster's paths format."""
    from ..brown import TABLE_SUFFIX, BrownClusters

    _check_output(output, overwrite, corpus, side_suffix=re.escape(TABLE_SUFFIX))
    found = BrownClusters.fit(corpus, clusters, seed=seed)
    found.save(output)
    result = {
        "words": len(found),
        "clusters": len(set(found.values())),
        "bits": found.mutual_information,
    }
    _show(
        as_json,
        result,
        "{words:,} words in {clusters:,} clusters; {bits:.3f} bits".format(**result),
    )


@main.command()
@model_argument
@click.option("--clusters", type=INPUT, required=True, help="A paths file or a class file.")
@click.option("--alpha", type=float, help="The cluster's share. By default it suits the model.")
@rare_option
@counts_option
@output_options
@json_option
def smooth(
    model: Path, clusters: Path, output: Path, overwrite: bool, as_json: bool, **settings: Any
) -> None:
    """Move rare words toward the common words of their clusters."""
    _check_output(output, overwrite, model, clusters, settings["counts"])
    whole, wv = _open(model)
    report = wv.smooth_rare(clusters, **settings)
    _write(whole, output)
    _show(as_json, report)


@main.command()
@model_argument
@corpus_option
@rare_option
@counts_option
@output_options
@json_option
def refit(
    model: Path, corpus: Path, output: Path, overwrite: bool, as_json: bool, **settings: Any
) -> None:
    """Estimate rare words afresh, from their contexts and spelling."""
    _check_output(output, overwrite, model, corpus, settings["counts"])
    whole, wv = _open(model)
    report = wv.refit_rare(corpus, **settings)
    _write(whole, output)
    _show(as_json, report)


@main.command()
@model_argument
@click.argument("word")
@click.option("--topn", type=COUNT, default=10)
@json_option
def similar(model: Path, word: str, topn: int, as_json: bool) -> None:
    """List the words nearest to WORD."""
    from ..text.matching import Matcher, key_for

    _, wv = _open(model)
    if (row := wv.key_to_index.get(word)) is None and (
        row := Matcher(wv.key_to_index).row(key_for(word))
    ) < 0:
        raise ValueError(f"{word!r} is not in {model}. The add command can teach it.")
    neighbours = wv.most_similar(wv.index_to_key[row], topn=topn)
    _show(
        as_json,
        neighbours,
        "\n".join(f"{score:.3f}\t{printable(key)}" for key, score in neighbours),
    )


@main.command()
@model_argument
@click.argument("word")
@click.argument("sentences", nargs=-1, required=True)
@spelling_option
@json_option
def explain(
    model: Path, word: str, sentences: tuple[str, ...], spelling: bool, as_json: bool
) -> None:
    """Show where SENTENCES would put WORD, why, and how sure that is."""
    _show(as_json, _open(model)[1].explain_nonce(word, sentences, use_spelling=spelling))


@main.command()
@model_argument
@corpus_option
@click.option("--plot", type=OUTPUT, help="Also draw the result, as .png, .svg or .pdf.")
@overwrite_option
@click.option("--words", type=COUNT, default=500, help="How many to hide, at most.")
@json_option
def evaluate(
    model: Path, corpus: Path, plot: Path | None, overwrite: bool, words: int, as_json: bool
) -> None:
    """Hide known words, and see how well each method learns them back."""
    if plot:
        _check_output(plot, overwrite, model, corpus, side_suffix="")
        from ..evaluation.plot import new_figure

        new_figure(plot)
    report = _open(model)[1].evaluate_fewshot(corpus, words=words)
    if plot:
        report.plot(plot)
    _show(as_json, report)
