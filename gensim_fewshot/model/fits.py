"""Read from a set of vectors what `nonce` needs, and keep on them what it has learned."""

import os
from dataclasses import replace
from typing import Literal

import numpy as np

from .._util.jit import Array
from ..corpus.chunks import rows_of
from ..corpus.encoded import EncodedCorpus
from ..corpus.inputs import Corpus
from ..corpus.matched import MatchedCorpus
from ..corpus.sources import Source
from ..files.schema import INFERRED, SHARE, STAND_IN, TOKENIZER
from ..nonce import slots
from ..nonce.evidence.encoder import Encoder
from ..nonce.evidence.source import SOURCES
from ..nonce.fitting import fit_text
from ..nonce.frequency import estimate_shares
from ..nonce.guesser import Guesser
from ..nonce.parts import ENCODED, Fit, Part
from ..nonce.settings import Settings
from ..nonce.space import Space
from ..reports import FitReport
from ..text.reading import PathLike, is_path
from .gate import gate_of
from .rows import Vectors, column

# Besides those of the sources. All are at version 1.
_KINDS = {"text", "typical", "memory", "alacarte", "slots", "fillers", "adapter", "mixer"}
_KINDS |= {"calibration", *ENCODED}
_TRAINED = 5  # gensim's min_count. With a lower one, most vectors have barely moved from noise.


def real_counts(wv: Vectors) -> Array | None:
    """The words' counts; None if there are none, or most are still a loader's stand-ins."""
    counts, ranks = column(wv, "count", np.int64), column(wv, STAND_IN, np.int64)
    given = counts[~column(wv, INFERRED, bool)]
    if not len(given) or (given.max() <= 1 and "sample_int" not in wv.expandos):
        return None
    return None if ranks.any() and np.mean((counts == ranks)[ranks > 0]) > 0.5 else counts


def space_of(wv: Vectors, hidden: Array | None = None, text_shares: Array | None = None) -> Space:
    """Guessed vectors are never evidence, which is why the order of additions cannot matter."""
    usable = ~column(wv, INFERRED, bool)
    if len(wv) and wv.index_to_key[-1] is None:
        usable &= np.array([key is not None for key in wv.index_to_key])
    if hidden is not None:
        usable[hidden] = False
    if (counts := real_counts(wv)) is not None:
        shares = np.maximum(counts, 1) * usable / max(counts[usable].sum(), 1)
        trained = int(np.count_nonzero(counts[usable] >= _TRAINED))
        return Space(wv.index_to_key, wv.key_to_index, wv.vectors, shares, trained)
    seen = column(wv, SHARE, np.float32) if text_shares is None else text_shares
    shares = estimate_shares(wv.index_to_key, wv.vectors, usable, seen * usable)
    return Space(wv.index_to_key, wv.key_to_index, wv.vectors, shares)


def read_fit(wv: Vectors) -> Fit:
    """A saved part names its words by key, so that their rows may move or go."""
    fit = Fit()
    for kind, saved in (vars(wv).get("fewshot_parts") or {}).items():
        newest = SOURCES[kind].version if kind in SOURCES else 1 if kind in _KINDS else 0
        if saved["version"] > newest:
            raise ValueError(
                f"The model's {kind} part is of a later version. Upgrade gensim-fewshot."
            )
        fit[kind] = Part(**{name: value for name, value in saved.items() if name != "words"})
        if "words" in saved:
            rows = rows_of(saved["words"], wv.key_to_index).astype(np.int64)
            arrays = saved["arrays"] | {"rows": rows}
            fit[kind] = replace(fit[kind], arrays=arrays).select(rows >= 0)
    return fit


def write_fit(wv: Vectors, fit: Fit) -> None:
    parts = {kind: vars(part) | {"arrays": dict(part.arrays)} for kind, part in fit.items()}
    for saved in parts.values():
        if "rows" in saved["arrays"]:
            saved["words"] = [wv.index_to_key[row] for row in saved["arrays"].pop("rows").tolist()]
    wv.fewshot_parts = parts


def lowercase_of(wv: Vectors) -> bool | None:
    """Whether the tokeniser lower-cased the training text; None if it was not used."""
    return vars(wv).get(TOKENIZER, {}).get("lowercase")


def guesser_of(wv: Vectors) -> Guesser:
    """The same one, until the evidence changes."""
    version = wv._changes.version
    evidence, guesser = version.guesser or (None, None)
    if guesser is None or evidence != version.evidence:
        if len(wv.vectors) != len(wv) or not wv.key_to_index:
            raise ValueError("There are no vectors yet. Train or load some first.")
        space = space_of(wv)
        if guesser is not None and np.array_equal(guesser.space.head, space.head):
            space.indexes = guesser.space.indexes
        guesser = Guesser(space, read_fit(wv), lowercase_of(wv))
        version.guesser = version.evidence, guesser
    guesser.space.vectors = wv.vectors  # it moves when it grows
    return guesser


def read(wv: Vectors, corpus: Corpus) -> MatchedCorpus:
    """Typed text is matched to the model; token lists are taken as they are."""
    matcher, source = guesser_of(wv).matcher, Source(corpus)
    text = EncodedCorpus(source)
    return MatchedCorpus(text, wv.key_to_index, len(wv), matcher if source.typed else None)


def fit_memory(
    wv: Vectors,
    corpus: Corpus | None,
    encoder: PathLike | Literal[False] | None,
    size: int,
    seed: int,
) -> FitReport:
    if corpus is None and encoder is None:
        raise ValueError("There is nothing to fit on. Pass a corpus, an encoder or both.")
    part, coverage = None, None
    if encoder is not None and encoder is not False:  # first, as it may fail and fitting is slow
        if not is_path(encoder) or not os.fspath(encoder):
            raise ValueError(f"encoder must be a name on the hub or a folder, not {encoder!r:.60}.")
        source = Encoder.open(os.fsdecode(encoder), space := guesser_of(wv).space)
        part, coverage = source.part(), float(source.bridge(space).coverage)
    if corpus is None:
        old = guesser_of(wv).fit
        write_fit(wv, old.with_encoder(part) if part else old.base)
        report = FitReport(0, "earlier" if "adapter" in old else "plain", "adapter" in old)
    else:
        report = fit(wv, read(wv, corpus), size, seed, Settings(), part)
        if encoder is False:
            write_fit(wv, read_fit(wv).base)
    if used := wv.fewshot_parts.get("encoder"):
        name, revision = used["settings"]["model"], used["settings"]["revision"]
        report = replace(report, encoder=name, revision=revision, encoder_coverage=coverage)
    return report


def fit(
    wv: Vectors,
    text: MatchedCorpus,
    size: int,
    seed: int,
    settings: Settings,
    encoder: Part | None = None,
) -> FitReport:
    earlier = Guesser(space_of(wv), read_fit(wv).within(size))
    # Without counts, the longest text so far tells how common each word is.
    recount = real_counts(wv) is None and text.counts.sum() >= earlier.fit.tokens
    space = space_of(wv, text_shares=text.shares) if recount else earlier.space
    result, report = fit_text(space, text, earlier, size, seed, settings, encoder)
    with gate_of(wv).alone():
        if recount and report.kept != "earlier":
            wv.expandos[SHARE] = text.shares
        write_fit(wv, result)
    return report


def forget(wv: Vectors) -> None:
    """Drop what the fit holds about words that have gone, as their keys may be used again."""
    if fit := read_fit(wv):
        write_fit(wv, fit.plus(*slots.purged(fit)))
