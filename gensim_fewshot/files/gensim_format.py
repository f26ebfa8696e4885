"""Model files: gensim's own classes and layout, written through a shell and a staging folder."""

import os
import pickle
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
import smart_open
from gensim import utils

from ..text.reading import is_path
from . import side_files
from .schema import migrate
from .staging import Locate, is_local, read_whole, staged
from .unpickling import unpickle


def shell(stock_class: type, state: dict[str, Any], without: Iterable[str]) -> Any:
    """An object of gensim's own class that shares our attributes. Saving it cannot harm ours."""
    result: Any = object.__new__(stock_class)
    left_out = {*side_files.NOTES, *without}
    vars(result).update({name: state[name] for name in state if name not in left_out})
    return result


def convert(loaded: Any, kind: type) -> None:
    """Turn a loaded object into one of ours, as if that had been pickled."""
    if not isinstance(loaded, kind):
        loaded.__class__ = kind
        loaded.__setstate__(dict(vars(loaded)))


def save(
    self: utils.SaveLoad,
    fname_or_handle: Any,
    separately: list[str] | None = None,
    sep_limit: float = 10 * 1024**2,
    ignore: Iterable[str] = frozenset(),
    pickle_protocol: int = utils.PICKLE_PROTOCOL,
) -> None:
    """Save a file that stock gensim opens. If this fails, the previous save is still whole."""
    event = {"fname_or_handle": str(fname_or_handle), "separately": str(separately)}
    self.add_lifecycle_event("saving", **event, sep_limit=sep_limit, ignore=ignore)
    if not is_local(fname_or_handle):  # a URL or device takes no side files
        separately, sep_limit = None, float("inf")
    stock = _prepared(self._shell(), set(ignore), pickle_protocol)
    with staged(fname_or_handle) as name:
        if is_path(name):
            stock._smart_save(name, separately, sep_limit, set(ignore), pickle_protocol)
        else:  # with all that `load` would rebuild, since a handle is read back with pickle.load
            pickle.dump(stock, name, protocol=pickle_protocol)
        del stock  # it may map the very files that are about to be replaced


def _prepared(stock: Any, ignore: set[str], protocol: int) -> Any:
    for state in (vars(stock), vars(getattr(stock, "wv", stock))):
        for name, value in state.items():
            if name in ignore:
                state[name] = None
            elif isinstance(value, np.ndarray) and protocol not in range(5):
                # Protocol 5 keeps an array read-only, and gensim's kernel crashes on those.
                state[name] = np.require(value, requirements="W")
    return stock


def load(source: Any, mmap: str | None, adopt: Callable[[Any], None], trusted: bool = False) -> Any:
    """Read what gensim or `save` wrote. `adopt` sees the object before its side files are read.

    Unless `trusted`, a file that could run code raises `UntrustedError`.
    """
    if is_path(source):
        name = os.path.expanduser(source)
    else:
        name = str(getattr(source, "name", "the stream"))

    def read(locate: Locate) -> Any:
        opened = smart_open.open(locate(name), "rb") if is_path(source) else nullcontext(source)
        advice = "For word2vec, GloVe or fastText vectors, use load_word2vec_format."
        with opened as file, side_files.naming_errors(name, advice):
            model = unpickle(file, trusted)
        adopt(model)
        if not isinstance(model, utils.SaveLoad):
            raise ValueError(f"{name} holds a {type(model).__name__}, and not a model of gensim's.")
        side_files.SideFiles(name, mmap, trusted, locate).attach(model, name)
        migrate(vars(model), name)
        model.add_lifecycle_event("loaded", fname=name)
        return model

    return read_whole(source, read)
