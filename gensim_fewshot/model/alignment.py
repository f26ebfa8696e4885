"""Catch a model's arrays up with whatever was done to `wv`, which has no link back to it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gensim.models import word2vec as stock

from .._util.jit import Array
from ..corpus.chunks import rows_of
from ..training import huffman
from ..training.sampling import ALWAYS, keep_thresholds
from . import order
from .gate import reads, writes

_ORDERS = {"syn1neg": "_word_order", "syn1": "_node_order"}  # that each matrix is in


@writes
def align(model: stock.Word2Vec) -> None:
    wv = model.wv
    if not hasattr(wv, "vectors_lockf"):
        wv.vectors_lockf = np.ones(1, np.float32)
    if wv.vectors is None or not len(wv.vectors):
        return
    if (wv.vectors.shape, model.layer1_size) != ((len(wv), wv.vector_size), wv.vector_size):
        raise ValueError(
            f"wv.vectors has shape {wv.vectors.shape}, but the model has {len(wv)} words "
            f"of size {model.layer1_size}."
        )
    wv.allocate_vecattrs()
    counts = wv.expandos.setdefault("count", np.ones(len(wv), np.int64))
    if "sample_int" not in wv.expandos:
        wv.expandos["sample_int"] = keep_thresholds(counts, model.sample)
    if not counts.all():  # stock gensim's add_vector leaves words that would never train
        wv.expandos["sample_int"][counts == 0] = ALWAYS
        counts[counts == 0] = 1
    moved = _has_moved(model)
    if former := vars(model).pop("_former", None):
        _pair_by_key(model, *former)
    if model.negative or getattr(model, "syn1neg", None) is not None:
        model.syn1neg = _matching(model, "syn1neg")
    table = model.cum_table
    if model.negative and (moved or former or table is None or len(table) != len(wv)):
        model.make_cum_table()
    if model.hs:
        _align_tree(model, moved)
    wv._settled = {name: getattr(wv, name) for name in _ORDERS.values()}
    vars(model).update(wv._settled)
    vars(model).pop("_former", None)


def _has_moved(model: stock.Word2Vec) -> bool:
    return any(getattr(model, name) is not getattr(model.wv, name) for name in _ORDERS.values())


def note_assignment(model: stock.Word2Vec, name: str, value: Any) -> None:
    """Call this before an attribute is set. Nothing moves yet, as more assignments may follow.

    As in gensim, vectors and output rows that are put together pair up by position. Only a model's
    own rows, given vectors of another size, go by key: `_former` then holds their keys.
    """
    if name != "wv" and name not in _ORDERS:
        return
    old, state = getattr(model, name, None), vars(model)
    if value is old:
        return
    if name == "wv":
        _hand_over(model, old, value)
    elif old is not None and value is not None:
        resized = np.shape(old) != np.shape(value)
        if resized:
            state[_ORDERS[name]] = _settled(getattr(model, "wv", None))[_ORDERS[name]]
        if resized or "_former" in state:
            state["_former"] = None


def _settled(wv: Any) -> dict[str, order.Order]:
    """The orders in which a model last left these vectors."""
    return getattr(wv, "_settled", None) or dict.fromkeys(_ORDERS.values())


def _hand_over(model: stock.Word2Vec, old: Any, new: Any) -> None:
    keys, new_keys = (list(getattr(each, "index_to_key", ())) for each in (old, new))
    alike = (getattr(old, name, None) is getattr(new, name, None) for name in _ORDERS.values())
    if keys and keys == new_keys and all(alike):  # a copy
        return
    state, outputs = vars(model), getattr(model, "syn1neg", None)
    if outputs is None or len(outputs) == len(new_keys):
        state.pop("_former", None)
    elif keys:
        state.setdefault("_former", (keys, getattr(old, "_word_order", None), model._word_order))
    state.update(_settled(new))


def _pair_by_key(
    model: stock.Word2Vec, keys: list[Any], theirs: order.Order, ours: order.Order
) -> None:
    """`keys` are those of the earlier vectors, in their order. The output rows are in ours."""
    wv, outputs = model.wv, model.syn1neg
    places = order.find(theirs, len(keys), ours, len(outputs))
    found = rows_of(wv.index_to_key, dict(zip(keys, places.tolist(), strict=True)))
    vars(model).update(syn1neg=_taken(outputs, found), _word_order=wv._word_order)


@reads
def while_aligned(model: stock.Word2Vec, read: Callable[[], Any]) -> Any:
    """Call `read` on an aligned model. One that is already so need not wait for training."""
    wv, names = model.wv, ["syn1neg", "cum_table"] * bool(model.negative) + ["syn1"] * model.hs
    arrays = [wv.expandos.get("sample_int"), *(getattr(model, name, None) for name in names)]
    sized = all(each is not None and len(each) == len(wv) for each in arrays)
    if sized and not (_has_moved(model) or vars(model).get("_former")):
        return read()
    with model._gate.turn():
        align(model)
        return read()


def make_cum_table(model: stock.Word2Vec, domain: int = 2**31 - 1) -> None:
    model.wv.allocate_vecattrs()
    counts = model.wv.expandos.get("count", np.ones(len(model.wv))).astype(np.float64)
    total = np.cumsum(np.where(counts > 0, counts, 1) ** float(model.ns_exponent))
    model.cum_table = np.round(total / total[-1:] * domain).astype(np.uint32)


def create_binary_tree(model: stock.Word2Vec) -> None:
    """gensim asks for words by row number, which numbers as keys would answer instead."""
    rows = stock.KeyedVectors(1, len(model.wv))
    rows.expandos["count"] = model.wv.expandos["count"]
    stock._assign_binary_codes(rows)
    model.wv.expandos.update(rows.expandos)


def _align_tree(model: stock.Word2Vec, moved: bool) -> None:
    wv, columns = model.wv, model.wv.expandos
    placed = np.count_nonzero(huffman.has_path(columns.get("code", np.zeros(0))))
    old = getattr(model, "syn1", None)
    if placed > 1 and (moved or old is None):  # the vectors may have lost words in another model
        nodes = huffman.prune(columns["code"], columns["point"])
        wv._node_order = order.after(wv._node_order, nodes)
    shrunk = not moved and old is not None and len(old) > len(wv)
    if shrunk or placed <= max(len(wv) // 2, 1):  # too little of the old tree is left
        columns["code"], columns["point"] = np.zeros((2, len(wv)), object)
        if len(wv) > 1:
            model.create_binary_tree()
        else:
            columns["code"][0], columns["point"][0] = np.zeros(0, np.uint8), np.zeros(0, np.uint32)
        wv._node_order, model.syn1 = order.after(wv._node_order, np.arange(0)), None
    elif placed < len(wv):
        huffman.graft(columns["code"], columns["point"], columns["count"])
    model.syn1 = _matching(model, "syn1")


def _matching(model: stock.Word2Vec, name: str) -> Array:
    """An output matrix with a row for each word or node: its old one, or zeros."""
    shape = (len(model.wv), model.layer1_size)
    old = getattr(model, name, None)
    if old is None:
        return np.zeros(shape, np.float32)
    if old.shape[1:] != shape[1:]:
        raise ValueError(f"{name} has shape {old.shape}, but the model needs {shape}.")
    now, earlier = (getattr(each, _ORDERS[name]) for each in (model.wv, model))
    if now is earlier and old.shape == shape:
        return np.asanyarray(old)
    if now is earlier:
        return _taken(old, np.arange(shape[0]))
    return _taken(old, order.find(now, shape[0], earlier, len(old)))


def _taken(matrix: Array, rows: Array) -> Array:
    """Those rows, with zeros for any that the matrix lacks."""
    result = np.zeros((len(rows), *matrix.shape[1:]), np.float32)
    there = np.flatnonzero((rows >= 0) & (rows < len(matrix)))
    result[there] = matrix[rows[there]]
    return result
