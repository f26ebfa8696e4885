"""Rows of a report: for a terminal, a notebook, pandas or a spreadsheet. Text stays text."""

import csv
import html
import io
from collections.abc import Callable, Sequence
from typing import Any

from ..files.staging import open_output
from ..reports import printable
from ..text.reading import PathLike

Rows = list[dict[str, Any]]


class Tabular:
    """For a report that has a `table`, whose arguments these methods pass on."""

    table: Callable[..., Rows]

    def _columns(self, kind: str = "") -> list[str]:
        """Those of a table that has no rows."""
        return []

    def to_pandas(self, *args: str, **kwargs: str) -> Any:
        import pandas

        rows = self.table(*args, **kwargs)
        return pandas.DataFrame(
            rows, columns=list(rows[0]) if rows else self._columns(*args, **kwargs)
        )

    def to_csv(self, path: PathLike, *args: str, **kwargs: str) -> None:
        """A text that a spreadsheet would run as a formula gets an apostrophe before it."""
        rows, text = self.table(*args, **kwargs), io.StringIO()
        lines = [
            list(rows[0]) if rows else self._columns(*args, **kwargs),
            *(row.values() for row in rows),
        ]
        csv.writer(text).writerows([map(_inert, line) for line in lines])
        with open_output(path) as file:
            file.write(text.getvalue().encode("utf-8-sig", "replace"))  # Excel needs the mark


def _inert(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.3g}"
    return printable(cell)


def as_text(rows: Rows) -> str:
    lines = (
        [list(rows[0]), *([_shown(cell) for cell in row.values()] for row in rows)] if rows else []
    )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def as_html(notes: Sequence[str], *tables: Rows) -> str:
    def line(tag: str, cells: Any) -> str:
        start = f'<{tag} style="text-align: left">'
        return (
            f"<tr>{''.join(f'{start}{html.escape(_shown(cell))}</{tag}>' for cell in cells)}</tr>"
        )

    parts = [f"<p>{'<br>'.join(html.escape(_shown(note)) for note in notes)}</p>"]
    for rows in filter(None, tables):
        parts += [
            "<table>",
            line("th", rows[0]),
            *(line("td", r.values()) for r in rows),
            "</table>",
        ]
    # Without these classes, a notebook would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
