"""`compare_usage`: from what users pass to a report."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import nearest, unit
from ..corpus.chunks import spans
from ..model.gate import reads
from ..model.rows import Vectors
from . import covariates, regression
from .embedding import Candidates, linear_map
from .regression import Cells
from .reports import Contrast, Effect, Group, Sentence, UsageReport
from .targets import Hits, Texts

MAX_PERMUTATIONS = 1_000_000
_POOL = 200  # neighbours of a group, among which the words that set it apart are sought
_SENTENCES = 5


@reads
def compare(
    wv: Vectors,
    target: Any,
    given: Any,
    by: Any,
    window: int,
    transform: Any,
    cluster: Any,
    permutations: int,
    topn: int,
    seed: int,
) -> UsageReport:
    limits = {"window": (window, 1, 10**9), "topn": (topn, 0, 10**6)}
    for name, (value, least, most) in (
        limits | {"permutations": (permutations, 0, MAX_PERMUTATIONS)}
    ).items():
        if not isinstance(value, int | np.integer) or not least <= value <= most:
            raise ValueError(
                f"{name} must be a whole number from {least} to {most:,}, not {value!r}."
            )
    texts = Texts(wv, given)
    variables = covariates.read(by, given, size := len(texts.items))
    named = not isinstance(cluster, bool | np.bool_ | None)
    ids = (
        covariates.column("cluster", cluster, given, size, True).values
        if named
        else np.arange(size)
    )
    labelled: Any = ~np.isnan([ids, *(each.values for each in variables)]).any(axis=0)

    found = texts.find(target)
    means, known = texts.means(found, window)
    kept = known & labelled[found.texts]
    if not kept.any():
        cause = "lack a label" if known.any() else "have no known word near it"
        raise ValueError(f"All the texts with {target!r:.200} {cause}.")
    hits = Hits(found.spans[kept], found.texts[kept])
    clustered = named or cluster is None or bool(cluster)
    clusters = ids[hits.texts].astype(np.int64) if clustered else np.arange(len(hits.texts))
    variables = [each.select(hits.texts) for each in variables]
    # However occurrences are counted, one text cannot speak for a group.
    columns = covariates.design(
        variables, clusters if named else hits.texts, "cluster" if named else "text"
    )
    design = np.column_stack([*columns.values()]).astype(np.float64)

    counts = texts.counts[: len(wv)].copy()
    matrix, source = linear_map(wv, transform, texts.chunks(), counts)
    vectors = means[kept] @ matrix
    cells, random = regression.to_cells(vectors, design, clusters), np.random.default_rng(seed)
    estimates = regression.regress(cells, design[cells.first], clustered, permutations, random)

    own = texts.ids[spans(found.spans[:, 0], found.spans[:, 1] - found.spans[:, 0])]
    counts[own[own < len(wv)]] = 0
    # If the map was fitted on other text, what all these texts share would fill every list.
    shared = texts.background(len(hits.texts) * 2 * window) @ matrix * (transform is None)
    centred = cells._replace(means=cells.means - shared)
    candidates = Candidates.of_text(wv, counts)
    study = _Study(texts, hits, vectors - shared, centred, shared, candidates, clustered, topn)
    return UsageReport(
        target=str(target) if isinstance(target, str) else ", ".join(texts.forms(hits.spans))[:80],
        effects={name: Effect(*each) for name, each in zip(columns, estimates, strict=True)},
        groups={
            group.name: group for each in variables for group in study.describe(each, clusters)
        },
        forms=texts.forms(hits.spans),
        texts=len(np.unique(hits.texts)),
        occurrences=len(hits.texts),
        unlabelled=int(np.count_nonzero(~labelled)),
        without_context=int(np.count_nonzero(~known & labelled[found.texts])),
        transform=source,
        ordered=[each.name for each in variables if each.ordered],
    )


@dataclass
class _Study:
    """What it takes to say how the groups differ."""

    texts: Texts
    hits: Hits
    vectors: Array  # by hit
    cells: Cells
    shared: Array  # has been taken from both
    candidates: Candidates
    clustered: bool
    topn: int

    def describe(self, covariate: covariates.Covariate, clusters: Array) -> Iterator[Group]:
        groups, cells = covariate.groups(clusters), self.cells
        first = next(iter(groups.values()))[cells.first]
        for name, mask in groups.items():
            inside = mask[cells.first]
            vector, rest = (
                cells.weights * s @ cells.means / (cells.weights @ s) for s in (inside, ~inside)
            )
            yield Group(
                name=name,
                covariate=covariate.name,
                texts=len(np.unique(self.hits.texts[mask])),
                occurrences=int(mask.sum()),
                vector=(vector + self.shared).astype(np.float32),
                neighbours=self.candidates.near(vector[None], self.topn, np.array([-1]))[0],
                distinctive=self._distinctive(inside, vector, rest),
                sentences=self._typical(np.flatnonzero(mask), vector),
                change=None if (inside & first).any() else self._change(inside, first),
            )

    def _distinctive(self, inside: Array, vector: Array, rest: Array) -> list[Contrast]:
        units, rows = self.candidates.units, self.candidates.rows
        pool = nearest(unit(vector)[None], units, _POOL)[0][0]
        gaps = units[pool] @ (unit(vector) - unit(rest))
        best = pool[np.argsort(-gaps, kind="stable")[: min(self.topn, np.count_nonzero(gaps > 0))]]
        # They were picked for their size, so each interval allows for all that were looked at.
        gaps, margins = regression.contrast(self.cells, inside, units[best], max(len(pool), 1))
        return [
            Contrast(self.candidates.words[row], gap, gap - margin, gap + margin)
            for row, gap, margin in zip(rows[best], gaps.tolist(), margins.tolist(), strict=True)
        ]

    def _typical(self, some: Array, vector: Array) -> list[Sentence]:
        cosines = unit(self.vectors[some]) @ unit(vector)
        found: dict[str, Sentence] = {}
        for at in np.argsort(-cosines, kind="stable")[: 20 * _SENTENCES].tolist():
            text = self.texts.sentence(*self.hits.spans[some[at]].tolist())
            found.setdefault(
                text, Sentence(text, float(cosines[at]), int(self.hits.texts[some[at]]))
            )
            if len(found) == _SENTENCES:
                break
        return list(found.values())

    def _change(self, inside: Array, first: Array) -> Effect | None:
        """From the first group to another, with no regard to other covariates."""
        both = np.flatnonzero(inside | first)
        if min(len(np.unique(self.cells.clusters[each])) for each in (inside, first)) < 2:
            return None
        random, design = np.random.default_rng(0), inside[both, None].astype(np.float64)
        return Effect(
            *regression.regress(self.cells.select(both), design, self.clustered, 0, random)[0]
        )
