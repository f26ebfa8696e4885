"""The `gensim-fewshot` command. Each command imports what it needs, to keep --help quick."""

import pickle
import re
from typing import Any

import click

from .. import __version__, errors
from ..reports import printable
from . import new_words, rare_words, training, usage

_FIXES = {
    errors.WordExistsError: "Pass --replace to overwrite it.",
    errors.NoMentionError: "Use the word itself, or ___, to mark its place.",
    errors.NoSpellingError: "The add and explain commands take a sentence after the word.",
    errors.NotFittedError: "Run the fit command first.",
    errors.NoColumnError: "Pass --column with the name of the one that holds the text, or with "
    "its number if the file has no header.",
    errors.NoCountsError: "Pass --counts TRAINING_TEXT.",
    errors.NoEncoderError: "To go on without it, run the fit command with --no-encoder.",
    errors.NotHeldOutError: "If the model was not trained on the corpus, pass --unseen instead.",
    errors.UntrustedError: "That could run code. If you trust the file, pass --trusted.",
}
_BAD_INPUT = (ValueError, OSError, EOFError, ImportError, MemoryError, pickle.PickleError)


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
        except _BAD_INPUT as error:
            raise click.ClickException(printable(" ".join(_reworded(error).split()))) from None


def _reworded(error: Exception) -> str:
    """With the command line's options in place of Python's."""
    if isinstance(error, errors.EncodingError):
        message = str(error).replace("TextFiles(path, encoding=NAME)", "--encoding")
        message = message.replace('unicode_errors="replace"', "--unicode-errors replace")
        return message.replace('encoding="latin-1"', "--model-encoding latin-1")
    if not isinstance(error, errors.FixableError):
        return str(error) or repr(error)
    if limit := re.search(r"limit=(\d+)", error.fix):
        return f"{error.problem}. {error.fix.replace(limit[0], f'--limit {limit[1]}')}"
    return f"{error.problem}. {_FIXES.get(type(error), '')}"


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, prog_name="gensim-fewshot")
def main() -> None:
    """Train word2vec fast, teach it new words from a sentence, and improve its rare words.

    MODEL is a file that gensim saved, or word2vec, GloVe or fastText vectors. An output named
    .txt, .vec or .bin is written in the word2vec format.
    """


for _command in (vars(training) | vars(new_words) | vars(rare_words) | vars(usage)).values():
    if isinstance(_command, click.Command):
        main.add_command(_command)
