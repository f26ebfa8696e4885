"""The slot memory: which kind of word fills a place such as "directed by ___".

It joins the two papers. Its keys are Li et al.'s hashed positional cues, and as in Mem2Vec its
values are words: here, some that have stood in that place. The adapter reads their mean.
"""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, helper, kernel
from .._util.linalg import add_scaled, main_axes, top_k, unit
from .._util.simd import prefetch_to_read
from ..corpus.chunks import Chunk, offsets, runs, spans
from ..corpus.contexts import Contexts, locate_slots, pick_slots
from ..corpus.cues import AROUND, cue_bin
from ..corpus.passes import sample, with_dice
from .parts import Fit, Part
from .settings import SlotSettings
from .space import Space
from .study import Study

BLOCKS = ("one-word slots", "two-word slots")
_CUES = AROUND + 1
_BUCKETS = 2**31
_BITS = 16  # of a filler's number
_SHARES = 64  # of the bins, which are packed apart


class Table(NamedTuple):
    """Slot i has the cue keys[i], and the entries starts[i] : starts[i + 1]."""

    keys: Array  # in order
    starts: Array
    fillers: Array  # by entry: the word's number
    counts: Array  # by entry: how often it stood there
    values: Array  # by number: the word's centred vector along the main axes, as 8-bit integers


class Reader:
    """Reads the memory for contexts whose ids point into `rows`."""

    def __init__(self, fit: Fit, space: Space, rows: Array) -> None:
        arrays, self._fillers = fit["slots"].arrays, fit["fillers"].arrays
        self._table = Table(*(np.require(arrays[name], requirements="W") for name in Table._fields))
        self._settings, self._scale = SlotSettings(**fit["slots"].settings), arrays["scale"]
        self._hashes = space.hashes(rows)

    @cached_property
    def _numbers(self) -> Array:
        """By row: the word's number as a filler, or -1, as the last is."""
        numbers = np.full(self._fillers["rows"].max(initial=0) + 2, -1)
        numbers[self._fillers["rows"]] = self._fillers["numbers"]
        return numbers

    def _slots(self, contexts: Contexts, places: Array) -> Array:
        """For each place and cue, the slot or -1."""
        slots = _cue_bins(contexts.ids, places, self._hashes)
        _find(self._table.keys, slots.reshape(-1))
        return slots

    def read(self, contexts: Contexts, own: Array) -> Array:
        """For each group, the mean filler of its slots in each block, but for the word own[i]."""
        numbers = self._numbers.take(own, mode="clip") if (own >= 0).any() else own
        numbers = np.where(own >= 0, numbers, -1).astype(np.int64)
        sums = np.zeros((len(own), len(BLOCKS), self._table.values.shape[1]), np.float32)
        slots, rules = self._slots(contexts, contexts.places), self._settings
        _read(self._table, slots, contexts.bounds, numbers, rules.least, float(rules.doubt), sums)
        return sums.reshape(len(own), -1) * self._scale

    def fillers(self, contexts: Contexts) -> tuple[Array, Array]:
        """The rows of the words in all the contexts' slots, and their shares of those slots."""
        slots, table = self._slots(contexts, contexts.places), self._table
        slots = slots[slots >= 0]
        sizes = table.starts[slots + 1] - table.starts[slots]
        entries, owners = spans(table.starts[slots], sizes), np.arange(len(slots)).repeat(sizes)
        weights = np.sqrt(table.counts[entries], dtype=np.float32)
        weights /= (np.bincount(owners, weights)[owners] + self._settings.doubt) * len(slots)
        shares = np.bincount(table.fillers[entries], weights, len(table.values))
        return self._fillers["rows"], shares[self._fillers["numbers"]]

    def familiarity(self, contexts: Contexts) -> tuple[Array, Array]:
        """For each group, its pairs of adjacent context words: how many the memory has, and all."""
        starts, lengths = contexts.places[:, 0], contexts.places[:, 2] - contexts.places[:, 0]
        after = spans(starts + 1, lengths)  # the cue of the two words before names each pair
        places = np.stack([starts.repeat(lengths), after, after + 1], axis=1)
        bins = _cue_bins(contexts.ids, places, self._hashes, (2,))[:, 0]
        groups = np.arange(len(contexts.sizes)).repeat(contexts.sizes).repeat(lengths)
        _find(self._table.keys, bins)
        slots = contexts.places[:, 1].repeat(lengths)
        counted = (after - 2 >= places[:, 0]) & (after - 1 != slots) & (after - 2 != slots)
        pairs = np.bincount(groups, counted, len(contexts.sizes))
        return np.bincount(groups, bins >= 0, len(pairs)), pairs


