"""What the commands share. Nothing here imports the library, which keeps --help quick."""

import dataclasses
import glob
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)
COUNT = click.IntRange(min=1)


def check_texts(context: click.Context, option: click.Parameter, names: Sequence[str]) -> Any:
    """Each is a file, a folder, a pattern or a URL."""
    for name in names:
        found = "://" in name or os.path.exists(name)
        if not (found or glob.glob(os.path.expanduser(name), recursive=True)):
            raise click.BadParameter(f"File {name!r} does not exist.")
    return names


def _shared(*names: str, **settings: Any) -> Any:
    """An option that `given` reads, so that no command has to pass it along."""

    def keep(context: click.Context, option: click.Parameter, value: Any) -> None:
        context.meta[str(option.name)] = value

    return click.option(*names, expose_value=False, callback=keep, **settings)


def given(name: str) -> Any:
    context = click.get_current_context(silent=True)
    return context.meta.get(name) if context else None


def text_option(name: str, help: str, required: bool = False) -> Any:
    settings = {"multiple": True, "metavar": "PATH", "callback": check_texts}
    return click.option(name, required=required, help=help, **settings)  # type: ignore[arg-type]


def text_format(command: Any) -> Any:
    column = _shared("--column", help="The column of text, in CSV, TSV or JSON Lines.")
    return column(_shared("--encoding", default="utf-8", help="The text's encoding.")(command))


def corpus(required: bool = True, help: str = "A file, folder or pattern. May be repeated.") -> Any:
    return lambda command: text_option("--corpus", help, required)(text_format(command))


def training_text(command: Any) -> Any:
    for option in [
        _shared("--lowercase/--no-lowercase", default=True, help="With --raw: use lower case."),
        _shared("--raw", is_flag=True, help="Split into sentences and words, not just at spaces."),
        click.argument("corpus", nargs=-1, required=True, callback=check_texts),
    ]:
        command = option(command)
    return text_format(command)


def files(names: Sequence[str], main: bool = True) -> Any:
    """The corpus that some names stand for. Any but the `main` one may be plain beside a table."""
    from ..corpus.inputs import TextFiles
    from ..text.tables import is_table

    if not names:
        return None
    result = TextFiles(names, given("column"), given("encoding"))
    if not (main or any(map(is_table, result.paths))):
        result.column = None
    result.check()
    return result


_SPELLING = "--spelling/--no-spelling", "use_spelling"
spelling = click.option(*_SPELLING, default=True, help="Use the spelling.")
like = click.option("--like", multiple=True, help="A known word of the same kind. May be repeated.")
workers = _shared("--workers", type=COUNT, help="How many threads.  [default: one a core]")
overwrite = _shared("--overwrite", is_flag=True, help="Replace existing files.")
as_json = _shared("--json", is_flag=True, help="Print the result as JSON.")


def model(command: Any) -> Any:
    # Where there is no text, the shorter name is free.
    taken = any(each.name == "encoding" for each in getattr(command, "__click_params__", ()))
    names = ["--model-encoding"] + ["--encoding"] * (not taken)
    errors = click.Choice(["strict", "replace", "ignore"])
    for option in [
        _shared("--limit", type=COUNT, help="Read only so many vectors of a word2vec file."),
        _shared("--unicode-errors", type=errors, default="strict", help="For its broken keys."),
        _shared(*names, "model_encoding", default="utf-8", help="The encoding of its keys."),
        _shared("--trusted", is_flag=True, help="Let MODEL run any code that it names."),
        # Not an INPUT, as it may exist only as an unfinished save.
        click.argument("model", type=OUTPUT),
    ]:
        command = option(command)
    return command


def output(command: Any) -> Any:
    name = _shared("-o", "--output", type=OUTPUT, required=True, help="The file to write.")
    return name(overwrite(as_json(command)))


def show(result: Any, text: str | None = None) -> None:
    """Print a report, or a plain result and the text for it."""
    data = dataclasses.asdict(result) if text is None else result
    if given("json"):  # which has no NaN
        text = json.dumps(
            json.loads(json.dumps(data, default=_plain), parse_constant=lambda _: None)
        )
    text = str(result) if text is None else text
    # On standard output, the report would become part of any file that is written there.
    named = click.get_current_context().params
    files = given("output"), named.get("csv"), named.get("plot")
    click.echo(text, err=any(map(_is_standard_output, files)))


def _is_standard_output(path: Any) -> bool:
    try:
        return str(path) != os.devnull and os.path.samestat(os.stat(path or ""), os.fstat(1))
    except OSError:
        return False


def _plain(value: Any) -> Any:
    """A value of a kind that JSON lacks."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
