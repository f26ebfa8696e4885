"""`TextEmbedder`: texts to vectors, as a scikit-learn transformer. Needs the `sklearn` extra."""

import copy
from typing import Any

import numpy as np
from scipy import sparse
from typing_extensions import Self

from ._util.jit import Array
from .corpus.inputs import as_items
from .keyedvectors import KeyedVectors
from .word2vec import Word2Vec

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.multiclass import type_of_target
    from sklearn.utils.validation import check_consistent_length, check_is_fitted
except ImportError:
    raise ImportError('This needs scikit-learn: pip install "scikit-learn>=1.6"') from None

_DOUBT = 20  # texts, by which a word's shares of the classes lean on those of all words
_EMPHASIS = 100
_BINS = 4  # classes that a numeric target is cut into


class TextEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns each string or token list into one vector, by `KeyedVectors.embed`.

    Parameters
    ----------
    vectors : KeyedVectors or Word2Vec, optional
        Ours or gensim's. They are never changed. Without them, `fit` trains on its texts.
    supervised : bool
        Whether `fit`, if it is given targets, gives more weight to the words that tell them apart.
    vector_size, window, min_count, epochs, sg, lowercase, seed, workers
        For training, as in `Word2Vec.from_texts`. The defaults suit a few thousand texts, and
        give the same result every time.
    """

    def __init__(
        self,
        vectors: Any = None,
        *,
        supervised: bool = True,
        vector_size: int = 100,
        window: int = 10,
        min_count: int = 2,
        epochs: int = 20,
        sg: int = 1,
        lowercase: bool = True,
        seed: int = 1,
        workers: int = 1,
    ) -> None:
        self.vectors, self.supervised = vectors, supervised
        self.vector_size, self.window = vector_size, window
        self.min_count, self.epochs, self.sg = min_count, epochs, sg
        self.lowercase, self.seed, self.workers = lowercase, seed, workers

    def fit(self, X: Any, y: Any = None) -> Self:
        texts, settings = list(_texts(X)), self.get_params(deep=False)
        supervised = settings.pop("supervised") and y is not None
        if (vectors := settings.pop("vectors")) is None:
            vectors = Word2Vec.from_texts(texts, bigram_buckets=0, memory_size=0, **settings)
        wv = getattr(vectors, "wv", vectors)
        self.vectors_ = wv if isinstance(wv, KeyedVectors) else KeyedVectors.from_gensim(wv)
        self.weights_ = _word_weights(self.vectors_, texts, y) if supervised else None
        self._n_features_out = self.vectors_.vector_size
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.vectors_.embed(_texts(X), weights=self.weights_)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        texts = list(_texts(X))  # an iterator can be read only once
        return np.asarray(self.fit(texts, y).transform(texts))

    def __sklearn_clone__(self) -> Self:
        """Share the vectors, which a grid search would otherwise copy for every fold."""
        twin = type(self)(**self.get_params(deep=False))
        for name in filter(lambda name: name.endswith("_config"), vars(self)):  # from set_output
            setattr(twin, name, copy.deepcopy(getattr(self, name)))
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, []
        return tags


def _texts(X: Any) -> Any:
    if isinstance(X, str):
        raise ValueError("Expected an iterable of texts, but got one string. Put it in a list.")
    return as_items(X)


def _word_weights(wv: KeyedVectors, texts: list[Any], y: Any) -> dict[Any, float] | None:
    """From the chi-squared distance between the classes of a word's texts and those of all."""
    check_consistent_length(texts, y)
    y = np.asarray(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim != 1:
        return None
    if y.dtype.kind in "iuf" and (type_of_target(y) == "continuous" or len(set(y)) > len(y) / 2):
        y = np.searchsorted(np.quantile(y, np.arange(1, _BINS) / _BINS), y)
    classes = np.unique(y.astype(str), return_inverse=True)[1]
    numbers: dict[Any, int] = {}
    held = [[numbers.setdefault(key, len(numbers)) for key in {*wv.tokenize(t)}] for t in texts]
    places = [number for each in held for number in each], classes.repeat(list(map(len, held)))
    if not numbers:
        return None
    counts = sparse.csr_array((np.ones(len(places[1])), places), (len(numbers), classes.max() + 1))
    totals, prior = counts.sum(axis=1), np.bincount(classes) / len(classes)
    spread = counts.power(2) @ (1 / prior) - totals**2 - totals * (len(prior) - 1)  # less chance's
    weights = 1 + _EMPHASIS * spread / (totals + _DOUBT) ** 2
    return {
        key: weight for key, weight in zip(numbers, weights.tolist(), strict=True) if weight > 1
    }
