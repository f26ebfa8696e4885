"""Where a saved model keeps our state, and the migration from earlier formats.

`docs/file-format.md` describes the parts. They are plain dicts, lists and arrays, which is what
lets stock gensim open, grow and save a model without losing them.
"""

from typing import Any

import numpy as np

FORMAT = 2
PREFIX = "fewshot_"  # of every attribute that holds state of ours
INFERRED = "fewshot_inferred"  # by word: its vector was guessed, not trained
SHARE = "fewshot_share"  # by word: its share of the fitted text, if there are no real counts
STAND_IN = "fewshot_stand_in"  # by word: the rank that a loader made up in place of its count
TOKENIZER = "fewshot_tokenizer"  # its settings, if the vectors were trained on raw text

State = dict[str, Any]  # an object's attributes


def part(kind: str, arrays: State, settings: State, *inputs: str, **more: Any) -> State:
    described = {"kind": kind, "version": 1, "settings": settings, "inputs": inputs}
    return described | {"arrays": arrays, **more}


def migrate(state: State, source: object = "The model") -> None:
    """Bring a model's or its vectors' attributes up to date. Stock gensim's count as format 0."""
    if (version := state.get("fewshot_format", 0)) > FORMAT:
        raise ValueError(
            f"{source} has format version {version}, and this gensim-fewshot reads up to "
            f"version {FORMAT}. Upgrade gensim-fewshot."
        )
    if (moved := state.pop("_old_rows", None)) is not None:  # pickled between a sort and training
        state["_word_order"] = np.where(moved < 0, 2**31 + np.arange(len(moved)), moved), 1
    waiting = any(name not in state for name in state.get("__numpys", ()))  # for its side files
    if version < FORMAT and not waiting:
        names = [name for name in state if name.startswith(PREFIX) and "cue_vectors" not in name]
        old = {name.removeprefix(PREFIX): state.pop(name) for name in names}
        old = {name: value for name, value in old.items() if value is not None}
        if "count" in state.get("expandos", ()) and _holds_ranks(state["expandos"], old):
            state["expandos"][STAND_IN] = state["expandos"]["count"].copy()
        parts = _fit_parts(old) if "memory_keys" in old else _cue_parts(old, state)
        state.update(fewshot_format=FORMAT, fewshot_parts={each["kind"]: each for each in parts})


def _holds_ranks(columns: State, old: State) -> bool:
    """Earlier files do not record whether their counts are real, so it is judged here, once."""
    given = np.delete(columns["count"], np.flatnonzero(columns.get(INFERRED, []))).astype(np.int64)
    steps = np.diff(given[: int(np.clip(given[:1].sum(), 2, 1000))])
    if old.get("ranked"):  # our loader made up ranks to this; are they still there?
        return bool(given.max(initial=0) <= old["ranked"] and sum(steps >= 0) <= len(steps) / 10)
    return bool(len(steps) and np.mean(steps == -1) > 0.9 and "sample_int" not in columns)


def _cue_parts(old: State, state: State) -> list[State]:
    if not len(old.get("cue_bins", ())) or "cue_counts" not in old:
        return []
    buckets = max(state.get("bigram_buckets") or 20_000_000, int(old["cue_bins"].max()) + 1)
    arrays = {"bins": np.array(old["cue_bins"]), "counts": np.array(old["cue_counts"])}
    return [part("cues", arrays, {"buckets": buckets})]


# What format 1 left to the code: the order of its weights, and the settings that gave them meaning.
_GRADED = "recall.closest recall.values recall.keys spelling.alike spelling.fitting"
_VIEWS = f"adapter mean.context linear.context echo.context {_GRADED}".split()
_SIGNALS = [
    *("constant", "opening", "shots", "adapter.length"),
    *(f"{view}.agreement" for view in _VIEWS[1:]),
    *(f"{view}.length" for view in _GRADED.split()),
    *("recall.best", "spelling.found"),
    *(f"{view}.{name}" for view in _VIEWS[-2:] for name in ("likeness", "trust")),
]
_BLOCKS = ("sentence", "window", "before", "after")
_FEATURES = (*_BLOCKS, "first", "last", "opening", "shots", "constant")


def _fit_parts(old: State) -> list[State]:
    words, mixer = old["memory_words"], dict(old.get("mixer", {}))
    slots = {"keys": np.array(old["memory_keys"]), "ages": np.array(old["memory_ages"])}
    memory = {"neighbours": 32, "mix": 0.1, "adaptation_temperature": 0.003}
    recall: State = {"neighbours": 32, "sharpness": 10, "value_sharpness": 50}
    recall["correction"] = tuple(map(float, mixer.pop("correction", (0, 0, 0))))
    addresses = {"keys": np.array(old.get("addresses"))}
    parts = [
        part("text", {}, {"tokens": old.get("tokens", 0)}),
        part("memory", slots, memory, words=words),
        *(part(kind, {}, {}) for kind in ("mean", "linear")),
        part("echo", {}, {"sharpness": 20}),
        part("recall", {}, recall),
        part("spelling", {}, {"matches": 21, "power": 3, "sharpness": 6}),
    ]
    if "addresses" in old:
        parts.append(part("recall", addresses, recall, "memory", "adapter", words=words))
    learned = [
        part("alacarte", {"transform": np.array(old.get("alacarte"))}, {"window": 5}),
        part("adapter", old.get("adapter", {}), {"blocks": _BLOCKS}, *_FEATURES),
        part("mixer", mixer, {"hidden": 32}, *_SIGNALS, outputs=tuple(_VIEWS)),
        part("calibration", {"coefficients": np.array(old.get("calibration"))}, {}, *_SIGNALS),
    ]
    return parts + [each for each in learned if each["kind"] in old]
