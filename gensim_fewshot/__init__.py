"""A faster word2vec for gensim that learns a new word from one sentence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .brown import BrownClusters
    from .callbacks import MemoryCallback
    from .corpus.inputs import TextFiles
    from .indexer import AnnoyIndexer
    from .keyedvectors import KeyedVectors
    from .word2vec import Word2Vec

__version__ = "0.2.0"
__all__ = [
    "AnnoyIndexer",
    "BrownClusters",
    "KeyedVectors",
    "MemoryCallback",
    "TextFiles",
    "Word2Vec",
]
_MODULES = [
    "indexer",
    "brown",
    "keyedvectors",
    "callbacks",
    "corpus.inputs",
    "word2vec",
]  # in order


def __getattr__(name: str) -> Any:
    """Import on first use, so that `gensim-fewshot --help` does not wait for gensim."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[__all__.index(name)]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
