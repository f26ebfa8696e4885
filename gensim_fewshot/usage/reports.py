"""What `compare_usage`, `shifted_words` and `adapt` return."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from .._util.jit import Array
from ..reports import Report, Scored, printable
from ..text.reading import PathLike
from . import plots
from .tables import Rows, Tabular, as_html, as_text

_LISTED = 20  # words, in a printed report


@dataclass(frozen=True)
class Effect:
    """The squared length of a difference in meaning."""

    distance: float  # less what noise adds, and so at times below zero
    raw_distance: float
    low: float  # the 95% interval of `distance`
    high: float
    p_value: float


class Contrast(NamedTuple):
    """How much higher a word's cosine is to one group than to the rest, with a 95% interval."""

    word: Any
    difference: float
    low: float
    high: float


class Sentence(NamedTuple):
    text: str
    cosine: float  # to its group's vector
    row: int  # the place of its text among those given


@dataclass(frozen=True)
class Group:
    """How the texts with one label, value or range of values use the word."""

    name: str
    covariate: str
    texts: int
    occurrences: int
    vector: Array = field(repr=False)
    neighbours: Scored
    distinctive: list[Contrast]
    sentences: list[Sentence]  # the most typical
    change: Effect | None  # from the covariate's first group, with no p-value


def _names(pairs: Sequence[Sequence[Any]]) -> str:
    return ", ".join(str(pair[0]) for pair in pairs)


