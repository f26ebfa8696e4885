"""Protect memory-mapped models from a file that is about to be overwritten in place."""

import contextlib
import errno
import gc
import os
from pathlib import Path
from typing import Any

import numpy as np
from gensim import utils

_SHARING_VIOLATION = 32  # Windows' error for a file that is open


def unmap(path: Path) -> None:
    """Give each model that maps a file a copy in memory. Raise if the file is still in use."""
    if _is_mapped(path):
        _copy_arrays(path)
        gc.collect()
    if _is_mapped(path) or is_held_open(path):
        reason = "Cannot replace a file that an array or another program has mapped"
        raise OSError(errno.EBUSY, f"{reason}. Release it, or save under another name", str(path))


def is_held_open(path: Path) -> bool:
    """Whether Windows would refuse to replace a file. Elsewhere, this renaming does nothing."""
    try:
        os.rename(path, path)
    except OSError as error:
        return getattr(error, "winerror", None) == _SHARING_VIOLATION
    return False


def _instances(kind: type) -> list[Any]:
    """A search, and not a register, because stock gensim maps files too."""
    return [each for each in gc.get_objects() if issubclass(type(each), kind)]


def _is_mapped(path: Path) -> bool:
    return any(_maps(array, path) for array in _instances(np.memmap))


def _copy_arrays(path: Path) -> None:
    for model in _instances(utils.SaveLoad):
        for name, value in list(vars(model).items()):
            if _maps(value, path):
                setattr(model, name, np.array(value))


def _maps(array: Any, path: Path) -> bool:
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and array.filename:
            with contextlib.suppress(OSError):
                return path.samefile(array.filename)
        array = array.base
    return False
