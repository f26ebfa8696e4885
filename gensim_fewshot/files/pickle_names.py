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
import math
import os
import pathlib
import types
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gensim import utils
from gensim.models import KeyedVectors, Word2Vec
from scipy import sparse

Name = tuple[str, str]  # a module, and a name in it


class UntrustedError(ValueError):
    """A file asks for more than a model needs, so opening it might run code."""

    def __init__(self, reason: str, option: str = "trusted=True") -> None:
        super().__init__(reason, option)
        self.reason, self.option = reason, option

    def __str__(self) -> str:
        return f"{self.reason}, which could run code. If you trust the file, pass {self.option}."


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


def _blank(name: Name, *ignored: Any) -> Any:
    kind = _find(*name)
    return kind.__new__(kind)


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


_BIT_GENERATORS = {
    "MT19937": "_mt19937",
    "PCG64": "_pcg64",
    "PCG64DXSM": "_pcg64",
    "Philox": "_philox",
    "SFC64": "_sfc64",
}
_BUILTINS = "builtins __builtin__"
_MULTIARRAY = "numpy.core.multiarray numpy._core.multiarray"
_OURS = [("gensim_fewshot.word2vec", "Word2Vec"), ("gensim_fewshot.keyedvectors", "KeyedVectors")]
_MODELS = [
    *_OURS,
    *_names("gensim.models.word2vec", "Word2Vec Word2VecVocab Word2VecTrainables Vocab"),
    *_names(
        "gensim.models.keyedvectors",
        "KeyedVectors Word2VecKeyedVectors Doc2VecKeyedVectors EuclideanKeyedVectors "
        "FastTextKeyedVectors Vocab CompatVocab",
    ),
    *_names(
        "gensim.models.fasttext", "FastText FastTextKeyedVectors FastTextVocab FastTextTrainables"
    ),
    *_names("gensim.models.doc2vec", "Doc2Vec Doc2VecVocab Doc2VecTrainables Doctag"),
    *_names(
        "gensim.models.poincare",
        "PoincareModel PoincareKeyedVectors PoincareRelations NegativesBuffer",
    ),
]

# gensim 4 lacks these, so trusting the file would not help.
RETIRED = {
    ("gensim.models.doc2vec", "DocvecsArray"),
    *_names("gensim.models.wrappers.fasttext", "FastText FastTextKeyedVectors"),
    *_names("gensim.models.deprecated.keyedvectors", "Vocab EuclideanKeyedVectors"),
}

# Handed to the file as they are. They are written in C, so it cannot change them.
VALUES: dict[Name, Any] = {
    **{
        key: getattr(builtins, key[1])
        for key in _names(
            _BUILTINS, "bool complex dict float frozenset hash int list object range set str tuple"
        )
    },
    ("__builtin__", "long"): int,
    ("__builtin__", "unicode"): str,
    ("__builtin__", "xrange"): range,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): collections.defaultdict,
    ("UserString", "defaultdict"): collections.defaultdict,  # as Python 3.4 misspelled it
    ("UserList", "defaultdict"): collections.defaultdict,
    **{
        key: getattr(np, key[1])
        for key in _names(
            "numpy", "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
        )
    },
    # These are only ever arguments, so a string can stand for them.
    **{key: key[1] for key in _names("numpy numpy.core.memmap", "ndarray memmap")},
    **{(f"numpy.random.{module}", name): name for name, module in _BIT_GENERATORS.items()},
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

_WINDOWS = os.name == "nt"
_GROUPS: list[tuple[str, str, Recipe]] = [
    (_BUILTINS, "bytes", Recipe(bytes)),
    (_BUILTINS, "bytearray", Recipe(bytearray)),
    ("_codecs", "encode", Recipe(lambda text, _: text.encode("latin1"))),
    ("collections", "Counter", Recipe(collections.Counter)),
    ("datetime", "date", Recipe(datetime.date)),
    ("datetime", "datetime", Recipe(datetime.datetime)),
    ("datetime", "time", Recipe(datetime.time)),
    ("datetime", "timedelta", Recipe(datetime.timedelta)),
    ("datetime", "timezone", Recipe(datetime.timezone)),
    ("decimal", "Decimal", Recipe(decimal.Decimal)),
    ("fractions", "Fraction", Recipe(fractions.Fraction)),
    ("types", "SimpleNamespace", Recipe(types.SimpleNamespace, _set_attributes)),
    ("uuid", "UUID", Recipe(tuple, lambda _, state: uuid.UUID(int=state["int"]))),
    ("pathlib pathlib._local", "PurePosixPath", Recipe(pathlib.PurePosixPath)),
    ("pathlib pathlib._local", "PureWindowsPath", Recipe(pathlib.PureWindowsPath)),
    (
        "pathlib pathlib._local",
        "PosixPath",
        Recipe(pathlib.PurePosixPath if _WINDOWS else pathlib.Path),
    ),
    (
        "pathlib pathlib._local",
        "WindowsPath",
        Recipe(pathlib.Path if _WINDOWS else pathlib.PureWindowsPath),
    ),
    ("numpy", "dtype", Recipe(lambda code, *_: str(code), _dtype)),
    ("numpy.core.numeric numpy._core.numeric", "_frombuffer", Recipe(_array_from_buffer)),
    ("numpy.random", "__RandomState_ctor", _random(np.random.RandomState)),
    ("numpy.random._pickle", "__randomstate_ctor", _random(np.random.RandomState)),
    ("numpy.random._pickle", "__generator_ctor", _random(np.random.Generator)),
    (
        "numpy.random.bit_generator",
        "__pyx_unpickle_SeedSequence",
        Recipe(lambda *_: np.random.SeedSequence(0), _set_state),
    ),
]
RECIPES: dict[Name, Recipe] = {
    **MENTIONED,
    **dict.fromkeys(ARRAYS, Recipe(lambda: np.empty(0), _fill_array)),
    **{key: recipe for modules, names, recipe in _GROUPS for key in _names(modules, names)},
    **{key: Recipe(functools.partial(_blank, key), _set_attributes) for key in _MODELS},
    **{
        key: Recipe(functools.partial(_blank, (sparse.__name__, key[1])), _set_attributes)
        for form in ("csr", "csc", "coo")
        for key in _names(
            f"scipy.sparse.{form} scipy.sparse._{form} scipy.sparse._arrays",
            f"{form}_matrix {form}_array",
        )
    },
}