@dataclass(frozen=True)
class UsageReport(Report, Tabular):
    """Whether a word's meaning differs between groups, and how."""

    target: str
    effects: dict[str, Effect]
    groups: dict[str, Group] = field(repr=False)
    forms: dict[str, int]  # what matched the target, and how often
    texts: int  # that were used
    occurrences: int
    unlabelled: int  # texts that were left out, as a label or a number is missing
    without_context: int  # occurrences that were left out, as no known word is near
    transform: str  # where the linear map came from
    ordered: list[str]  # the covariates whose groups have an order

    def table(self, kind: str = "effects") -> Rows:
        """Rows of "effects", "groups", "neighbours", "distinctive" words or "sentences"."""
        groups = self.groups.values()
        blank = dict.fromkeys(["distance", "low", "high"])
        tables: dict[str, Iterator[dict[str, Any]]] = {
            "effects": ({"effect": name, **asdict(each)} for name, each in self.effects.items()),
            "groups": (
                {"group": g.name, "texts": g.texts, "occurrences": g.occurrences}
                | {name: getattr(g.change, name, None) for name in blank}
                for g in groups
            ),
            "neighbours": (
                {"group": g.name, "word": word, "cosine": c}
                for g in groups
                for word, c in g.neighbours
            ),
            "distinctive": (
                {"group": g.name, **c._asdict()} for g in groups for c in g.distinctive
            ),
            "sentences": ({"group": g.name, **s._asdict()} for g in groups for s in g.sentences),
        }
        if kind not in tables:
            raise ValueError(f"kind must be one of {', '.join(tables)}, not {kind!r}.")
        return list(tables[kind])

    def _columns(self, kind: str = "") -> list[str]:
        return ["group", *(Contrast._fields if kind == "distinctive" else ("word", "cosine"))]

    def plot(self, path: PathLike, trend: str | None = None) -> None:
        """Draw the effects and what sets each group apart, as PNG, SVG or PDF. Needs `plot`.

        A number or an ordered category is drawn as a trend, and so is the covariate named `trend`.
        """
        names = list(dict.fromkeys(group.covariate for group in self.groups.values()))
        if trend is not None and trend not in names:
            raise ValueError(f"trend must be one of {', '.join(map(repr, names))}, not {trend!r}.")
        panels = {name: [g for g in self.groups.values() if g.covariate == name] for name in names}
        plots.draw(self._heading(), self.effects, panels, [*self.ordered, trend], path)

    def _heading(self) -> str:
        return f"{printable(self.target)}: {self.occurrences:,} occurrences in {self.texts:,} texts"

    def _notes(self) -> list[str]:
        forms = ", ".join(f"{form} {count:,}" for form, count in [*self.forms.items()][:8])
        notes = [self._heading(), f"written as: {forms}", f"linear map: {self.transform}"]
        if self.unlabelled or self.without_context:
            notes.append(
                f"left out: {self.unlabelled:,} texts that lack a label, and "
                f"{self.without_context:,} occurrences with no known word near"
            )
        return notes

    def _portraits(self) -> Rows:
        return [
            {
                "group": f"{group.name} ({group.texts:,} texts)",
                "near": _names(group.neighbours[:8]),
                "set apart by": _names([c for c in group.distinctive if c.low > 0][:8])
                or "nothing clear",
                "typical": group.sentences[0].text,
            }
            for group in self.groups.values()
        ]

    def __str__(self) -> str:
        lines = [*map(printable, self._notes()), "", as_text(self.table())]
        for portrait in self._portraits():
            lines += ["", printable(portrait.pop("group"))]
            lines += [f"  {name + ':':<14}{printable(text)}" for name, text in portrait.items()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return as_html(self._notes(), self.table(), self._portraits())


@dataclass(frozen=True)
class Shift:
    """A word that is used in another sense."""

    word: Any
    distance: float
    p_value: float
    q_value: float  # the least false discovery rate at which it is reported
    counts: tuple[int, ...]  # in each corpus
    neighbours: Scored  # in the corpus
    other_neighbours: Scored  # in the other corpus, or in the model


def _shift_rows(shifts: Sequence[Shift], sides: Sequence[str], topn: int | None) -> Rows:
    return [
        {"word": each.word, "distance": each.distance, "q_value": each.q_value}
        | {f"count in {side}": count for side, count in zip(sides, each.counts, strict=False)}
        | {f"near in {sides[0]}": _names(each.neighbours[:topn])}
        | {f"near in {sides[1]}": _names(each.other_neighbours[:topn])}
        for each in shifts
    ]


def _shift_columns(sides: Sequence[str]) -> list[str]:
    counts = (0,) if sides[1] == "model" else (0, 0)
    return list(_shift_rows([Shift(None, 0, 0, 0, counts, [], [])], sides, None)[0])


@dataclass(frozen=True)
class ShiftReport(Report, Tabular, Sequence[Shift]):
    """The shifted words, furthest first. It can be indexed and looped over as a list of them."""

    shifts: list[Shift] = field(repr=False)
    tested: int
    skipped: int  # words that occur often enough, but in too few places
    fdr: float
    sides: tuple[str, str]

    @property
    def words(self) -> list[Any]:
        return [each.word for each in self.shifts]

    def __getitem__(self, index: Any) -> Any:
        return self.shifts[index]

    def __len__(self) -> int:
        return len(self.shifts)

    def __contains__(self, item: object) -> bool:
        return item in self.words or item in self.shifts

    def table(self) -> Rows:
        return _shift_rows(self.shifts, self.sides, None)

    def _columns(self, kind: str = "") -> list[str]:
        return _shift_columns(self.sides)

    def _heading(self) -> str:
        more = f"; the first {_LISTED} follow" * (len(self) > _LISTED)
        found = f"{len(self):,} of {self.tested:,} words have shifted"
        skipped = f" ({self.skipped:,} more occur in too few places to tell)" * bool(self.skipped)
        return f"{found}, at a false discovery rate of {100 * self.fdr:g}%{skipped}{more}"

    def __str__(self) -> str:
        return f"{self._heading()}\n{as_text(_shift_rows(self[:_LISTED], self.sides, 4))}".strip()

    def _repr_html_(self) -> str:
        return as_html([self._heading()], _shift_rows(self[:_LISTED], self.sides, 6))


@dataclass(frozen=True)
class AdaptReport(Report, Tabular):
    """What `adapt` did. No other vector has changed."""

    added: list[Any] = field(repr=False)  # commonest first
    changed: list[Any] = field(repr=False)  # furthest first
    shifts: list[Shift] = field(repr=False)  # the evidence for each of those

    def table(self) -> Rows:
        return _shift_rows(self.shifts, ("corpus", "model"), None)

    def _columns(self, kind: str = "") -> list[str]:
        return _shift_columns(("corpus", "model"))

    def __str__(self) -> str:
        return "\n".join(
            f"{verb} {len(words):,} words: {', '.join(map(printable, words[:12]))}".removesuffix(
                ": "
            )
            for verb, words in [("added", self.added), ("re-estimated", self.changed)]
        )
