"""The forms in which people hold a corpus: files, tables, strings and token lists."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from numbers import Number
from typing import Any

from ..errors import CorpusError
from ..text.keys import is_missing
from ..text.reading import PathLike, is_path, list_files, read_lines
from ..text.tables import EmptyTableError, is_table, read_columns

Corpus = PathLike | Iterable[PathLike] | Iterable[str | Sequence[Any] | None]


class TextFiles:
    """Files to pass as a corpus, if they are tables or are not in UTF-8.

    Parameters
    ----------
    paths : path, or list of paths
        Each is a file, a folder or a pattern such as "reviews/*.csv".
    column : str, optional
        The column of a CSV, TSV or JSON Lines file that holds the text.
    encoding : str
    """

    def __init__(
        self,
        paths: PathLike | Iterable[PathLike],
        column: str | int | None = None,
        encoding: str = "utf-8",
    ) -> None:
        names = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not names or not all(map(is_path, names)):
            raise CorpusError(f"Expected the names of one or more files, not {paths!r:.60}.")
        self.paths = [file for name in names for file in list_files(name)]
        self.column, self.encoding = None if column is None else str(column), encoding

    def __repr__(self) -> str:
        return f"TextFiles<{self.paths[0]}{', ...' * (len(self.paths) > 1)}>"

    def check(self) -> None:
        """Refuse a table whose every cell would be read as text."""
        for path in filter(is_table, self.paths if self.column is None else ()):
            next(read_columns(path, [], self.encoding))

    def __iter__(self) -> Iterator[Any]:
        """Yield each cell of the column, or else each line that is not blank."""
        self.check()
        empty = 0
        for path in self.paths:
            if self.column is None:
                yield from (line for _, line in read_lines(path, self.encoding))
                continue
            try:
                yield from (cell for (cell,) in read_columns(path, [self.column], self.encoding))
            except EmptyTableError:  # programs that write a table in parts leave such files
                if (empty := empty + 1) == len(self.paths):
                    raise


def as_items(corpus: Any) -> Iterable[Any]:
    """A corpus as `TextFiles`, or else as an iterable of its texts."""
    listed = isinstance(corpus, list | tuple) and corpus and isinstance(corpus[0], os.PathLike)
    if is_path(corpus) or listed:
        return TextFiles(corpus)
    if getattr(corpus, "ndim", 1) == 2 and corpus.shape[1] == 1:
        return corpus.iloc[:, 0] if hasattr(corpus, "iloc") else corpus[:, 0]
    if hasattr(corpus, "columns") or isinstance(corpus, Mapping):
        columns = ", ".join(map(repr, getattr(corpus, "columns", corpus)))
        raise CorpusError(
            f"Expected texts, but got a table. Pass one of its columns: {columns:.200}."
        )
    if isinstance(corpus, bytes) or not isinstance(corpus, Iterable):
        raise CorpusError(
            f"A corpus is a path, or an iterable of strings or of token lists, not {corpus!r:.60}."
        )
    return corpus


def opened(corpus: Any) -> tuple[Iterable[Any], Any]:
    """Start to read a corpus. Return its files or its items, and the first item that is there."""
    items = as_items(corpus)
    if isinstance(items, TextFiles) and items.column is None:
        return items, ""
    rest, start = iter(items), []
    for item in rest:
        start.append(item)
        if not (is_missing(item) or isinstance(item, Number)):
            break
    first = next((item for item in reversed(start) if not is_missing(item)), "")
    if isinstance(first, os.PathLike):
        return TextFiles([*start, *rest]), ""
    if _names_file(first):
        raise CorpusError(
            f"Each string is taken for a text, but {first!r} names a file. "
            "To read the files, pass TextFiles(names)."
        )
    return chain(start, rest), first


def _names_file(item: Any) -> bool:
    if not (isinstance(item, str) and 1 < len(os.path.splitext(item)[1]) < 7):
        return False
    return os.path.isfile(item) or ("*." in item and " " not in item and bool(glob.glob(item)))


def as_string(cell: Any) -> str:
    """A cell in a column of text. A spreadsheet stores a review that says "10" as a number."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell) or isinstance(cell, Number):
        return "" if is_missing(cell) else str(cell)
    raise CorpusError(f"The corpus starts with strings, but then holds {cell!r:.60}.")
