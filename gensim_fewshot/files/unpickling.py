"""Read a pickle without letting it run code.

A list of allowed names is not enough, since a pickle can call a class or set attributes on it. So
the file is given stand-ins that only record what it asks for, and the objects are made afterwards.
"""

import collections
import functools
import gc
import pickle
from typing import IO, Any, ClassVar

import numpy as np

from ..errors import UntrustedError
from . import pickle_names as names
from .pickle_names import Name

_UNSET = object()
_FLAT = {str, int, float, bool, bytes, type(None), *np.sctypeDict.values()}
_FACTORIES = [None, *names.VALUES.values()]
_NUMPY_SCALAR: Any = np.float32(0).__reduce__()[0]


def unpickle(file: IO[bytes], trusted: bool) -> Any:
    # Latin-1 is how the arrays of a Python 2 pickle come through unchanged.
    if trusted:
        return pickle.load(file, encoding="latin1")
    collecting = gc.isenabled()
    gc.disable()  # it would search the records again and again, which triples the time
    try:
        return _build(_Unpickler(file, encoding="latin1").load(), {})
    finally:
        if collecting:
            gc.enable()


class _Record:
    """What a file says about one object. A subclass stands for each allowed name."""

    name: ClassVar[Name]
    args: tuple[Any, ...]
    state: Any = None
    built: Any = _UNSET

    def __new__(cls, *args: Any) -> "_Record":
        record = object.__new__(cls)
        record.args = args
        return record

    def __setstate__(self, state: Any) -> None:
        # pickle prefers this to setting attributes, and on the class itself the call fails.
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _stand_in((module, name))


@functools.cache
def _stand_in(name: Name) -> Any:
    if name in names.VALUES:
        return names.VALUES[name]
    if name in names.RETIRED:
        raise AttributeError(f"gensim 4 has no {'.'.join(name)}")
    members: dict[str, Any] = {"name": name}
    if name in names.SCALARS:  # made at once, as there may be one for every key
        members["__new__"] = _scalar
    elif name in names.ARRAYS:  # likewise: hierarchical softmax has two for every key
        members |= {"__new__": _array, "__setstate__": _fill_array}
    elif name in names.RECONSTRUCTORS:  # how protocols 0 and 1 ask for a blank object
        members["__new__"] = lambda _, stand_in, base, state: stand_in()
    elif name not in names.RECIPES:
        if " " in name[0]:  # to pickle, any line that starts with "c" is a name
            raise pickle.UnpicklingError("it looks like text")
        raise UntrustedError(f"uses {'.'.join(name)}")
    return type(name[1], (_Record,), members)


def _scalar(_: type, record: _Record, data: Any) -> Any:
    dtype = _build(record, {}) if record.built is _UNSET else record.built
    if dtype.hasobject:  # numpy would hand the file a real object
        raise ValueError("a numpy scalar holds an object")
    return _NUMPY_SCALAR(dtype, data if type(data) is bytes else _build(data, {}))


def _array(stand_in: type[_Record], *ignored: Any) -> _Record:
    record = object.__new__(stand_in)
    record.args = ()
    return record


def _fill_array(record: _Record, state: Any) -> None:
    version, shape, kind, fortran, data = state
    if type(data) is bytes and kind.built is not _UNSET and not kind.built.hasobject:
        record.built = array = np.empty(0)
        array.__setstate__((version, shape, kind.built, fortran, data))
    else:  # its items may be unfinished
        record.state = state
        _build(kind, {})


def _build(value: Any, seen: dict[int, Any]) -> Any:
    """Replace the records in a value with objects. What the file shared stays shared."""
    kind = type(value)
    if kind in _FLAT:
        return value
    if isinstance(value, _Record):
        if value.built is _UNSET:
            create, fill = names.RECIPES[value.name]
            value.built = create(*[_build(arg, seen) for arg in value.args])
            if value.state is not None:
                if fill is None:
                    raise UntrustedError(f"sets attributes on a {'.'.join(value.name)}")
                value.built = fill(value.built, _build(value.state, seen))
        return value.built
    if kind is type and issubclass(value, _Record):
        if value.name not in names.MENTIONED:
            raise UntrustedError(f"keeps {'.'.join(value.name)} to be called later")
        return names.MENTIONED[value.name].create
    if isinstance(value, tuple | list | dict | set | frozenset):
        return seen[id(value)] if id(value) in seen else _build_items(value, seen)
    return value


def _build_items(items: Any, seen: dict[int, Any]) -> Any:
    """A container that holds records is copied, so the file never reaches a real object."""
    kind = type(items)
    if kind is collections.OrderedDict:
        vars(items).clear()  # these could hide its methods
    if kind is collections.defaultdict and items.default_factory not in _FACTORIES:
        raise UntrustedError("has a defaultdict that calls more than a built-in type")
    values = items.values() if isinstance(items, dict) else ()
    if _FLAT.issuperset(map(type, items)) and _FLAT.issuperset(map(type, values)):
        return items
    # A list or dict is noted before it is filled, since it may hold itself.
    if isinstance(items, dict):
        result = seen[id(items)] = items.copy()
        result.clear()
        result.update((_build(key, seen), _build(item, seen)) for key, item in items.items())
    elif kind is list:
        seen[id(items)] = []
        seen[id(items)] += [_build(item, seen) for item in items]
    else:
        seen[id(items)] = kind([_build(item, seen) for item in items])
    return seen[id(items)]
