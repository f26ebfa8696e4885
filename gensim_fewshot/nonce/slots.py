"""The slot memory: which kind of word fills a place such as "directed by ___".

It joins the two papers. Its keys are Li et al.'s hashed positional cues, and as in Mem2Vec its
values are words: here, some that have stood in that place. The adapter reads their mean.
"""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, kernel
from .._util.linalg import main_axes, top_k, unit
from .._util.padded import padded, run_sums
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
_ROOTS = np.sqrt(np.arange(256, dtype=np.float32))  # the weight of a filler, by its count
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
        source, table = space.derived.get("slots", (None, None))
        if source is not arrays:
            saved = (np.require(arrays[name], requirements="W") for name in Table._fields[:-1])
            table = Table._make([*saved, padded(arrays["values"], np.int8)])
            space.derived["slots"] = arrays, table
        self._table: Table = table
        self._width = arrays["values"].shape[1]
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
        return _find(self._table.keys, _cue_bins(contexts.ids, places, self._hashes))

    def read(self, contexts: Contexts, own: Array) -> Array:
        """For each group, the mean filler of its slots in each block, but for the word own[i]."""
        numbers = self._numbers.take(own, mode="clip") if (own >= 0).any() else own
        numbers = np.where(own >= 0, numbers, -1).astype(np.int64)
        table, slots, rules = self._table, self._slots(contexts, contexts.places), self._settings
        entries = table.starts[np.maximum(slots, 0)], table.starts[slots + 1]  # 0 to 0 for no slot
        room = int((entries[1] - entries[0]).sum())
        fillers, weights = np.empty(room, np.uint32), np.empty(room, np.float32)
        bounds = np.zeros(len(own) * len(BLOCKS) + 1, np.int64)
        limits = rules.least, float(rules.doubt)
        _list_fillers(table, entries, contexts.bounds, numbers, *limits, fillers, weights, bounds)
        sums = run_sums(table.values, fillers[: bounds[-1]], bounds, weights[: bounds[-1]])
        return sums[:, : self._width].reshape(len(own), -1) * self._scale

    def fillers(self, contexts: Contexts) -> tuple[Array, Array]:
        """The rows of the words in all the contexts' slots, and their shares of those slots."""
        slots, table = self._slots(contexts, contexts.places), self._table
        slots = slots[slots >= 0]
        sizes = table.starts[slots + 1] - table.starts[slots]
        entries, owners = spans(table.starts[slots], sizes), np.arange(len(slots)).repeat(sizes)
        weights = _ROOTS[table.counts[entries]]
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
        known = _find(self._table.keys, bins) >= 0
        slots = contexts.places[:, 1].repeat(lengths)
        counted = (after - 2 >= places[:, 0]) & (after - 1 != slots) & (after - 2 != slots)
        pairs = np.bincount(groups, counted, len(contexts.sizes))
        return np.bincount(groups, known, len(pairs)), pairs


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


def _find(keys: Array, bins: Array) -> Array:
    """Each bin's slot, or -1."""
    slots = np.full(bins.shape, -1)
    if len(keys):
        _search(keys, bins.ravel(), slots.reshape(-1))
    return slots


@kernel
def _search(keys: Array, bins: Array, slots: Array) -> None:
    """Hashes are spread evenly, so three guesses by proportion come within a few places."""
    for i in range(len(bins)):
        slots[i] = 0
    for _ in range(3):  # for all the bins in turn, so that their waits for memory overlap
        for i in range(len(bins)):
            step = (bins[i] - keys[slots[i]]) * len(keys) // _BUCKETS
            slots[i] = min(max(slots[i] + step, 0), len(keys) - 1)
            prefetch_to_read(keys, slots[i], 0)
    for i in range(len(bins)):
        at = slots[i]
        while at > 0 and keys[at] > bins[i]:
            at -= 1
        while at < len(keys) - 1 and keys[at] < bins[i]:
            at += 1
        slots[i] = at if keys[at] == bins[i] else -1


@kernel
def _list_fillers(
    table: Table,
    entries: tuple[Array, Array],
    groups: Array,
    own: Array,
    least: int,
    doubt: float,
    fillers: Array,
    weights: Array,
    bounds: Array,
) -> None:
    """Those of each group and block, end to end, with their weights."""
    (starts, ends), count = entries, 0
    for run in range(len(bounds) - 1):
        group, block = run // len(BLOCKS), run % len(BLOCKS)
        for i in range(groups[group], groups[group + 1]):
            for cue in range(2 * block, _CUES if block else 2):
                later = starts[min(i + 3, len(starts) - 1), cue]
                prefetch_to_read(table.fillers, later, 0)
                prefetch_to_read(table.fillers, later, 31)
                prefetch_to_read(table.counts, later, 0)
                prefetch_to_read(table.counts, later, 31)
                first, total = count, np.float32(doubt)
                for at in range(np.uint64(starts[i, cue]), np.uint64(ends[i, cue])):
                    other, weight = table.fillers[at] != own[group], _ROOTS[table.counts[at]]
                    fillers[np.uint64(count)], weights[np.uint64(count)] = table.fillers[at], weight
                    total, count = total + other * weight, count + other
                if count - first < least:  # without the word itself, it would not have been kept
                    count = first
                total *= np.float32(groups[group + 1] - groups[group])
                for at in range(np.uint64(first), np.uint64(count)):
                    weights[at] /= total
        bounds[run + 1] = count
