"""Arrays that are written once and read back in order, without filling the memory."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .._util.jit import Array


class Spool:
    """A list of records, each a few flat arrays. Past `most` bytes they go to a temporary file.

    With no such limit, it can be pickled.
    """

    def __init__(self, most: int | None) -> None:
        self._most, self.nbytes = most, 0
        self._file: IO[bytes] | None = None
        self._held: list[list[Array]] = []
        self._layouts: list[tuple[int, list[tuple[int, Any]]]] = []

    def lengths(self) -> list[int]:
        """Of the first array of each record."""
        return [layout[0][0] for _, layout in self._layouts]

    def append(self, *arrays: Array) -> None:
        self._layouts.append((self.nbytes, [(len(each), each.dtype) for each in arrays]))
        self.nbytes += sum(each.nbytes for each in arrays)
        self._held.append([each.copy() for each in arrays])  # a view would keep its base alive
        if self._most is not None and self.nbytes > self._most:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.writelines(each.data for record in self._held for each in record)
            self._held = []

    def read(self, some: slice = slice(None)) -> Iterator[list[Array]]:
        """The arrays must not be changed."""
        if self._file is None:
            yield from self._held[some]
            return
        for start, layout in self._layouts[some]:
            arrays = [np.empty(*each) for each in layout]
            self._file.seek(start)
            for array in arrays:
                self._file.readinto(array)  # type: ignore[attr-defined]
            yield arrays
