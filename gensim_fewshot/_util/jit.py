"""How this package compiles its numba kernels."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def _fingerprint() -> str:
    """What compiled code depends on, and numba does not check: other files, and bounds checks."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return f" {digest.hexdigest()} {bool(numba.config.BOUNDSCHECK)}"


_FINGERPRINT = _fingerprint()


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the result on disk.

    Kernels allocate nothing: callers pass every array in. That spares them reference counting,
    and roughly halves the time to compile.
    """
    try:
        compiled = numba.njit(cache=True, _nrt=False, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(Function, numba.njit(_nrt=False, **_OPTIONS)(function))
    if not numba.config.DISABLE_JIT:
        # numba checks this before it unpickles the rest, which may name classes that have moved.
        compiled._cache._cache_file._version += _FINGERPRINT
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it there."""
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


@helper
def scramble(value: Any) -> Any:
    """Map an integer to 64 well-mixed bits (SplitMix64's finaliser): our hash and our dice."""
    bits = np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def below(bits: Any, limit: Any) -> Any:
    """Turn the top 32 of 64 random bits into an integer in [0, limit)."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))
