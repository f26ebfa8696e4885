"""Fit on one text, choose between the new fit and the old, and calibrate the winner."""

import logging
from dataclasses import replace

from .._util.jit import Array
from .._util.threads import trim_heaps, working
from ..corpus.matched import MatchedCorpus
from ..reports import FitReport
from . import adapter, alacarte, mixer, reach, slots
from .evidence import new_parts, sources_of
from .evidence.source import SOURCES
from .guesser import Guesser
from .memory import Memory
from .parts import Fit, Part
from .settings import Settings
from .space import Space
from .study import Study
from .trials import Trials

logger = logging.getLogger(__name__)


@working()
def fit_text(
    space: Space,
    text: MatchedCorpus,
    earlier: Guesser,
    size: int,
    seed: int,
    settings: Settings,
    encoder: Part | None = None,
) -> tuple[Fit, FitReport]:
    """Fit, with a memory of `size` slots, for vectors that are already trained and do not move."""
    if settings.without and (earlier.fit.tokens or not set(settings.without) <= SOURCES.keys()):
        raise ValueError(f"`without` takes some of {list(SOURCES)}, and needs unfitted vectors.")
    study = Study(space, text, seed, 5, settings)
    if len(study.rows) < 2:
        raise ValueError(
            "The corpus holds next to no words that the model knows. It should be text in the "
            "model's language: a file with a sentence on each line, or token lists."
        )
    # A working adapter knows things that this text may not teach, so it is only refined.
    longer = study.tokens > 2 * earlier.fit.tokens
    afresh = study.outweighs(earlier.fit) and (longer or not _is_worth_refining(study, earlier))
    state = Memory.resume(Fit() if afresh else earlier.fit, space, size, settings.memory)
    study.remember(state, space, min(study.tokens // 400 + 320, 2 * size))
    fit, report = fit_study(study, space, state, earlier, afresh)
    if encoder is None:
        return fit, report
    return _fit_encoder(
        study, earlier.space if report.kept == "earlier" else space, fit, encoder, report
    )


def _is_worth_refining(study: Study, earlier: Guesser) -> bool:
    if "adapter" not in earlier.fit or "typical" not in earlier.fit:
        return False
    trials = Trials(earlier.space, study.episodes(), 500)
    return trials.run(earlier.space, earlier.fit.base, study.rivals(earlier.space)).skilful


def fit_study(
    study: Study, space: Space, state: Memory, earlier: Guesser, afresh: bool
) -> tuple[Fit, FitReport]:
    """Return a new fit if it beats the earlier one on held-out words, and otherwise that."""
    old, settings = earlier.fit.base, study.settings
    standing, words = "adapter" in old, min(len(each.rows) for each in study.split(space))
    enough = words >= settings.min_words and study.budget >= settings.min_episodes
    # An adapter that learned without the typical direction can be replaced, but not refined.
    if standing and not (enough and (afresh or "typical" in old)):
        return earlier.fit, FitReport(study.tokens, "earlier", True)
    plain = _fit_plain(study, space, state, old, afresh)
    if not enough:
        return plain.with_encoder_of(earlier.fit), FitReport(study.tokens, "plain", False)

    rivals = study.rivals(space)
    new = _fit_learned(study, space, plain, old if standing and not afresh else Fit(), rivals)
    # An earlier fit must be beaten on context alone, or any nonsense could win by spelling.
    count, checking = min(study.budget // 80 + 200, settings.check_trials), study.split(space)[-1]
    trials = Trials(space, checking, count, () if standing else settings.check_disguises)
    fits = {"plain": plain, "new": new}
    outcomes = {name: trials.run(space, fit, rivals) for name, fit in fits.items()}
    if standing:  # with the typical direction, or it could win by the lack of it
        outcomes["earlier"] = trials.run(earlier.space, Fit(plain.only("typical") | old), rivals)
    kept = trials.choose(outcomes, outdated="typical" not in old)
    before = outcomes["earlier" if standing else "plain"].score
    scores = before, outcomes["new"].score, outcomes[kept].score
    report = FitReport(study.tokens, kept, kept != "plain", trials.words, *scores)
    logger.info("%s", report)

    fit = fits.get(kept, old)
    if kept != "earlier" and "calibration" not in fit:
        count = min(study.budget // 60 + 200, 2 * settings.check_trials)
        trials = Trials(space, checking, count, settings.check_disguises)
        fit = fit.plus(trials.calibrate(trials.run(space, fit, rivals, judged=True), study.counts))
    return fit.with_encoder_of(earlier.fit), report


def _fit_plain(study: Study, space: Space, state: Memory, earlier: Fit, afresh: bool) -> Fit:
    """All that needs no adapter."""
    text = Part("text", settings={"tokens": max(study.tokens, earlier.tokens)})
    fit = earlier.only("alacarte").plus(text, state.part(), *new_parts(study.settings.without))
    if afresh and study.tokens:
        chunks = study.text.chunks(study.usable)
        fit = fit.plus(alacarte.learn(space, chunks, study.counts, study.random))
    return fit


def _fit_learned(study: Study, space: Space, plain: Fit, start: Fit, rivals: Array) -> Fit:
    """Add the adapter, what the sources learn, and the mixer; or refine those of `start`."""
    fit = (start or plain).plus(*plain.only("text", "memory").values())
    if "slots" in fit:
        fit = fit.plus(*slots.refresh(fit, space))
    elif not start and "slots" in study.settings.adapter.blocks:
        fit = fit.plus(*slots.learn(study, space))
    trim_heaps()
    fit = fit.plus(adapter.learn(fit, space, study.split(space)[0], rivals, study.budget))
    trim_heaps()
    fit = fit.plus(*(source.learn(study, space, fit, start) for source in sources_of(fit)))
    # Episodes would keep the old contexts alive, so none is held across this.
    study.forget(study.split(space)[0].rows)
    mixing = study.split(space)[1]
    trim_heaps()
    if not start:
        count = min(study.budget // 20 + 200, study.settings.mixer_trials)
        trials = Trials(space, mixing, count, study.settings.mixer_disguises)
        fit = fit.plus(mixer.learn(study, trials.evidence(space, fit), trials.truths, rivals))
    trim_heaps()
    if "mean" in fit:
        fit = fit.plus(reach.learn(space, fit, Trials(space, mixing, 400).queries))
    return fit


def _fit_encoder(
    study: Study, space: Space, fit: Fit, encoder: Part, report: FitReport
) -> tuple[Fit, FitReport]:
    """Teach the mixer how far to trust an encoder, and calibrate again, if the text allows."""
    if not report.words:
        return fit.with_encoder(encoder), report
    _, mixing, checking = study.split(space)
    fit, rivals = fit.base.plus(encoder), study.rivals(space)
    count = min(study.budget // 20 + 200, study.settings.encoder_trials)
    if "mixer" in fit:
        trials = Trials(space, mixing, count, study.settings.mixer_disguises)
        part = mixer.learn(study, trials.evidence(space, fit), trials.truths, rivals, fit["mixer"])
        fit = fit.plus(replace(part, kind="encoder mixer"))
    trials = Trials(space, checking, count // 2, study.settings.check_disguises)
    outcome = trials.run(space, fit, rivals, judged=True)
    part = replace(trials.calibrate(outcome, study.counts), kind="encoder calibration")
    scores = trials.run(space, fit.base, rivals).score, outcome.score
    return fit.plus(part), replace(report, encoder_scores=scores)
