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

_ORDERS = dict(zip(("syn1neg", "syn1"), order.ATTRIBUTES, strict=True))  # that each matrix is in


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
    if model.negative or getattr(model, "syn1neg", None) is not None:
        model.syn1neg = _matching(model, "syn1neg")
    if model.negative and (moved or model.cum_table is None or len(model.cum_table) != len(wv)):
        model.make_cum_table()
    if model.hs:
        _align_tree(model, moved)
    vars(model).update(_word_order=wv._word_order, _node_order=wv._node_order)
    vars(model).pop("_ahead", None)


def _has_moved(model: stock.Word2Vec) -> bool:
    wv = model.wv
    return model._word_order is not wv._word_order or model._node_order is not wv._node_order


def assign(model: stock.Word2Vec, name: str, value: Any) -> None:
    """Set an attribute. An output matrix that fits the vectors is taken to be in their order."""
    wv: Any = vars(model).get("wv")
    if name == "wv" and value is not wv:
        _hand_over(model, wv, value)
    elif name in _ORDERS and isinstance(value, np.ndarray) and value.ndim:
        if len(value) == len(_keys(wv)):
            setattr(model, _ORDERS[name], getattr(wv, _ORDERS[name], None))
        elif value.shape != getattr(vars(model).get(name), "shape", None):
            vars(model)["_ahead"] = (*vars(model).get("_ahead", ()), name)  # of its vectors
    object.__setattr__(model, name, value)


def _keys(wv: Any) -> list[Any]:
    return getattr(wv, "index_to_key", [])


def _hand_over(model: stock.Word2Vec, old: Any, new: Any) -> None:
    """Pair the output rows with the same words in other vectors."""
    ahead = vars(model).pop("_ahead", ())
    for name, attribute in _ORDERS.items():
        ours, before, now = (getattr(each, attribute, None) for each in (model, old, new))
        outputs: Any = getattr(model, name, None)
        if outputs is not None and _keys(old) and _keys(new) and name not in ahead:
            rows = _same_rows(old, new, len(outputs) if name == "syn1" else None)
            if rows is not None or ours is not before:
                rows = np.arange(len(new)) if rows is None else rows
                places = order.find(before, rows.clip(0), ours, len(outputs))
                now = order.matched(now, np.where(rows < 0, -1, places), len(outputs))
        setattr(model, attribute, now)


def _same_rows(old: Any, new: Any, nodes: int | None) -> Array | None:
    """Where `old` has each word of `new`, or each of so many tree `nodes`. None if in its place."""
    if new.index_to_key == old.index_to_key:
        return None
    rows = rows_of(new.index_to_key, old.key_to_index)
    common = np.flatnonzero(rows >= 0)
    if len(new) == len(old) and np.array_equal(rows[common], common):  # words were only renamed
        return None
    if nodes is None:
        return rows
    paths = [each.expandos.get("point", ()) for each in (new, old)]
    pairs = [(a, b) for a, b in enumerate(rows) if a < len(paths[0]) and 0 <= b < len(paths[1])]
    same_tree = all(np.array_equal(paths[0][a], paths[1][b]) for a, b in pairs)
    return np.arange(nodes if same_tree else 0)


@reads
def while_aligned(model: stock.Word2Vec, read: Callable[[], Any]) -> Any:
    """Call `read` on an aligned model. One that is already so need not wait for training."""
    wv, names = model.wv, ["syn1neg", "cum_table"] * bool(model.negative) + ["syn1"] * model.hs
    arrays = [wv.expandos.get("sample_int"), *(getattr(model, name, None) for name in names)]
    sized = all(each is not None and len(each) == len(wv) for each in arrays)
    if sized and not _has_moved(model):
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
    result = np.zeros(shape, np.float32)
    if now is earlier:
        result[: len(old)] = old[: len(result)]
    else:
        places = order.find(now, np.arange(len(result)), earlier, len(old))
        result[places >= 0] = old[places[places >= 0]]
    return result
