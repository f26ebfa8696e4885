"""Model files: gensim's own classes and layout, with our state as plain prefixed attributes."""

import contextlib
import os
import pickle
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gensim import utils

from .corpus.files import is_path
from .staging import finish, is_local, staged

FORMAT = 1
PREFIX = "fewshot_"  # of every attribute that holds state of ours

# gensim's notes on side files. They describe one save, and would mislead the loader of the next.
_SIDE_FILE_NOTES = ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads")
_DAMAGE = (EOFError, ValueError, pickle.UnpicklingError, zipfile.BadZipFile, zlib.error)


def shell(stock_class: type, state: dict[str, Any]) -> Any:
    """An object of gensim's own class that shares our attributes. Saving it cannot harm ours."""
    result: Any = object.__new__(stock_class)
    vars(result).update({name: state[name] for name in state if name not in _SIDE_FILE_NOTES})
    result.fewshot_format = FORMAT
    return result


def check_format(loaded: object, source: object) -> None:
    if (version := getattr(loaded, "fewshot_format", FORMAT)) > FORMAT:
        raise ValueError(
            f"{source} has format version {version}, and this gensim-fewshot reads up to "
            f"version {FORMAT}. Upgrade gensim-fewshot."
        )


def save(
    model: Any,
    target: Any,
    separately: list[str] | None,
    sep_limit: float,
    ignore: Iterable[str],
    protocol: int,
) -> None:
    """Write a model's shell to a path, a URL or an open binary file."""
    model.add_lifecycle_event(
        "saving",
        fname_or_handle=str(target),
        separately=str(separately),
        sep_limit=sep_limit,
        ignore=ignore,
    )
    if not is_local(target):  # these take no side files
        separately, sep_limit = None, float("inf")
    stock = model._shell()
    with staged(target) as name:
        if is_path(name):
            stock._smart_save(name, separately, sep_limit, ignore, protocol)
        else:
            stock._save_specials("", separately, sep_limit, ignore, protocol, False, None)
            pickle.dump(stock, name, protocol=protocol)


def load(source: Any, mmap: str | None, adopt: Any) -> Any:
    """Read what gensim or `save` wrote. `adopt` sees the object before its side files are read."""
    if not is_local(source):
        return _read(source, mmap, adopt)
    path = Path(source).expanduser()
    while True:
        finish(path)
        before = _identity(path)
        model = _read(path, mmap, adopt)
        if not finish(path) and _identity(path) == before:
            return model  # otherwise a save ran meanwhile, and the files may be a mix


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_ctime_ns


def _read(source: Any, mmap: str | None, adopt: Any) -> Any:
    name = os.fspath(source) if is_path(source) else str(getattr(source, "name", "the stream"))
    compress, side_name = utils.SaveLoad._adapt_by_suffix(name)
    reading = name

    def note_side_name(*parts: str) -> str:
        nonlocal reading
        return (reading := side_name(*parts))

    with _naming_damage(lambda: reading):
        model = utils.unpickle(name) if is_path(source) else pickle.load(source, encoding="latin1")
    check_format(model, name)
    adopt(model)
    with _naming_damage(lambda: reading):
        model._load_specials(name, mmap, compress, note_side_name)
    model.add_lifecycle_event("loaded", fname=name)
    return model


@contextlib.contextmanager
def _naming_damage(current_file: Any) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"{current_file()} is truncated, damaged or not saved by gensim ({error}). "
            "For word2vec, GloVe or fastText vectors, use load_word2vec_format."
        ) from error
