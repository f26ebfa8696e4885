"""Catch a model's arrays up with whatever was done to `wv`, which has no link back to it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gensim.models import word2vec as stock

from .._util.jit import Array
from ..training import huffman
from ..training.sampling import ALWAYS, keep_thresholds
from .gate import reads, writes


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
    moved, wv._old_rows = wv._old_rows, None
    if model.negative:
        model.syn1neg = _matching(model, "syn1neg", moved)
        if moved is not None or model.cum_table is None or len(model.cum_table) != len(wv):
            model.make_cum_table()
    if model.hs:
        _align_tree(model, moved is not None)


@reads
def while_aligned(model: stock.Word2Vec, read: Callable[[], Any]) -> Any:
    """Call `read` on an aligned model. One that is already so need not wait for training."""
    wv, names = model.wv, ["syn1neg", "cum_table"] * bool(model.negative) + ["syn1"] * model.hs
    arrays = [wv.expandos.get("sample_int"), *(getattr(model, name, None) for name in names)]
    sized = all(each is not None and len(each) == len(wv) for each in arrays)
    if sized and wv._old_rows is None:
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
    columns = model.wv.expandos
    placed = np.count_nonzero(huffman.has_path(columns.get("code", np.zeros(0))))
    old = getattr(model, "syn1", None)
    if placed > 1 and (moved or old is None):  # the vectors may have lost words in another model
        nodes = huffman.prune(columns["code"], columns["point"])
        model.syn1 = old = None if old is None else old[nodes]
    shrunk = old is not None and len(old) > len(model.wv)
    if shrunk or placed <= max(len(model.wv) // 2, 1):  # too little of the old tree is left
        columns["code"], columns["point"] = np.zeros((2, len(model.wv)), object)
        if len(model.wv) > 1:
            model.create_binary_tree()
        else:
            columns["code"][0], columns["point"][0] = np.zeros(0, np.uint8), np.zeros(0, np.uint32)
        model.syn1 = None
    elif placed < len(model.wv):
        huffman.graft(columns["code"], columns["point"], columns["count"])
    model.syn1 = _matching(model, "syn1", None)


def _matching(model: stock.Word2Vec, name: str, moved: Array | None) -> Array:
    """An output matrix with a row for each word: the word's old one, or zeros."""
    shape = (len(model.wv), model.layer1_size)
    old = getattr(model, name, None)
    if old is None:
        return np.zeros(shape, np.float32)
    if old.shape[1:] != shape[1:]:
        raise ValueError(f"{name} has shape {old.shape}, but the model needs {shape}.")
    if moved is None and old.shape == shape:
        return np.asanyarray(old)
    moved = np.arange(shape[0]) if moved is None else moved
    had_row = np.flatnonzero((moved >= 0) & (moved < len(old)))
    result = np.zeros(shape, np.float32)
    result[had_row] = old[moved[had_row]]
    return result
