"""From what users pass as `by` to a design matrix, and to groups that can be described."""

import datetime
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array
from ..text.keys import is_key, is_missing

MAX_EFFECTS = 200
_PERIODS = 12  # a number with more values than this is described in ranges
_RANGES = 6
_YEAR = 31_556_952  # seconds
_DATES = (datetime.date, np.datetime64)
_NUMBERS = (Real, Decimal, *_DATES)


class Covariate(NamedTuple):
    name: str
    values: Array  # by text: a number, or the place of its label; NaN if it is missing
    labels: Sequence[Any] | None
    ordered: bool
    dated: bool = False  # the numbers are then years since 1970

    def select(self, texts: Array) -> "Covariate":
        return self._replace(values=self.values[texts])

    def groups(self, clusters: Array) -> dict[str, Array]:
        """Each label, value or range of values, with the mask of its entries."""
        values = np.unique(self.values)
        if self.labels is not None:
            return {f"{self.name}={self.labels[int(v)]}": self.values == v for v in values}
        masks = [self.values == value for value in values[: _PERIODS + 1]]
        if len(values) > _PERIODS or min(len(np.unique(clusters[m])) for m in masks) < 2:
            count = int(np.clip(len(np.unique(clusters)) // 5, 2, _RANGES))
            edges = np.quantile(self.values, np.arange(1, count) / count, method="lower")
            ranges = np.searchsorted(np.minimum(edges, values[-2]), self.values)
            masks = [ranges == each for each in np.unique(ranges)]
        ends = [(self.values[mask].min(), self.values[mask].max()) for mask in masks]
        names = self._written(np.unique(ends).tolist())
        spans = (" to ".join(dict.fromkeys(map(names.__getitem__, pair))) for pair in ends)
        return {f"{self.name}={span}": mask for span, mask in zip(spans, masks, strict=True)}

    def _written(self, values: list[float]) -> dict[float, str]:
        """As briefly as keeps them apart."""
        if self.dated:
            times = np.rint(np.array(values) * _YEAR).astype("datetime64[s]")
            forms = [np.datetime_as_string(times, unit).tolist() for unit in ("D", "s")]
        else:
            forms = [
                [
                    f"{value:.0f}" if value.is_integer() else f"{value:.{digits}g}"
                    for value in values
                ]
                for digits in (4, 8, 17)
            ]
        return dict(zip(values, next(f for f in forms if len(set(f)) == len(f)), strict=True))


def read(by: Any, texts: Any, size: int) -> list[Covariate]:
    columns: list[tuple[Any, Any]]
    if isinstance(by, Mapping) or hasattr(by, "columns"):
        columns = [(str(name), by[name]) for name in getattr(by, "columns", by)]
    else:
        columns = [(getattr(by, "name", None), by)]
    if not columns or len({name for name, _ in columns}) < len(columns):
        raise ValueError("by must have one or more columns, each with a name of its own.")
    return [column(name, cells, texts, size) for name, cells in columns]


def column(name: Any, given: Any, texts: Any, size: int, as_labels: bool = False) -> Covariate:
    what = "by" if name is None else repr(name)
    if isinstance(given, Mapping):  # as DataFrame.to_dict gives, by row
        given = [given[row] for row in range(size)] if given.keys() == set(range(size)) else given
    if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable):
        raise ValueError(f"{what} must hold a label or a number for each text, not {given!r:.60}.")
    cells = [cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in given]
    if len(cells) != size:
        raise ValueError(f"There are {size:,} texts, but {what} has {len(cells):,} values.")
    indexes = [getattr(each, "index", None) for each in (given, texts)]
    if all(hasattr(each, "equals") for each in indexes) and _reordered(*indexes):
        raise ValueError(f"The texts and {what} have the same index in another order. Sort both.")
    cells = [None if _is_blank(cell) else cell for cell in cells]
    present = [cell for cell in cells if cell is not None]
    if not all(map(is_key, present)):
        raise ValueError(f"{what} must hold one label or number for each text, and no lists.")
    kind, kinds = getattr(given, "dtype", None), set(map(type, present))
    categories = getattr(kind, "categories", None)
    numeric = bool not in kinds and all(issubclass(each, _NUMBERS) for each in kinds)
    if numeric and categories is None and not as_labels:
        values = np.array([np.nan if cell is None else _number(cell) for cell in cells], float)
        dated = any(issubclass(each, _DATES) for each in kinds)
        if np.isinf(values).any():
            raise ValueError(f"{what} holds infinity. Use None for a value that is missing.")
        return Covariate("value" if name is None else str(name), values, None, True, dated)
    ordered = bool(getattr(kind, "ordered", False))
    labels = list(categories) if ordered and categories is not None else _sorted(set(present))
    if not as_labels and len({str(label) for label in labels}) < len(labels):
        raise ValueError(f"{what} has the same label as a number and as text. Use one kind.")
    places = {label: place for place, label in enumerate(labels)}
    values = np.array([places.get(cell, np.nan) for cell in cells], float)
    return Covariate("group" if name is None else str(name), values, labels, ordered)


def _reordered(first: Any, second: Any) -> bool:
    return not first.equals(second) and set(first) == set(second)


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, np.datetime64):
        return bool(np.isnat(cell))
    return is_missing(cell) or (isinstance(cell, str) and not cell.strip())


