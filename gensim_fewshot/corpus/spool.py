"""Arrays that are written once and read back in order, without filling the memory."""

import io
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
        self._file: IO[bytes] = io.BytesIO()
        if most is not None:
            self._file = tempfile.SpooledTemporaryFile(most)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._records: list[tuple[int, list[tuple[int, Any]]]] = []
        self.nbytes = 0

    def lengths(self) -> list[int]:
        """Of the first array of each record."""
        return [layout[0][0] for _, layout in self._records]

    def append(self, *arrays: Array) -> None:
        self._records.append((self.nbytes, [(len(each), each.dtype) for each in arrays]))
        self.nbytes += sum(self._file.write(each.data) for each in arrays)

    def read(self, some: slice = slice(None)) -> Iterator[list[Array]]:
        for start, layout in self._records[some]:
            arrays = [np.empty(*each) for each in layout]
            self._file.seek(start)
            for array in arrays:  # a copy, as numba would compile anew for a read-only array
                array[:] = np.frombuffer(self._file.read(array.nbytes), array.dtype)
            yield arrays
