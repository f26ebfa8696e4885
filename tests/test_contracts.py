"""What every method and every source of evidence must do. A new one is tested by joining."""

import copy
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from conftest import topic_of

from gensim_fewshot import KeyedVectors, errors
from gensim_fewshot._util.linalg import row_norms, unit
from gensim_fewshot.cli.new_words import add
from gensim_fewshot.model import fits
from gensim_fewshot.nonce import evidence
from gensim_fewshot.nonce.evidence.source import SOURCES, Reading, Source
from gensim_fewshot.nonce.guesser import Guesser
from gensim_fewshot.nonce.methods import METHODS
from gensim_fewshot.nonce.parts import Fit
from gensim_fewshot.nonce.settings import Settings

# The saved fixtures test the retired sources, and test_encoder.py the optional one.
USUAL = [name for name, source in SOURCES.items() if not (source.retired or source.optional)]
EXAMPLES = [
    ("metal9", "the metal9 the metal1 to metal81"),
    ("musics", ["___ the music1", "to music82 the ___ the music2"]),
    ("lonely", "qqq lonely"),
]


def results(guesser, name, examples=EXAMPLES):
    """All the arrays that a method or a source gives."""
    queries = guesser.test_queries(examples, use_spelling=True)
    if name in METHODS:
        return [guesser.guess(queries, name)]
    reading = evidence.gather(guesser.space, guesser.fit, queries).readings[name]
    assert all(row_norms(view).max() < 1.001 for view in reading.views.values())
    assert {*reading.unfitted, *reading.corrections} <= set(reading.views)
    return [*reading.views.values(), *reading.signals.values()]


def refitted(wv, corpus, **settings):
    wv.fewshot_parts = {}
    assert fits.fit(wv, fits.read(wv, corpus[:12_000]), 500, 1, Settings(**settings)).adapter
    return wv


@pytest.mark.parametrize("name", [*METHODS, *USUAL])
@pytest.mark.parametrize("fitted", [True, False])
def test_results_are_finite_and_the_same_in_a_batch(wv, name, fitted):
    guesser = Guesser(fits.space_of(wv), fits.read_fit(wv) if fitted else Fit())
    if not fitted and name in METHODS and METHODS[name].needs:
        with pytest.raises(errors.NotFittedError):
            results(guesser, name)
        return
    together = results(guesser, name)
    assert together and all(len(each) == 3 and np.isfinite(each).all() for each in together)
    for i, example in enumerate(EXAMPLES):
        for alone, batch in zip(results(guesser, name, [example]), together, strict=True):
            np.testing.assert_allclose(alone[0], batch[i], atol=1e-4)


@pytest.mark.parametrize("name", [*METHODS, *USUAL])
def test_a_words_own_row_is_not_used_and_saving_changes_nothing(wv, name, tmp_path):
    before = results(fits.guesser_of(wv), name, EXAMPLES[:1])
    wv["metal9"] = wv["metal9"][::-1]
    wv.save(tmp_path / "wv")
    after = results(fits.guesser_of(KeyedVectors.load(tmp_path / "wv")), name, EXAMPLES[:1])
    for old, new in zip(before, after, strict=True):
        np.testing.assert_allclose(new, old, atol=1e-3)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_finds_the_topic_or_gives_zero(wv, name):
    [vectors] = results(fits.guesser_of(wv), name)
    assert [topic_of(wv, each) for each in vectors[:2]] == ["metal", "music"]
    assert not vectors[2].any()
    [option] = [each for each in add.params if each.name == "method"]
    assert list(option.type.choices) == list(METHODS)


@pytest.mark.parametrize("name", USUAL)
def test_a_source_can_be_switched_off(wv, corpus, name):
    parts = refitted(wv, corpus, without=(name,)).fewshot_parts
    assert name not in parts and not any(name in each for each in parts["mixer"]["outputs"])
    assert wv.explain_nonce(*EXAMPLES[1]).neighbours[0][0].startswith("music")


def test_every_source_can_be_refined_and_trimmed_but_not_then_switched_off(wv, corpus):
    assert wv.fit_memory(corpus[:12_000], memory_size=50).candidate is not None
    assert set(USUAL) <= set(wv.fewshot_parts)
    assert topic_of(wv, wv.infer_nonce(*EXAMPLES[1])) == "music"
    with pytest.raises(ValueError, match="unfitted"):
        fits.fit(wv, fits.read(wv, corpus[:50]), 50, 1, Settings(without=("mean",)))


def test_a_new_source_is_one_class_and_leaves_earlier_fits_alone(wv, corpus, request):
    earlier, guess = copy.deepcopy(wv), wv.infer_nonce(*EXAMPLES[1])
    request.addfinalizer(lambda: SOURCES.pop("oracle"))

    @dataclass(frozen=True)
    class Oracle(Source):
        name = "oracle"
        scale: float = 1

        def read(self, clues):  # it cheats, so the mixer must come to rely on it
            return Reading({"truth": self.scale * unit(clues.space.rows(clues.queries.own))})

    np.testing.assert_array_equal(earlier.infer_nonce(*EXAMPLES[1]), guess)
    wv = pickle.loads(pickle.dumps(refitted(wv, corpus)))
    assert wv.fewshot_parts["oracle"]["settings"] == {"scale": 1}
    assert wv.most_similar([wv.infer_nonce(*EXAMPLES[0])], topn=1)[0][0] == "metal9"


@pytest.mark.parametrize("kind", errors.FixableError.__subclasses__())
def test_errors_survive_a_trip_between_processes(kind):
    error = pickle.loads(pickle.dumps(kind("It broke")))
    assert type(error) is kind and str(error) == f"It broke. {kind.fix}".strip()
