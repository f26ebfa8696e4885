"""Model files: gensim's own classes and layout, with our state as plain prefixed attributes."""

import contextlib
import os
import pickle
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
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


class SavesSafely:
    """gensim's `save`, done on a shell and through a staging folder."""

    add_lifecycle_event: Callable[..., None]
    _shell: Callable[[], Any]

    def save(
        self,
        fname_or_handle: Any,
        separately: list[str] | None = None,
        sep_limit: float = 10 * 1024**2,
        ignore: Iterable[str] = frozenset(),
        pickle_protocol: int = utils.PICKLE_PROTOCOL,
    ) -> None:
        """Save a file that stock gensim opens. If this fails, the previous save is still whole."""
        self.add_lifecycle_event(
            "saving",
            fname_or_handle=str(fname_or_handle),
            separately=str(separately),
            sep_limit=sep_limit,
            ignore=ignore,
        )
        if not is_local(fname_or_handle):  # a handle or URL takes no side files
            separately, sep_limit = None, float("inf")
        stock = self._shell()
        with staged(fname_or_handle) as name:
            if is_path(name):
                stock._smart_save(name, separately, sep_limit, ignore, pickle_protocol)
            else:
                stock._save_specials(
                    "", separately, sep_limit, ignore, pickle_protocol, False, None
                )
                pickle.dump(stock, name, protocol=pickle_protocol)


def load(source: Any, mmap: str | None, adopt: Callable[[Any], None], trusted: bool = False) -> Any:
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


def _read(source: Any, mmap: str | None, adopt: Callable[[Any], None]) -> Any:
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
def _naming_damage(current_file: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"{current_file()} is truncated, damaged or not saved by gensim ({error}). "
            "For word2vec, GloVe or fastText vectors, use load_word2vec_format."
        ) from error
