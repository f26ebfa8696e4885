"""A pytest plugin that points gensim's own test modules at our classes."""

import types

import gensim
import pytest
from gensim.test import test_keyedvectors, test_word2vec

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.training import epoch

calls = []


def proxy(module, **changes):
    """gensim's modules stay as they are: its `super` calls and pickles find classes there."""
    return types.SimpleNamespace(**{**vars(module), **changes})


def counted(*args, kernel=epoch.train_chunk):
    calls.append(1)
    return kernel(*args)


def refuse(*args):
    raise AssertionError("gensim's kernel ran")


def pytest_configure():
    keyedvectors = proxy(gensim.models.keyedvectors, KeyedVectors=KeyedVectors)
    models = proxy(gensim.models, KeyedVectors=KeyedVectors, keyedvectors=keyedvectors)
    test_word2vec.word2vec = proxy(gensim.models.word2vec, Word2Vec=Word2Vec)
    test_word2vec.keyedvectors = keyedvectors
    test_keyedvectors.KeyedVectors = KeyedVectors
    test_keyedvectors.gensim = proxy(gensim, models=models)
    epoch.train_chunk = counted
    Word2Vec._do_train_job = Word2Vec._do_train_epoch = refuse


@pytest.fixture(autouse=True)
def our_kernel_runs(request):
    calls.clear()
    yield
    if request.node.name.startswith(("test_sg_", "test_cbow_", "test_training", "test_online")):
        assert calls, "our kernel did not run"
