"""Read columns of CSV, TSV and JSON Lines files."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ..errors import NoColumnError
from .reading import PathLike, all_lines, is_pipe, read_lines, suffix_of

_JSON = (".jsonl", ".ndjson", ".json")
_TITLE_LINES = 20  # that may stand above the header

Row = tuple[Any, ...]


class EmptyTableError(ValueError):
    """A file has neither a header nor a row."""


def is_table(path: PathLike) -> bool:
    return suffix_of(path) in (*_JSON, ".csv", ".tsv")


def read_columns(path: PathLike, names: Sequence[str], encoding: str) -> Iterator[Row]:
    """Yield each row's cells in those columns, with None for an empty one.

    In a delimited file that has no such names, numbers from 1 stand for columns without a header.
    With no `names`, the error lists those that the file has.
    """
    if suffix_of(path) in _JSON:
        return _read_json(path, names, encoding)
    return _read_delimited(path, names, encoding)


def _lacking(path: PathLike, absent: Sequence[str], header: Sequence[str]) -> ValueError:
    if not header:
        return EmptyTableError(f"{path} is empty.")
    problem = f"has no column {absent[0]!r}. Its columns are" if absent else "has the columns"
    return NoColumnError(f"{path} {problem} {', '.join(repr(name[:40]) for name in header[:100])}")


def _place(name: str, header: Sequence[str]) -> int | None:
    if name in header:
        return header.index(name)
    loose = [cell.strip().strip('"').casefold() for cell in header]
    return loose.index(name) if (name := name.strip().casefold()) in loose else None


def _read_json(path: PathLike, names: Sequence[str], encoding: str) -> Iterator[Row]:
    seen: dict[str, Any] = {}
    for number, line in read_lines(path, encoding):
        try:
            if not isinstance(record := json.loads(line, strict=False), dict):
                raise ValueError("it is not an object")
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{path}, line {number}: expected an object on each line ({error}). Save the file "
                "as JSON Lines."
            ) from None
        seen |= record
        if not names:
            break
        if nested := [name for name in names if isinstance(record.get(name), dict)]:
            raise ValueError(f"{path}, line {number}: {nested[0]!r} holds an object, not a value.")
        yield tuple(record.get(name) for name in names)
    if (absent := [name for name in names if name not in seen]) or not names:
        raise _lacking(path, absent, list(seen))


def _read_delimited(path: PathLike, names: Sequence[str], encoding: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # a cell may hold a whole book
    lines = all_lines(path, encoding)
    head = list(islice(lines, _TITLE_LINES))
    bare = "\t" in "".join(head) or suffix_of(path) == ".tsv"
    bare = bare and not is_pipe(path) and _has_bare_quotes(all_lines(path, encoding))
    delimiter, skipped, header, places = _find_header(path, head, names, bare)
    rows = _reader(chain(head[skipped:], lines), delimiter, bare, strict=True)
    start = skipped + 1
    try:
        for row in rows:
            if any(row[len(header) :]):
                raise csv.Error(f"it has {len(row)} cells, and the first row has {len(header)}")
            if row and (row != header or not skipped):  # joined files repeat their header
                yield tuple(row[at] or None if at < len(row) else None for at in places)
            start = skipped + rows.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {start}: {error}. A cell that holds {delimiter!r} or a quotation mark "
            'must stand in quotation marks, with each " in it doubled.'
        ) from None


def _find_header(
    path: PathLike, head: list[str], names: Sequence[str], bare: bool
) -> tuple[str, int, list[str], list[int]]:
    """The delimiter, the lines before the data, the first row, and the places of the names."""
    usual = "\t" if suffix_of(path) == ".tsv" else ","
    marks = (
        usual if usual == "\t" and usual in "".join(head) else usual + ",;\t|".replace(usual, "")
    )
    tables = {mark: list(_top_rows(head, mark, bare)) for mark in marks}
    # The likeliest delimiter gives the most rows of one width.
    order = sorted(marks, key=lambda mark: -_evenness(tables[mark]))
    first = next((row for _, row in tables[order[0]] if any(row)), [])
    # Only pandas gives every column a number for its name.
    numbers = [int(name) - 1 for name in names if name.isdecimal() and 0 < int(name) <= len(first)]
    if names and len(numbers) == len(names) and not "".join(first).isdecimal():
        mark = _one_column_or_more(path, tables, order[0], usual) if numbers == [0] else order[0]
        return mark, 0, next(row for _, row in tables[mark] if any(row)), numbers
    for mark in order:
        widest = 0  # of the lines above, which must be a title and not rows of data
        for number, header in tables[mark]:
            places = [at for name in names if (at := _place(name, header)) is not None]
            if names and len(places) == len(names) and sum(map(bool, header)) > widest:
                if twice := [header[at] for at in places if header.count(header[at]) > 1]:
                    raise ValueError(f"{path} has two columns called {twice[0]!r}. Rename one.")
                return mark if len(header) > 1 else usual, number, header, places
            filled = sum(map(bool, header))
            widest = max(widest, filled) if filled and header[0][:4] != "sep=" else 0
    header = max(
        (row for _, row in tables[order[0]][:5]), key=lambda r: sum(map(bool, r)), default=[]
    )
    raise _lacking(path, [name for name in names if _place(name, header) is None], header)


def _one_column_or_more(
    path: PathLike, tables: dict[str, list[tuple[int, list[str]]]], mark: str, usual: str
) -> str:
    """The delimiter of a file without a header, in which `mark` may only be part of some texts."""
    widths = [len(row) for _, row in tables[mark] if "".join(row).strip()]
    if mark == usual or 1 not in widths:
        return mark
    if 2 * widths.count(1) > len(widths):
        return usual
    raise ValueError(
        f"Only some lines of {path} hold {mark!r}, so it is unclear whether that separates its "
        "columns. Give the file a header, and name the column."
    )


def _reader(lines: Iterable[str], delimiter: str, bare: bool, strict: bool = False) -> Any:
    quoting: Any = csv.QUOTE_NONE if bare and delimiter == "\t" else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=delimiter, quoting=quoting, strict=strict, skipinitialspace=True
    )


def _top_rows(head: list[str], delimiter: str, bare: bool) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its last line."""
    rows = _reader(head, delimiter, bare)
    return ((rows.line_num, row) for row in rows)


def _evenness(rows: list[tuple[int, list[str]]]) -> int:
    return max(Counter(len(row) for _, row in rows if len(row) > 1).values(), default=0)


def _has_bare_quotes(lines: Iterable[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file. To other programs, a quotation mark is text."""
    widths: set[int] = set()
    signs: set[tuple[bool, bool]] = set()
    even = True
    try:
        rows = csv.reader(lines, delimiter="\t", strict=True)
        for row in (row for row in rows if "".join(row).strip()):
            titled = rows.line_num <= _TITLE_LINES and "\n" not in "".join(row)
            if titled and not signs and len(row) > max(widths, default=0):
                widths.clear()  # those were of a title
            widths.add(len(row))
            # Two stray marks may pair up, and then take whole rows between them for one cell.
            # That cell has a tab, but not only to indent a line. One with no tab at all was quoted.
            for cell in (cell for cell in row if "\n" in cell):
                signs.add(("\t" in cell, "\t" in cell.replace("\n\t", "")))
                parts = filter(str.strip, "\t".join(row).split("\n"))
                even &= all(part.count("\t") + 1 == len(row) for part in parts)
    except csv.Error:
        return True
    if len(widths) == 1 and not even:  # the rows are of one width only if the marks are quotes
        return False
    return (True, True) in signs and (False, False) not in signs
