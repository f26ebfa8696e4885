"""Read columns of CSV, TSV and JSON Lines files."""

import csv
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from ..errors import NoColumnError
from .reading import PathLike, all_lines, read_lines, suffix_of

_JSON = (".jsonl", ".ndjson", ".json")
_DELIMITERS = {".csv": ",;\t|", ".tsv": "\t,;|"}
_TITLE_LINES = 20  # that may stand above the header

Row = tuple[Any, ...]


def is_table(path: PathLike) -> bool:
    return suffix_of(path) in (*_JSON, *_DELIMITERS)


def read_columns(path: PathLike, names: Sequence[str], encoding: str) -> Iterator[Row]:
    """Yield each row's cells in those columns, with None for an empty one.

    In a delimited file that has no such names, numbers from 1 stand for columns without a header.
    With no `names`, the error lists those that the file has.
    """
    if suffix_of(path) in _JSON:
        return _read_json(path, names, encoding)
    return _read_delimited(path, names, encoding)


def _lacking(path: PathLike, names: Sequence[str], header: Sequence[str]) -> NoColumnError:
    absent = [name for name in names if _place(name, header) is None]
    problem = f"has no column {absent[0]!r}. Its columns are" if absent else "has the columns"
    listed = ", ".join(f"{name[:40]!r}" for name in header[:100])
    return NoColumnError(f"{path} {problem} {listed}" if header else f"{path} is empty")


def _place(name: str, header: Sequence[str]) -> int | None:
    if name in header:
        return header.index(name)
    loose = [cell.strip().casefold() for cell in header]
    return loose.index(name) if (name := name.strip().casefold()) in loose else None


def _read_json(path: PathLike, names: Sequence[str], encoding: str) -> Iterator[Row]:
    seen: dict[str, Any] = {}
    for number, line in read_lines(path, encoding):
        try:
            if not isinstance(record := json.loads(line, strict=False), dict):
                raise ValueError("it is not an object")
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{path}, line {number}: expected JSON Lines, an object to a line ({error})."
            ) from None
        seen |= record
        if not names:
            break
        yield tuple(record.get(name) for name in names)
    if not names or not seen.keys() >= set(names):
        absent = [name for name in names if name not in seen]
        raise _lacking(path, absent, [f"{name}" for name in seen])


def _read_delimited(path: PathLike, names: Sequence[str], encoding: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # a cell may hold a whole book
    lines = all_lines(path, encoding)
    head = list(islice(lines, _TITLE_LINES))
    delimiter, skipped, header, places = _find_header(path, head, names)
    quoted = delimiter != "\t" or not is_table(path) or _is_quoted(path, encoding)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = chain(head[skipped:], lines)
    rows = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
    )
    start = skipped + 1
    try:
        for row in rows:
            if any(row[len(header) :]):
                raise csv.Error(f"it has {len(row)} cells, and the first row has {len(header)}")
            if any(row) and (row != header or not skipped):  # joined files repeat their header
                yield tuple(row[at] or None if at < len(row) else None for at in places)
            start = skipped + rows.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {start}: {error}. A cell that holds {delimiter!r} or a quotation mark "
            'must stand in quotation marks, with each " in it doubled.'
        ) from None


def _find_header(
    path: PathLike, head: list[str], names: Sequence[str]
) -> tuple[str, int, list[str], list[int]]:
    """The delimiter, the lines before the data, the first row, and the places of the names."""
    rows = [
        (delimiter, number, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(head, 1)
        for delimiter in _DELIMITERS.get(suffix_of(path), ",\t;|")
        if line.strip()
    ]
    rows.sort(key=lambda each: (each[1], -len(each[2])))
    first = next((each for each in rows if sum(map(bool, each[2])) > 1), None)
    numbered = names and all(name.isdecimal() for name in names)
    for delimiter, number, header in rows if names else ():
        places = [at for name in names if (at := _place(name, header)) is not None]
        if len(places) == len(names) and not (numbered and number > 1):
            if twice := [header[at] for at in places if header.count(header[at]) > 1]:
                raise ValueError(f"{path} has two columns called {twice[0]!r}. Rename one.")
            return delimiter, number, header, places
    if numbered and rows:
        delimiter = _DELIMITERS.get(suffix_of(path), "\t")[0]
        delimiter, _, header = max(rows[:4], key=lambda r: (len(r[2]) > 1, r[0] == delimiter))
        if all(0 < int(name) <= len(header) for name in names):
            return delimiter, 0, header, [int(name) - 1 for name in names]
    tabbed = [row for row in rows[:4] if row[0] == "\t" and len(row[2]) > 1]
    raise _lacking(path, names, (*tabbed, first or [*rows, ("", 0, [])][0])[0][2])


def _is_quoted(path: PathLike, encoding: str) -> bool:
    """Spreadsheets quote the cells of a TSV file. To other programs, a quotation mark is text."""
    with suppress(csv.Error):
        for _ in csv.reader(all_lines(path, encoding), delimiter="\t", strict=True):
            pass
        return True
    return False
