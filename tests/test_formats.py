"""Every released format opens whole. Never regenerate a fixture: it stands for users' files."""

import pickle
from pathlib import Path

import gensim
import numpy as np
import pytest

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.model.fits import real_counts
from gensim_fewshot.nonce.methods import METHODS

FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLE = "metals", "the ___ to metal81 the metal2"


def saved_again(path, tmp_path):
    Word2Vec.load(path, mmap="r").save(tmp_path / "again")
    return Word2Vec.load(tmp_path / "again")


def through_gensim(path, tmp_path):
    gensim.models.Word2Vec.load(str(path)).save(str(tmp_path / "again"))
    return Word2Vec.load(tmp_path / "again")


def pickled(path, tmp_path):
    """As `pickle.dump` wrote our own classes."""
    model = gensim.models.Word2Vec.load(str(path))
    model.__class__, model.wv.__class__ = Word2Vec, KeyedVectors
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    "way", [lambda path, _: Word2Vec.load(path), saved_again, through_gensim, pickled]
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_model_opens_whole(version, way, small, tmp_path):
    if way in (through_gensim, pickled) and np.__version__ < "2":
        pytest.skip("stock gensim cannot read numpy 2's pickles under numpy 1")
    model = way(FIXTURES / f"format-{version}.model", tmp_path)
    with np.load(FIXTURES / f"format-{version}.expected.npz") as expected:
        np.testing.assert_array_equal(model.wv["blick"], expected["blick"])
        np.testing.assert_array_equal(model.fewshot_cue_vectors[:5], expected["cues"])
        for method in METHODS:
            guess = model.wv.infer_nonce(*EXAMPLE, method=method)
            np.testing.assert_allclose(guess, expected[method], atol=1e-3)
    assert model.wv.explain_nonce("x", "the x the metal1").confidence is not None
    before = model.fewshot_cue_vectors.copy()
    model.train(small, total_examples=len(small), epochs=1)
    assert np.linalg.norm(model.fewshot_cue_vectors) == pytest.approx(np.linalg.norm(before), 0.2)


def test_format_1_vectors_without_counts_or_an_adapter_guess_as_they_did():
    wv = KeyedVectors.load(FIXTURES / "format-1.kv")
    assert real_counts(wv) is None and "adapter" not in wv.fewshot_parts
    with np.load(FIXTURES / "format-1.kv.expected.npz") as expected:
        assert wv.explain_nonce(*EXAMPLE).confidence == pytest.approx(expected["confidence"], 1e-3)
        for method in METHODS:
            guess = wv.infer_nonce(*EXAMPLE, method=method)
            np.testing.assert_allclose(guess, expected[method], atol=1e-3)


def test_a_fit_with_slots_and_affixes_guesses_as_it_did():
    wv = KeyedVectors.load(FIXTURES / "format-2-slots.kv")
    assert {"typical", "slots", "affixes", "mixer"} <= set(wv.fewshot_parts)
    example = "metalbings", "the metalb to metalps the ___ the metalbed"
    guesses = {
        "context": wv.infer_nonce(*example, use_spelling=False),
        "spelling": wv.infer_nonce(example[0]),
        "both": wv.infer_nonce(*example),
        "confidence": wv.explain_nonce(*example).confidence,
    }
    with np.load(FIXTURES / "format-2-slots.expected.npz") as expected:
        for name, guess in guesses.items():
            np.testing.assert_allclose(guess, expected[name], atol=0.02)


def test_a_fit_without_the_typical_direction_stays_until_a_whole_new_one_replaces_it(corpus):
    wv = Word2Vec.load(FIXTURES / "format-2.model").wv
    before = wv.infer_nonce(*EXAMPLE)
    assert wv.fit_memory(corpus[:300]).kept == "earlier"
    np.testing.assert_array_equal(wv.infer_nonce(*EXAMPLE), before)
    assert wv.fit_memory(corpus).kept == "new"
    assert {"typical", "slots"} <= set(wv.fewshot_parts) and "recall" not in wv.fewshot_parts


def test_each_part_describes_itself_and_weights_are_found_by_name(model):
    wv = model.wv
    for kind, part in (model.fewshot_parts | wv.fewshot_parts).items():
        assert part["kind"] == kind and {"version", "settings", "inputs", "arrays"} <= set(part)
    before, mixer = wv.infer_nonce(*EXAMPLE), wv.fewshot_parts["mixer"]
    arrays = {name: mixer["arrays"][name][::-1] for name in ("direct", "inner")}
    flipped = mixer | {"inputs": mixer["inputs"][::-1], "arrays": mixer["arrays"] | arrays}
    wv.fewshot_parts = dict(reversed((wv.fewshot_parts | {"mixer": flipped}).items()))
    np.testing.assert_allclose(wv.infer_nonce(*EXAMPLE), before, atol=1e-5)


def test_a_newer_format_or_part_is_refused(model, tmp_path):
    model.wv.fewshot_parts["mixer"]["version"] = 99
    with pytest.raises(ValueError, match="mixer part is of a later version"):
        model.wv.infer_nonce(*EXAMPLE)
    model.wv.fewshot_parts = {"novel": model.wv.fewshot_parts["mean"]}
    with pytest.raises(ValueError, match="novel part is of a later version"):
        model.wv.infer_nonce(*EXAMPLE)
    model.fewshot_format = 99
    model.save(tmp_path / "model")
    for load in (Word2Vec.load, KeyedVectors.load):
        with pytest.raises(ValueError, match="format version 99"):
            load(tmp_path / "model")


def test_whether_counts_are_real_is_recorded(wv, tmp_path):
    def is_real(vectors):
        vectors.save(tmp_path / "wv")
        [answer] = {
            real_counts(v) is not None for v in (vectors, KeyedVectors.load(tmp_path / "wv"))
        }
        return answer

    wv.expandos["count"] = np.arange(len(wv), 0, -1) + 4  # real, though they look like ranks
    wv.save_word2vec_format(path := str(tmp_path / "vectors"), tmp_path / "counts")
    assert is_real(KeyedVectors.load_word2vec_format(path, tmp_path / "counts"))
    assert not is_real(
        KeyedVectors.from_gensim(gensim.models.KeyedVectors.load_word2vec_format(path))
    )
    bare = KeyedVectors.load_word2vec_format(path)
    bare.save_word2vec_format(path, tmp_path / "ranks")
    assert not is_real(KeyedVectors.load_word2vec_format(path, tmp_path / "ranks"))
    bare.set_vecattr("to", "count", 10**6)
    bare.sort_by_descending_frequency()
    assert not is_real(bare)
    for key in bare.index_to_key:
        bare.set_vecattr(key, "count", 5_000 + len(key))
    assert is_real(bare)
