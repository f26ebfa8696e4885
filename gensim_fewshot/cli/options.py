"""What the commands share. Nothing here imports the library, which keeps --help quick."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)
COUNT = click.IntRange(min=1)


def _shared(*names: str, **settings: Any) -> Any:
    """An option that `given` reads, so that no command has to pass it along."""

    def keep(context: click.Context, option: click.Parameter, value: Any) -> None:
        context.meta[str(option.name)] = value

    return click.option(*names, expose_value=False, callback=keep, **settings)


def given(name: str) -> Any:
    return click.get_current_context().meta.get(name)


corpus = click.option("--corpus", type=INPUT, required=True, help="UTF-8, a sentence a line.")
_SPELLING = "--spelling/--no-spelling", "use_spelling"
spelling = click.option(*_SPELLING, default=True, help="Use the spelling.")
like = click.option("--like", multiple=True, help="A known word of the same kind. May be repeated.")
overwrite = _shared("--overwrite", is_flag=True, help="Replace existing files.")
as_json = _shared("--json", is_flag=True, help="Print the result as JSON.")


def model(command: Any) -> Any:
    trusted = _shared("--trusted", is_flag=True, help="Let MODEL run any code that it names.")
    # Not an INPUT, as it may exist only as an unfinished save.
    return click.argument("model", type=OUTPUT)(trusted(command))


def output(command: Any) -> Any:
    name = _shared("-o", "--output", type=OUTPUT, required=True, help="The file to write.")
    return name(overwrite(as_json(command)))


def show(result: Any, text: str | None = None) -> None:
    """Print a report, or a plain result and the text for it."""
    data = dataclasses.asdict(result) if text is None else result
    try:  # if the output is standard output, a report there would become part of the file
        taken = os.path.samestat(os.stat(given("output") or ""), os.fstat(1))
    except OSError:
        taken = False
    text = json.dumps(data) if given("json") else str(result) if text is None else text
    click.echo(text, err=taken and str(given("output")) != os.devnull)
