"""Fit on one text, choose between the new fit and the old, and calibrate the winner."""

import logging

from .._util.jit import Array
from ..corpus.matched import MatchedCorpus
from ..reports import FitReport
from . import adapter, alacarte, mixer
from .evidence import sources_of
from .evidence.source import SOURCES
from .guesser import Guesser
from .memory import Memory
from .parts import Fit, Part
from .settings import Settings
from .space import Space
from .study import Study
from .trials import Trials

logger = logging.getLogger(__name__)


def fit_text(
    space: Space, text: MatchedCorpus, earlier: Guesser, size: int, seed: int, settings: Settings
) -> tuple[Fit, FitReport]:
    """Fit, with a memory of `size` slots, for vectors that are already trained and do not move."""
    if not set(settings.without) <= SOURCES.keys() - earlier.fit.keys():
        raise ValueError(f"`without` takes some of {list(SOURCES)}, and needs unfitted vectors.")
    study = Study(space, text, seed, 5, settings)
    if len(study.rows) < 2:
        raise ValueError(
            "The corpus holds next to no words that the model knows. It should be text in the "
            "model's language: a file with a sentence on each line, or token lists."
        )
    # A working adapter knows things that this text may not teach, so it is only refined.
    longer = study.tokens > 2 * earlier.fit.tokens
    afresh = study.outweighs(earlier.fit) and (longer or not _has_skill(study, earlier))
    state = Memory.resume(Fit() if afresh else earlier.fit, space, size, settings.memory)
    study.remember(state, space, min(study.tokens // 400 + 320, 2 * size))
    return fit_study(study, space, state, earlier, afresh)


def _has_skill(study: Study, earlier: Guesser) -> bool:
    if "adapter" not in earlier.fit:
        return False
    trials = Trials(earlier.space, study.episodes(), 500, spelled=False)
    return trials.run(earlier.space, earlier.fit, study.rivals(earlier.space)[0]).skilful


def fit_study(
    study: Study, space: Space, state: Memory, earlier: Guesser, afresh: bool
) -> tuple[Fit, FitReport]:
    """Return a new fit if it beats the earlier one on held-out words, and otherwise that."""
    standing, settings = "adapter" in earlier.fit, study.settings
    parts = study.split(space)
    words, checking = min(len(each.rows) for each in parts), parts[-1]
    enough = words >= settings.min_words and study.budget >= settings.min_episodes
    if standing and not enough:
        return earlier.fit, FitReport(study.tokens, "earlier", True)
    plain = _fit_plain(study, space, state, earlier.fit, afresh)
    if not enough:
        return plain, FitReport(study.tokens, "plain", False)

    sample, rivals = study.rivals(space)
    start = earlier.fit if standing and not afresh else Fit()
    new = _fit_learned(study, space, plain, start, rivals)
    # An earlier fit must be beaten on context alone, or any nonsense could win by spelling.
    count = min(study.budget // 80 + 200, 4_000)
    trials = Trials(space, checking, count, spelled=not standing)
    fits = {"plain": plain, "new": new}
    outcomes = {name: trials.run(space, fit, sample) for name, fit in fits.items()}
    if standing:
        outcomes["earlier"] = trials.run(earlier.space, earlier.fit, sample)
    kept = trials.choose(outcomes)
    scores = [outcomes[name].score for name in ("earlier" if standing else "plain", "new", kept)]
    report = FitReport(study.tokens, kept, kept != "plain", trials.words, *scores)
    logger.info("%s", report)

    fit, outcome = fits.get(kept, earlier.fit), outcomes[kept]
    if kept != "earlier" and "calibration" not in fit:
        if standing:
            outcome = Trials(space, checking, count).run(space, fit, sample)
        fit = fit.plus(trials.calibrate(outcome))
    return fit, report


def _fit_plain(study: Study, space: Space, state: Memory, earlier: Fit, afresh: bool) -> Fit:
    """All that needs no adapter."""
    text = Part("text", settings={"tokens": max(study.tokens, earlier.tokens)})
    sources = [SOURCES[name]().part() for name in SOURCES if name not in study.settings.without]
    fit = earlier.only("alacarte").plus(text, state.part(), *sources)
    if afresh and study.tokens:
        chunks = study.text.chunks(study.usable)
        fit = fit.plus(alacarte.learn(space, chunks, study.counts, study.random))
    return fit


def _fit_learned(study: Study, space: Space, plain: Fit, start: Fit, rivals: Array) -> Fit:
    """Add the adapter, what the sources learn, and the mixer; or refine those of `start`."""
    training, mixing, _ = study.split(space)
    fit = (start or plain).plus(*plain.only("text", "memory").values())
    fit = fit.plus(adapter.learn(space, training, rivals, study.budget, start.get("adapter")))
    fit = fit.plus(*(source.learn(study, space, fit, start) for source in sources_of(fit)))
    if start:
        return fit
    trials = Trials(space, mixing, min(study.budget // 25 + 200, 16_000))
    return fit.plus(mixer.learn(study, trials.evidence(space, fit), trials.truths, rivals))