def learn(study: Study, space: Space) -> list[Part]:
    """Fill the slots from a sample of the text that is even across words."""
    settings, counts = study.settings.slots, study.counts
    rows = np.argsort(-counts, kind="stable")[: 2**_BITS]
    rows = rows[counts[rows] >= min(settings.min_count, counts.max())]
    caps = np.geomspace(1, settings.most_of_a_word, 40)
    sizes = [np.minimum(counts[rows], cap).sum() for cap in caps]
    cap = np.interp(settings.per_context * study.max_contexts, sizes, caps)
    chances = np.zeros(len(counts), np.float32)
    chances[rows] = cap / counts[rows]
    events = _events(study.text.chunks(study.usable), chances, rows, space, study.random)
    pieces = with_dice(partial(_pack, settings), events, int(study.random.integers(2**62)))
    keys, lengths, fillers, times = map(np.concatenate, zip(*pieces, strict=True))

    units = unit(space.rows(rows[: len(space.sound)]))
    centre, width = units.mean(axis=0), min(settings.width, -(-units.shape[1] // 2))
    axes = np.ascontiguousarray(main_axes(units - centre, width)[1], np.float32)
    # Words of a kind differ from the rest by about a third of what any two words do.
    spread = np.sqrt(max(1 - centre @ centre, 1e-8))
    arrays = {"keys": keys, "starts": offsets(lengths).astype(np.int32), "fillers": fillers}
    arrays |= {"counts": times, "centre": centre, "axes": axes / spread}
    arrays |= {
        "values": np.zeros((len(rows), width), np.int8),
        "scale": np.array([3 / 127], np.float32),
    }
    words = Part("fillers", {"rows": rows, "numbers": np.arange(len(rows), dtype=np.int32)})
    return refresh(Fit().plus(Part("slots", arrays, asdict(settings), ("fillers",)), words), space)


def refresh(fit: Fit, space: Space) -> list[Part]:
    """The same slots, with their words' present vectors."""
    slots, words = fit["slots"].arrays, fit["fillers"].arrays
    values = slots["values"].copy()
    for start in range(0, len(words["rows"]), 8192):
        some = slice(start, start + 8192)
        units = unit(space.rows(words["rows"][some]))
        along = (units - slots["centre"]) @ slots["axes"] * units.any(axis=1, keepdims=True)
        values[words["numbers"][some]] = np.rint(127 * np.clip(along, -1, 1))
    return [replace(fit["slots"], arrays=slots | {"values": values}), fit["fillers"]]


def purged(fit: Fit) -> list[Part]:
    """The same slots, in which fillers that are no longer among the words count for nothing."""
    if "slots" not in fit:
        return []
    arrays = fit["slots"].arrays
    present = np.zeros(len(arrays["values"]), bool)
    present[fit["fillers"].arrays["numbers"]] = True
    counts, values = (
        arrays["counts"] * present[arrays["fillers"]],
        arrays["values"] * present[:, None],
    )
    return [replace(fit["slots"], arrays=arrays | {"counts": counts, "values": values})]


def _events(
    chunks: Iterable[Chunk], chances: Array, rows: Array, space: Space, random: np.random.Generator
) -> list[list[Array]]:
    """A cue's bin and its filler's number in each integer, in shares by the range of the bin."""
    numbers = np.zeros(len(chances), np.int64)
    numbers[rows] = np.arange(len(rows))
    hashes = space.hashes(np.arange(len(chances)))
    found = sample(chunks, partial(_chunk_events, chances, numbers, hashes), random)
    return [[each[share] for each in found] for share in range(_SHARES)]


def _chunk_events(
    chances: Array, numbers: Array, hashes: Array, chunk: Chunk, random: np.random.Generator
) -> list[Array]:
    slots = pick_slots(chunk.ids, chances, random)
    bins = _cue_bins(chunk.ids, locate_slots(slots, chunk.bounds), hashes)
    events = np.sort((bins << _BITS | numbers[chunk.ids[slots], None])[bins >= 0])
    cuts = np.arange(1, _SHARES) * (_BUCKETS // _SHARES) << _BITS
    return np.split(events, np.searchsorted(events, cuts))


def _pack(
    settings: SlotSettings, share: list[Array], random: np.random.Generator
) -> tuple[Array, ...]:
    """The keys of the slots that have enough fillers, their sizes, and their entries."""
    events = np.sort(np.concatenate(share))
    firsts, counts = runs(events)
    pairs = events[firsts]
    starts, sizes = runs(pairs >> _BITS)
    starts, sizes = starts[sizes >= settings.least], sizes[sizes >= settings.least]
    lengths, full = np.minimum(sizes, settings.most), sizes > settings.most
    entries = spans(starts, lengths)
    # A full slot keeps a sample, in which a word's chance grows with its count.
    luck = counts[spans(starts[full], sizes[full])] / (1 - random.random(sizes[full].sum()))
    chosen = top_k(luck.astype(np.float32), offsets(sizes[full]), settings.most)[0]
    entries[full.repeat(lengths)] = (chosen + starts[full, None]).ravel()
    times = np.minimum(counts[entries], 255).astype(np.uint8)
    keys = (pairs[starts] >> _BITS).astype(np.int32)
    return keys, lengths, pairs[entries].astype(np.uint16), times


def _cue_bins(ids: Array, places: Array, hashes: Array, cues: Any = range(_CUES)) -> Array:
    bins = np.empty((len(places), len(cues)), np.int64)
    _list_bins(ids, places, hashes, np.array(cues), bins)
    return bins


@kernel
def _list_bins(ids: Array, places: Array, hashes: Array, cues: Array, bins: Array) -> None:
    for i in range(len(places)):
        for j in range(len(cues)):
            bins[i, j] = cue_bin(
                ids, places[i, 0], places[i, 2], places[i, 1], cues[j], hashes, _BUCKETS
            )


@helper
def _slot_of(keys: Array, key: int) -> int:
    """Hashes are spread evenly, so three guesses by proportion come within a few places."""
    at = 0
    for _ in range(3):
        at = min(max(at + (key - keys[at]) * len(keys) // _BUCKETS, 0), len(keys) - 1)
    while at > 0 and keys[at] > key:
        at -= 1
    while at < len(keys) - 1 and keys[at] < key:
        at += 1
    return at if keys[at] == key else -1


@kernel
def _find(keys: Array, bins: Array) -> None:
    """Replace each bin by its slot, or by -1."""
    for i in range(len(bins)):
        bins[i] = _slot_of(keys, bins[i]) if bins[i] >= 0 and len(keys) else -1


@kernel
def _read(
    table: Table, slots: Array, bounds: Array, own: Array, least: int, doubt: float, sums: Array
) -> None:
    for group in range(len(own)):
        for i in range(bounds[group], bounds[group + 1]):
            for cue in range(_CUES):
                if slots[i, cue] < 0:
                    continue
                entries = range(table.starts[slots[i, cue]], table.starts[slots[i, cue] + 1])
                total, others = np.float32(doubt), 0
                for at in entries:
                    other = table.fillers[at] != own[group]
                    total += other * np.sqrt(np.float32(table.counts[at]))
                    others += other
                    prefetch_to_read(table.values, table.fillers[at], 0)
                if others < least:  # without the word itself, this slot would not have been kept
                    continue
                total *= np.float32(bounds[group + 1] - bounds[group])
                for at in entries:
                    if table.fillers[at] != own[group]:
                        weight = np.sqrt(np.float32(table.counts[at])) / total
                        value = table.values[table.fillers[at]]
                        add_scaled(sums[group, int(cue > 1)], weight, value)
