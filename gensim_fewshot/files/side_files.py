"""Read the arrays that gensim's layout keeps beside a model's main file.

gensim's own reader unpickles some of them, and lets the model choose any path for them.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import smart_open
from gensim import utils
from scipy import sparse

from ..errors import UntrustedError
from .pickle_names import check_attribute
from .staging import Locate
from .unpickling import unpickle

# gensim's notes on side files. They describe one save, and would mislead the loader of the next.
NOTES = ("__recursive_saveloads", "__numpys", "__scipys", "__ignoreds")


def suffix_pattern(main: str) -> str:
    """A regular expression for what the name of a side file adds to the main file's."""
    compressed, _ = utils.SaveLoad._adapt_by_suffix(main)
    return r"(\.wv)?\.\w+\." + ("npz" if compressed else "npy")


@contextlib.contextmanager
def naming_errors(name: str, advice: str = "Restore it from a copy.") -> Iterator[None]:
    """Say which file could not be read. Damage can raise nearly any exception."""
    try:
        yield
    except UntrustedError as error:
        raise UntrustedError(f"{name} {error.problem}") from None
    except (MemoryError, ImportError):
        raise
    except AttributeError as error:
        raise ValueError(
            f"{name} is damaged, or from a version that gensim 4 cannot read ({error}). "
            "Open an old model in gensim 3.8.3, and save its vectors again."
        ) from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno:  # from the system, not a decompressor
            raise
        raise ValueError(
            f"{name} is truncated, damaged or in another format ({error}). {advice}"
        ) from error


@dataclass
class SideFiles:
    """The side files of one main file, and how to read them."""

    main: str
    mmap: str | None
    trusted: bool
    locate: Locate

    def __post_init__(self) -> None:
        self._compressed, self._name = utils.SaveLoad._adapt_by_suffix(self.main)

    def attach(self, model: Any, prefix: str) -> None:
        """Give an object its arrays, and then let gensim bring it up to date."""
        with naming_errors(self.main):
            parts, arrays, matrices, ignored = (self._take_note(model, note) for note in NOTES)
            children = {name: vars(model)[name] for name in parts}
        for name, child in children.items():
            self.attach(child, f"{prefix}.{name}")
        values = {name: self._array(self._name(prefix, name), "val") for name in arrays}
        values |= {name: self._matrix(f"{prefix}.{name}") for name in matrices}
        with naming_errors(self.main), utils.ignore_deprecation_warning():
            for name, value in (values | dict.fromkeys(ignored)).items():
                setattr(model, name, value)
            # Without its notes, this reads no file.
            type(model)._load_specials(model, prefix, self.mmap, self._compressed, self._name)

    def _take_note(self, model: Any, note: str) -> list[str]:
        names = list(vars(model).pop(note, ()))
        for name in () if self.trusted else names:
            if re.search(r"^__|[/\\:]", name):
                raise UntrustedError(f"asks for a side file or attribute named {name!r}")
            check_attribute(type(model), name)
        return names

    def _array(self, name: str, member: str) -> Any:
        if self._compressed and self.mmap:
            raise OSError(f"Cannot mmap the compressed file {name}. Load it with mmap=None.")
        load: Any = np.load
        with naming_errors(name):
            if not self._compressed:
                array = load(self.locate(name), self.mmap, allow_pickle=False)
            else:
                with load(self.locate(name), allow_pickle=False) as archive:
                    array = archive[member]
            if not isinstance(array, np.ndarray):
                raise ValueError("it holds no array")
        return array

    def _matrix(self, prefix: str) -> Any:
        name = self._name(prefix)
        with smart_open.open(self.locate(name), "rb") as file, naming_errors(name):
            matrix = unpickle(file, self.trusted)
            if not sparse.issparse(matrix):
                raise ValueError("it holds no sparse matrix")
        for part in ("data", "indptr", "indices"):
            name = self._name(prefix, "sparse" if self._compressed else part)
            setattr(matrix, part, self._array(name, part))
        return matrix