def _number(cell: Any) -> float:
    """A date counts in years."""
    if isinstance(cell, datetime.datetime):
        cell = cell.replace(tzinfo=None)
    if isinstance(cell, _DATES):
        return float(np.array(cell, "datetime64[s]").astype(np.int64) / _YEAR)
    return float(cell)


def _sorted(labels: set[Any]) -> list[Any]:
    if all(isinstance(label, str) and label.isdecimal() for label in labels):
        return sorted(labels, key=lambda label: (int(label), label))
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=str)


def design(covariates: Sequence[Covariate], clusters: Array, unit: str) -> dict[str, Array]:
    """Each effect's column. The covariates have an entry for each occurrence, none missing."""
    columns: dict[str, Array] = {}
    for each in covariates:
        if (count := len(np.unique(each.values))) < 2:
            raise ValueError(
                f"{each.name!r} has only one value in the texts with the word, so there is "
                "nothing to compare."
            )
        if len(columns) + (1 if each.labels is None else count - 1) > MAX_EFFECTS:
            raise ValueError(
                f"{each.name!r} has {count:,} labels, and at most {MAX_EFFECTS} effects can be "
                "estimated. If the labels are numbers or dates, convert them."
            )
        groups = each.groups(clusters)
        lone = [name for name, mask in groups.items() if len(np.unique(clusters[mask])) < 2]
        if lone and (each.labels is not None or count == 2):
            raise ValueError(
                f"Only one {unit} has the word in {', '.join(map(repr, lone)):.300}, so its noise "
                "cannot be told from its meaning. Leave that out, or merge it with another group."
            )
        more = {each.name: each.values} if each.labels is None else dict([*groups.items()][1:])
        if taken := more.keys() & columns.keys():
            raise ValueError(f"Two effects would be called {taken.pop()!r}. Rename a covariate.")
        columns |= more
    if (units := len(np.unique(clusters))) < len(columns) + 3:
        raise ValueError(f"{units} {unit}s have the word: too few for {len(columns)} effect(s).")
    _check_independent(columns)
    return columns


def _check_independent(columns: Mapping[str, Array]) -> None:
    matrix = np.column_stack([*columns.values()]).astype(float)
    matrix -= matrix.mean(axis=0)
    _, sizes, axes = np.linalg.svd(matrix / np.linalg.norm(matrix, axis=0), full_matrices=False)
    if sizes[-1] < 1e-6:
        names = [name for name, part in zip(columns, axes[-1], strict=True) if abs(part) > 1e-4]
        raise ValueError(
            f"{', '.join(map(repr, names)):.300} are collinear in the texts with the word: each "
            "follows from the others. Leave one covariate out."
        )
