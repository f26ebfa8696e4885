"""`TextEmbedder`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import snapshot
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from gensim_fewshot.sklearn import TextEmbedder


@pytest.fixture
def labelled(small):
    return [" ".join(each).title() for each in small[:400]], [each[1][:5] for each in small[:400]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_checks_that_need_no_numeric_input():
    estimator_checks.check_estimator(embedder := TextEmbedder())
    for name in [
        "parameters_default_constructible",
        "no_attributes_set_in_init",
        "get_params_invariance",
        "set_params",
        "estimator_repr",
        "mixin_order",
        "do_not_raise_errors_in_init_or_set_params",
    ]:
        getattr(estimator_checks, f"check_{name}")("TextEmbedder", embedder)
    with pytest.raises(NotFittedError):
        embedder.transform(["a"])


def test_a_grid_search_that_trains(labelled):
    pipeline = make_pipeline(TextEmbedder(vector_size=16), LogisticRegression())
    search = GridSearchCV(pipeline, {"textembedder__window": [2, 5]}, cv=2).fit(*labelled)
    assert search.best_score_ > 0.8
    copied = pickle.loads(pickle.dumps(search))
    assert np.array_equal(copied.predict_proba(labelled[0]), search.predict_proba(labelled[0]))


def test_given_vectors_are_shared_and_left_alone(wv, labelled):
    texts, before = [*labelled[0], None], snapshot(wv)
    embedder = clone(TextEmbedder(wv).set_output(transform="pandas"))
    found = embedder.fit_transform(iter(texts))
    assert embedder.vectors is wv and snapshot(wv) == before
    assert found.columns[0] == "textembedder0" and np.array_equal(found, wv.embed(texts))
    table = make_column_transformer((TextEmbedder(wv), ["text"]))
    assert np.array_equal(table.fit_transform(pd.DataFrame({"text": texts})), found)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_targets_favour_the_words_that_tell_them_apart(wv, labelled, noise):
    y = np.array(["Metal" in text for text in labelled[0]]) + noise * np.linspace(0, 1, 400)
    weights = TextEmbedder(wv).fit(labelled[0], y).weights_
    assert weights["metal0"] > 5 > weights.get("the", 1)
    assert TextEmbedder(wv, supervised=False).fit(labelled[0], y).weights_ is None
