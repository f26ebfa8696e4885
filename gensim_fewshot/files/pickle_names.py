"""The names that an untrusted pickle may use, and how each one's objects are made.

The file never gets hold of these functions: `unpickling` calls them once it has been read.
"""

import builtins
import collections
import datetime
import decimal
import fractions
import functools
import importlib
import itertools
import math
import pathlib
import types
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gensim import utils
from gensim.models import KeyedVectors, Word2Vec
from scipy import sparse

from ..errors import UntrustedError

Name = tuple[str, str]  # a module, and a name in it


class Recipe(NamedTuple):
    """`create` takes a pickle's arguments. `fill` takes its result and the state, if any."""

    create: Callable[..., Any]
    fill: Callable[[Any, Any], Any] | None = None


def check_attribute(kind: type, name: str) -> None:
    if name in _methods(kind):
        raise UntrustedError(f"replaces the method {kind.__name__}.{name}")


@functools.cache
def _methods(kind: type) -> frozenset[str]:
    """Those of our subclass count too, since the object may be turned into one."""
    kinds = [kind]
    for stock, ours in zip((Word2Vec, KeyedVectors), _OURS, strict=True):
        if issubclass(kind, stock):
            kinds.append(_find(*ours))
    return frozenset(n for k in kinds for n in dir(k) if callable(getattr(k, n, None)))


