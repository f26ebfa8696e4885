"""gensim's own tests and sample files, from its installed wheel."""

import os
import re
import subprocess
import sys
from pathlib import Path

import gensim
import numpy as np
import pytest
from gensim.test.utils import datapath

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.cli.models import open_model


def test_gensims_own_tests_pass_on_our_classes(tmp_path):
    modules = ["gensim.test.test_word2vec", "gensim.test.test_keyedvectors"]
    # test_parallel checks a rank after a four-thread run, and is flaky on stock gensim too.
    command = [sys.executable, "-m", "pytest", "-q", "-p", "gensim_swap", "-k", "not test_parallel"]
    result = subprocess.run(
        [*command, "-p", "no:cacheprovider", "--pyargs", *modules],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= 112


@pytest.mark.parametrize(
    "name",
    [
        *(f"old_w2v_models/w2v_{version}.mdl" for version in ["1.0.0", "2.3.0", "3.0.0", "3.4.0"]),
        "word2vec_old_sep",
        "model-from-gensim-3.8.0.w2v",
        "old_keyedvectors_320.dat",
        "word2vec_pre_kv_c",
        "euclidean_vectors.bin",
        "test_glove.txt",
        "lee_fasttext.vec",
        "lee_fasttext.bin",
        "crime-and-punishment.vec",
        "lee_fasttext_new.bin",
    ],
)
def test_files_in_gensims_wheel_take_a_new_word(name, tmp_path):
    model = open_model(Path(datapath(name)))
    wv = getattr(model, "wv", model)
    vector = wv.add_nonce("blick", [[wv.index_to_key[1], "blick", wv.index_to_key[2]]])
    assert np.isfinite(vector).all() and vector.any() and wv.most_similar("blick")
    model.save(tmp_path / "saved")
    stock = gensim.utils.SaveLoad.load(str(tmp_path / "saved"))
    np.testing.assert_array_equal(getattr(stock, "wv", stock)["blick"], vector)


def test_fasttext_becomes_plain_vectors_or_is_refused(small, tmp_path):
    fasttext = gensim.models.FastText(small, bucket=100, vector_size=8, epochs=1)
    fasttext.save(path := str(tmp_path / "ft"))
    for wv in (KeyedVectors.from_gensim(fasttext.wv), KeyedVectors.load(path)):
        assert type(wv) is KeyedVectors and "unheard" not in wv
        np.testing.assert_allclose(wv["metal1"], fasttext.wv["metal1"], atol=1e-6)
    with pytest.raises(ValueError, match="FastText"):
        Word2Vec.load(path)
