"""The working copies of a model's matrices, which the kernel trains."""

import numpy as np
from gensim.models import word2vec as stock

from .._util.jit import Array
from ..corpus.chunks import hash_words, rows_of
from ..corpus.encoded import EncodedCorpus
from ..files.schema import INFERRED
from ..training.epoch import weights_for
from .rules import count_cues, cue_weight, whole_rules

OUTPUT_MATRICES = ("syn1neg", "syn1", "fewshot_cue_vectors")
UNUSED = np.zeros((0, 1), np.float32)  # for an objective that is off
HOT_ROWS = 400  # per matrix; with their copies they fill about half of a core's own cache
HOT_COUNT = 1_000  # a word with fewer occurrences needs every one of its updates, and gets no copy


def check_rows(model: stock.Word2Vec, last: int) -> None:
    """The kernels check nothing, and programs edit `key_to_index` by hand."""
    if last >= (words := len(model.wv)):
        raise ValueError(f"wv.key_to_index has row {last:,}, but there are {words:,} vectors.")


class Copies:
    """Padded copies of the whole matrices. The cues of `text`, if it is given, get rows first.

    Meanwhile the output matrices are views of the copies, so that the originals take no memory.
    `wv.vectors` stays as it was, for readers, until its copy is published. A `private` model has no
    readers, and needs no second matrix.
    """

    def __init__(
        self, model: stock.Word2Vec, text: EncodedCorpus | None, threads: int, private: bool
    ) -> None:
        self._model, self._private, wv = model, private, model.wv
        check_rows(model, max(wv.key_to_index.values(), default=0))
        hashes = hash_words(wv.index_to_key if cue_weight(model) else [])
        if text is not None:
            count_cues(model, text, hashes)
        self.rules, self.threads = whole_rules(model, hashes), threads
        if model.hs and self.rules.tree.nodes.max(initial=0) >= len(model.syn1):
            raise ValueError(
                "wv has another model's Huffman tree. Set syn1 to None to start afresh."
            )
        self.common = int(np.count_nonzero(wv.expandos["count"][:HOT_ROWS] >= HOT_COUNT))
        self.weights = [weights_for(0, wv.vectors, self.common, threads)]
        self.inputs: Array | None = self.weights[0].matrix
        if private:
            wv.vectors = self.inputs
        self._in_use = model.negative, model.hs, len(self.rules.cues.noise)
        for kind, (name, in_use) in enumerate(zip(OUTPUT_MATRICES, self._in_use, strict=True), 1):
            matrix = getattr(model, name) if in_use else UNUSED
            self.weights.append(weights_for(kind, matrix, self.common, threads))
            if in_use:
                setattr(model, name, self.weights[-1].matrix)
        self._mapped: tuple[EncodedCorpus, Array] | None = None
        self._freeze()

    def ids_of(self, text: EncodedCorpus) -> Array:
        """The id that the kernel knows each of a text's words by."""
        if self._mapped is None or self._mapped[0] is not text:
            self._mapped = text, rows_of(text.words, self._model.wv.key_to_index)
        return self._mapped[1]

    def _freeze(self) -> None:
        """Refuse changes to `wv`, which the working copy would undo."""
        wv = self._model.wv
        wv._gate.training, wv.__dict__["vectors"] = self.inputs, wv.vectors.view()
        wv.vectors.setflags(write=False)

    def publish(self) -> None:
        if not self._private:
            with self._model.wv._gate.alone():
                self._store_inputs()
                self._freeze()

    def _store_inputs(self) -> None:
        wv, inputs = self._model.wv, self.weights[0]
        wv._gate.training = None
        wv.vectors = inputs.matrix  # frees the old matrix before the new one is made
        wv.vectors = inputs.squeezed() if self._private else inputs.matrix.copy()

    def release(self, trained: Array | None) -> None:
        """Give the model contiguous matrices again, which gensim's own kernels rely on.

        The `trained` rows are no longer guesses.
        """
        with self._model.wv._gate.alone():
            self._store_inputs()
            unmark(self._model, trained)
        self.inputs, outputs, self.weights = None, self.weights[1:], []
        for name, in_use in zip(OUTPUT_MATRICES, self._in_use, strict=True):
            each = outputs.pop(0)
            if in_use:
                matrix = each.squeezed() if self._private else np.ascontiguousarray(each.matrix)
                setattr(self._model, name, matrix)


def unmark(model: stock.Word2Vec, trained: Array | None) -> None:
    if trained is not None:
        model.wv.expandos[INFERRED] = model.wv.expandos[INFERRED] & ~trained
        model.wv._changes.version.evidence += 1