@functools.cache
def _find(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _blank(name: Name) -> Recipe:
    """An object whose constructor is never run."""
    return Recipe(lambda *_: _find(*name).__new__(_find(*name)), _set_attributes)


def _set_attributes(target: Any, state: dict[str, Any]) -> Any:
    kind: type = type(target)
    for name in _methods(kind).intersection(state):
        if not (name.startswith("load") and state[name] is utils.call_on_class_only):
            check_attribute(kind, name)
    if hasattr(kind, "__setstate__"):
        return _set_state(target, state)
    vars(target).update(state)
    return target


def _set_state(target: Any, state: Any) -> Any:
    target.__setstate__(state)
    return target


def _dtype(code: str, state: Any) -> Any:
    """Made anew from its description, as a forged state could pass off bytes as pointers."""
    claimed = _set_state(np.dtype(code, False, True), state)
    return np.lib.format.descr_to_dtype(claimed.descr if claimed.names else claimed.str)


def _fill_array(array: Any, state: Any) -> Any:
    *_, shape, dtype, _, data = state
    if dtype.hasobject and len(data) != math.prod(shape):  # numpy would read past the end
        raise ValueError("an array has the wrong number of items")
    return _set_state(array, state)


def _array_from_buffer(data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
    array = np.frombuffer(data if type(data) is bytearray else bytearray(data), dtype)
    if order == "K":
        return array.reshape(shape).transpose(axes)
    return array.reshape(shape, order=order)


def _bit_generator(kind: Any = "MT19937") -> Any:
    """numpy 1 pickles the name of a bit generator, and numpy 2 the thing itself."""
    if isinstance(kind, np.random.BitGenerator):
        return kind
    return {name: getattr(np.random, name) for name in _BIT_GENERATORS}[kind]()


def _fill_bit_generator(generator: Any, state: Any) -> Any:
    generator.state = state[0] if isinstance(state, tuple) else state  # numpy 2 adds the seed
    return generator


def _random(kind: type) -> Recipe:
    return Recipe(lambda bits="MT19937", _=None: kind(_bit_generator(bits)), _set_state)


def _names(modules: str, names: str) -> list[Name]:
    return [(module, name) for module in modules.split() for name in names.split()]


def _members(module: Any, modules: str, names: str) -> dict[Name, Any]:
    """Names that mean a module's members, under each of the ways in which it is spelled."""
    return {key: getattr(module, key[1]) for key in _names(modules, names)}


_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_BUILTINS = "builtins __builtin__"
_MULTIARRAY = "numpy.core.multiarray numpy._core.multiarray"
_NUMERIC = "numpy.core.numeric numpy._core.numeric"
_PATHLIB = "pathlib pathlib._local"
_OURS = [("gensim_fewshot.word2vec", "Word2Vec"), ("gensim_fewshot.keyedvectors", "KeyedVectors")]
_GENSIMS = {
    "word2vec": "Word2Vec Word2VecVocab Word2VecTrainables Vocab",
    "keyedvectors": "KeyedVectors Word2VecKeyedVectors Doc2VecKeyedVectors EuclideanKeyedVectors "
    "FastTextKeyedVectors Vocab CompatVocab",
    "fasttext": "FastText FastTextKeyedVectors FastTextVocab FastTextTrainables",
    "doc2vec": "Doc2Vec Doc2VecVocab Doc2VecTrainables Doctag",
    "poincare": "PoincareModel PoincareKeyedVectors PoincareRelations NegativesBuffer",
}
_MODELS = _OURS + [key for m, ns in _GENSIMS.items() for key in _names(f"gensim.models.{m}", ns)]
_MATRICES = [
    (module, f"{form}_{kind}")
    for form, kind in itertools.product(("csr", "csc", "coo"), ("matrix", "array"))
    for module in (f"scipy.sparse.{form}", f"scipy.sparse._{form}", "scipy.sparse._arrays")
]

# gensim 4 lacks these, so trusting the file would not help.
RETIRED = {
    ("gensim.models.doc2vec", "DocvecsArray"),
    *_names("gensim.models.wrappers.fasttext", "FastText FastTextKeyedVectors"),
    *_names("gensim.models.deprecated.keyedvectors", "Vocab EuclideanKeyedVectors"),
}

# Handed to the file as they are. They are written in C, so it cannot change them.
VALUES: dict[Name, Any] = {
    **_members(builtins, _BUILTINS, "bool complex float hash int object str"),
    **_members(builtins, _BUILTINS, "dict frozenset list range set tuple"),
    **dict(zip(_names("__builtin__", "long unicode xrange"), (int, str, range), strict=True)),
    ("collections", "OrderedDict"): collections.OrderedDict,
    **_members(collections, "collections UserString UserList", "defaultdict"),  # Python 3.4's slips
    **_members(np, "numpy", "float16 float32 float64 int8 int16 int32 int64"),
    **_members(np, "numpy", "uint8 uint16 uint32 uint64"),
    # These are only ever arguments, so a string can stand for them.
    **{key: key[1] for key in _names("numpy numpy.core.memmap", "ndarray memmap")},
    **{(f"numpy.random._{n.lower().removesuffix('dxsm')}", n): n for n in _BIT_GENERATORS},
    ("numpy.random.bit_generator", "SeedSequence"): "SeedSequence",
}

ARRAYS = _names(_MULTIARRAY, "_reconstruct")
SCALARS = _names(_MULTIARRAY, "scalar")
RECONSTRUCTORS = _names("copyreg copy_reg", "_reconstructor")
# Functions that a model's file mentions without calling them.
MENTIONED = {
    ("gensim.utils", "call_on_class_only"): Recipe(utils.call_on_class_only),
    ("numpy.random._pickle", "__bit_generator_ctor"): Recipe(_bit_generator, _fill_bit_generator),
}

# Made by calling them with the file's arguments.
_CALLED = {
    **_members(builtins, _BUILTINS, "bytes bytearray"),
    **_members(datetime, "datetime", "date datetime time timedelta timezone"),
    **_members(pathlib, _PATHLIB, "PurePosixPath PureWindowsPath"),
    **dict.fromkeys(_names(_PATHLIB, "PosixPath"), pathlib.PurePosixPath),
    **dict.fromkeys(_names(_PATHLIB, "WindowsPath"), pathlib.PureWindowsPath),
    **_members(pathlib, _PATHLIB, type(pathlib.Path()).__name__),  # the kind that this system has
    **dict.fromkeys(_names(_NUMERIC, "_frombuffer"), _array_from_buffer),
    ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
    ("collections", "Counter"): collections.Counter,
    ("decimal", "Decimal"): decimal.Decimal,
    ("fractions", "Fraction"): fractions.Fraction,
}
_SEED = Recipe(lambda *_: np.random.SeedSequence(0), _set_state)
RECIPES: dict[Name, Recipe] = {
    **MENTIONED,
    **{key: Recipe(create) for key, create in _CALLED.items()},
    **dict.fromkeys(ARRAYS, Recipe(lambda: np.empty(0), _fill_array)),
    **{key: _blank(key) for key in _MODELS},
    **{key: _blank((sparse.__name__, key[1])) for key in _MATRICES},
    ("types", "SimpleNamespace"): Recipe(types.SimpleNamespace, _set_attributes),
    ("uuid", "UUID"): Recipe(tuple, lambda _, state: uuid.UUID(int=state["int"])),
    ("numpy", "dtype"): Recipe(lambda code, *_: str(code), _dtype),
    ("numpy.random", "__RandomState_ctor"): _random(np.random.RandomState),
    ("numpy.random._pickle", "__randomstate_ctor"): _random(np.random.RandomState),
    ("numpy.random._pickle", "__generator_ctor"): _random(np.random.Generator),
    ("numpy.random.bit_generator", "__pyx_unpickle_SeedSequence"): _SEED,
}
