"""What each rule does to a vector, and the relatives that the rules find for a word."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._util.jit import Array, kernel
from ..._util.linalg import add_rows, add_scaled, dot, dots, dots_at
from ..._util.threads import parallel, trim_heaps
from ...corpus.chunks import rows_of
from ..space import Space
from . import stems
from .letters import Letters, is_code, is_word, letters_of, parts_of, spelling_of
from .ngrams import Ngrams

_BY_RULE, _INSIDE, _SLIPS, _ALIKE = 11, 4, 2, 13  # relatives of each kind, at most
_MOST_ALIKE = 100_000  # a rarer word is too poor a relative to be worth finding by n-grams
_POSTINGS = 100  # a commoner n-gram says too little to be worth a search
_CHANGES = 4_096  # the best rules, whose change to a vector is kept
_DOUBT = 4  # added to a rule's pairs, so that a few lucky ones make no good rule
_FLOOR = 0.02  # of a pair's weight in that change; unrelated pairs say nothing of it


class Links(NamedTuple):
    """How words are linked to their relatives."""

    rule: Array  # or -1
    second: Array  # whether the word has the rule's second affix
    start: Array  # the letters that they share at the front
    end: Array  # and at the back
    slip: Array  # whether they differ by one letter at most
    swap: Array  # or by two that are swapped


class Relatives(NamedTuple):
    """Each array has an entry for each relative of each word."""

    owners: Array  # the word's number, in order
    rows: Array
    links: Links
    features: dict[str, Array]  # of about unit size
    vectors: Array  # without the common direction, and of unit length
    changes: Array  # the mean change that the rule makes to such a vector
    firm: Array  # by word: whether it shares more letters with a relative than chance would give


class Rules:
    """They are worked out when they are needed, and not saved, so that they follow training.

    Words are known here by their places in `space.head`.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        if space.indexes.get("stems", (0,))[0] != (trained := len(space.trained)):
            spellings = [spelling_of(space.words[row]) for row in space.head.tolist()]
            jobs: list[Callable[[], Any]] = [
                lambda: stems.index_stems(spellings, trained),
                lambda: Ngrams(spellings[: min(trained, _MOST_ALIKE)], _POSTINGS),
            ]
            space.indexes["stems"] = trained, *parallel(lambda job: job(), jobs)
            trim_heaps()
        _, self.stems, self._ngrams = space.indexes["stems"]
        self._places = np.full(len(space.shares) + 1, -1)  # row -1 lands on the last
        self._places[space.head] = np.arange(len(space.head))
        shares = space.shares[space.head]
        self._commonness = shares / shares[min(trained // 3, 50_000)]
        self._trust = self._commonness / (self._commonness + 0.5)

        words, sizes = stems.words_of(self.stems.pairs), self.stems.sizes
        units = self._units(np.arange(words.max(initial=0) + 1))
        rules = np.arange(len(sizes)).repeat(sizes)
        self.cosines = cosines = dots_at(units, words[0], units, words[1])
        # Each table has a last entry of zero, for "no rule".
        self._sizes, self._sums = np.append(sizes, 0), np.bincount(rules, cosines, len(sizes) + 1)
        self._worth = (self._sums / (self._sizes + _DOUBT)).astype(np.float32)
        best = np.argsort(-self._sums[:-1], kind="stable")[:_CHANGES]
        self._slots = np.full(len(sizes) + 1, len(best))
        self._slots[best] = np.arange(len(best))
        kept = self._slots[rules] < len(best)
        slots, weights = self._slots[rules[kept]], np.maximum(cosines[kept], _FLOOR)
        self._totals = np.bincount(slots, weights, len(best) + 1)
        self._means = np.zeros((2, len(best) + 1, units.shape[1]), np.float32)  # not yet divided
        for means, side in zip(self._means, words, strict=True):
            add_rows(means, slots, weights, units, side[kept])

    def _set_apart(self, vectors: Array) -> Array:
        """Make unit vectors without the common direction, in place. Return the share left."""
        _set_apart(vectors, self.space.crowd.overall.direction, left := np.empty(len(vectors)))
        return left

    def _units(self, places: Array) -> Array:
        self._set_apart(vectors := self.space.rows(self.space.head[places]))
        return vectors

    def relatives(self, words: Sequence[Any], own: Array) -> Relatives:
        """No use is made of row own[i], nor of the row of words[i], which a trial may borrow."""
        spellings, known = list(map(spelling_of, words)), self.stems.letters
        letters, own = letters_of(spellings), self._places[own]
        borrowed = self._places_of(rows_of(words, self.space.index))
        owners, others, likeness, inside, part = self._search(words, spellings, letters)
        stems.relate(self.stems, letters, owners, others, table := np.empty((6, len(owners)), int))
        mine = np.diff(letters.bounds)[owners]
        theirs = known.bounds[others + 1] - known.bounds[others]
        # Ids that look alike are not. A code has a relative only by a rule, or in a word without
        # digits that makes up most of it, as in "iphone15".
        numbered = known.numbers[others] != 0
        coded = np.fromiter(map(is_code, spellings), bool, len(words))[owners]
        coded |= np.bincount(owners, 2 * numbered - 1)[owners] > 0  # as most of its like are
        worded = ~numbered & (~coded | inside & (4 * theirs >= 3 * mine))
        same = table[2] == np.maximum(mine, theirs)
        kept = (np.minimum(mine, theirs) > 0) & ((table[0] >= 0) | worded | same)
        table[4:] *= np.fromiter(map(is_word, spellings), bool, len(words))[owners]  # no typo then
        kept &= (others != own[owners]) & (others != borrowed[owners])
        owners, others, links = owners[kept], others[kept], Links(*table[:, kept])

        distinctness = self._set_apart(vectors := self.space.rows(self.space.head[others]))
        of_rules, changes = self._apply(links, own[owners], others, vectors)
        stem = np.maximum.reduce([links.start, links.end, (inside * theirs)[kept]])
        features = {
            "constant": np.ones(len(owners)),
            **of_rules,
            **_of_letters(links, owners, stem, mine[kept], theirs[kept]),
            "likeness": 2 * likeness[kept],
            "code": coded[kept],
            "part": part[kept],
            "commonness": np.clip(np.log(self._commonness[others]), -4, 6) / 3,
            "distinctness": 2 * distinctness - 1,
        }
        close = features["reliability"].clip(0) + (features["likeness"] + stem / mine[kept]) / 2
        features |= _agreement(vectors, owners, close**3 * self._trust[others])
        long = (stem >= 2 * self.stems.shortest) & (3 * stem >= mine[kept])
        firm = np.bincount(owners, long | part[kept], len(words)) > 0
        return Relatives(owners, self.space.head[others], links, features, vectors, changes, firm)

    def _search(
        self, words: Sequence[Any], spellings: Sequence[str], letters: Letters
    ) -> tuple[Array, ...]:
        """Pairs of a word and a known one: their likeness, and whether it is inside, or a part."""
        found = []
        searches: list[Any] = [
            (stems.find_inside, _INSIDE, ()),
            (stems.find_by_rules, _BY_RULE, (self._worth,)),
            (stems.find_slips, _SLIPS, ()),
        ]
        for search, size, more in searches:
            found.append(np.full(shape := (len(spellings), size), -1))
            search(self.stems, letters, *more, self._trust, found[-1], np.zeros(shape, np.float32))
        alike, likeness = self._ngrams.search(spellings, _ALIKE + 4)
        best = np.argsort(-likeness * self._trust[alike] ** 0.3, kind="stable")[:, :_ALIKE]
        found.append(np.take_along_axis(np.where(likeness > 0, alike, -1), best, axis=1))
        parts, index = np.full((len(words), _INSIDE), -1), self.space.index
        for i, some in enumerate(map(parts_of, words)):
            if 1 < len(some) <= _INSIDE:
                parts[i, : len(some)] = [index.get(p, index.get(p.lower(), -1)) for p in some]
        found.append(self._places_of(parts))
        places = np.sort(np.hstack(found))
        owners, columns = np.nonzero(np.diff(places, prepend=-1))  # each once, and not -1
        others = places[owners, columns, None]
        likeness = dots(likeness[owners], alike[owners] == others)
        inside, part = ((found[i][owners] == others).any(axis=1) for i in (0, -1))
        return owners, others[:, 0], likeness, inside | part, part

    def _places_of(self, rows: Array) -> Array:
        """-1 for a word that is no evidence, as those added since are not."""
        return self._places[np.minimum(rows, len(self._places) - 1)]

    def _apply(
        self, links: Links, own: Array, others: Array, vectors: Array
    ) -> tuple[dict[str, Array], Array]:
        """Features of each link's rule, and its change. A word's own pair is taken out of both."""
        each, slots = np.arange(len(others)), self._slots[links.rule]
        taught = np.flatnonzero((own >= 0) & (links.rule >= 0))
        pairs = np.where(
            links.second[taught], [others[taught], own[taught]], [own[taught], others[taught]]
        )
        taught = taught[stems.has_pairs(self.stems, links.rule[taught], *pairs)]
        truths, inner = self._units(own[taught]), np.arange(len(taught))
        cosines = dots_at(truths, inner, vectors, taught)
        sizes, weights = self._sizes[links.rule], np.zeros(len(each))
        sums = self._sums[links.rule].astype(float)
        sizes[taught] -= 1
        sums[taught] -= cosines
        weights[taught] = np.maximum(cosines, _FLOOR)
        ruled = sizes >= stems.LEAST_PAIRS
        scale = ruled * (slots < len(self._totals) - 1) / (self._totals[slots] - weights + 2)
        scale, mine = scale.astype(np.float32), (scale * weights).astype(np.float32)

        means, changes = self._means.reshape(-1, vectors.shape[1]), np.zeros_like(vectors)
        add_rows(changes, each, -scale, means, slots + (1 - links.second) * len(self._totals))
        add_rows(changes, each, mine, vectors, each)
        usual = -dots(changes, vectors)  # is the relative like the others that have its affix?
        add_rows(changes, each, scale, means, slots + links.second * len(self._totals))
        add_rows(changes, taught, -mine[taught], truths, inner)
        features = {
            "reliability": 4 * ruled * sums / (sizes + _DOUBT),
            "support": ruled * np.log(np.maximum(sizes, 1)) / 4,
            "usual": 3 * usual,
        }
        return features, changes


def rules_of(space: Space) -> Rules:
    if "rules" not in space.derived:
        space.derived["rules"] = Rules(space)
    return space.derived["rules"]


def total(
    vectors: Array, owners: Array, weights: Array, count: int, picks: Array | None = None
) -> Array:
    """For each of `count` words, the weighted sum of its entries."""
    sums = np.zeros((count, vectors.shape[1]), np.float32)
    picks = np.arange(len(owners)) if picks is None else picks
    add_rows(sums, owners, weights.astype(np.float32), vectors, picks)
    return sums


def _of_letters(
    links: Links, owners: Array, stem: Array, mine: Array, theirs: Array
) -> dict[str, Array]:
    """Features of the links, from the lengths of the stem, the word and its relative."""
    inside, at_start = stem == theirs, links.start >= links.end
    covered = np.bincount(owners, inside * (stem > 3) * stem / mine)[owners]
    return {
        "stem": np.log1p(stem) - 1.5,
        "stem of word": stem / mine,
        "stem of relative": stem / theirs,
        "both ends": np.minimum((links.start + links.end) / np.maximum(mine, theirs), 1),
        "same": (links.start == mine) & (mine == theirs),
        "slip": (links.slip | links.swap) * np.clip(mine - 5, 0, 4) / 2,
        "swap": links.swap * (mine > 4),
        "at start": at_start & (links.start == stem),
        "at end": ~at_start & (links.end == stem),
        "inside": inside,
        "around": stem == mine,
        "compound": np.minimum(covered, 1.5),
        "letters": np.log(mine) - 2,
        "more letters": np.clip(theirs - mine, -8, 8) / 4,
    }


def _agreement(vectors: Array, owners: Array, weights: Array) -> dict[str, Array]:
    """How like the word's other relatives each one is, and how much they weigh in all."""
    sums = total(vectors, owners, weights, owners.max(initial=0) + 1)
    whole = np.bincount(owners, weights)[owners]
    others = dots_at(sums, owners, vectors, np.arange(len(owners))) - weights
    return {"agreement": 3 * others / (whole - weights + 0.3), "company": np.log1p(whole) / 2}


@kernel
def _set_apart(vectors: Array, direction: Array, left: Array) -> None:
    for i in range(len(vectors)):
        vector = vectors[i]
        whole = dot(vector, vector)
        add_scaled(vector, -dot(vector, direction), direction)
        part = dot(vector, vector)
        left[i] = np.sqrt(part / whole) if part > 1e-10 * whole else 0
        scale = np.float32(1 / np.sqrt(part) if left[i] else 0)
        for j in range(len(vector)):
            vector[j] *= scale
