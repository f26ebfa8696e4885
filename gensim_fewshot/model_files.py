"""Open and write whatever kind of model file the command line is given."""

import codecs
import os
from pathlib import Path
from typing import Any

from gensim.models import fasttext
from gensim.models import word2vec as stock
from smart_open.compression import get_supported_extensions

from . import storage
from .corpus.files import open_bytes
from .keyedvectors import KeyedVectors
from .staging import finish
from .word2vec import Word2Vec

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_PICKLE = b"\x80"
_TEXT_SUFFIXES = (".txt", ".vec")


def _suffix(path: Path) -> str:
    name = path.with_suffix("") if path.suffix in get_supported_extensions() else path
    return name.suffix.lower()


def _start(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(2**20)


def open_model(path: Path) -> Word2Vec | KeyedVectors:
    """A whole model if the file holds one, so that it can be saved whole again; else vectors."""
    finish(path)
    start = _start(path)
    if start.startswith(_PICKLE):
        return _open_saved(path)
    first, _, rest = start.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")
    fields = first.split()
    if len(fields) != 2 or not all(field.isdigit() for field in fields):
        if start.startswith(_FASTTEXT_MAGIC) or start[2:4] == b"\0\0":  # old files have no mark
            return KeyedVectors.from_gensim(fasttext.load_facebook_vectors(os.fspath(path)))
        return KeyedVectors.load_word2vec_format(path, no_header=True)
    # What follows the first word is either printed numbers or raw floats.
    numbers = b"".join(rest.split(None, 1)[1:])[: 4 * int(fields[1])].partition(b"\n")[0]
    binary = len(numbers.split()) < min(int(fields[1]), 2) or bool(
        numbers.translate(None, b"0123456789+-.eE \t\r")
    )
    return KeyedVectors.load_word2vec_format(path, binary=binary)


def _open_saved(path: Path) -> Word2Vec | KeyedVectors:
    def adopt(model: Any) -> None:
        if type(model) is stock.Word2Vec:
            model.__class__ = Word2Vec

    loaded = storage.load(path, None, adopt)
    return (
        loaded._adopted(path) if isinstance(loaded, Word2Vec) else KeyedVectors._adopt(loaded, path)
    )


def is_vector_format(path: Path) -> bool:
    """Whether a name asks for the word2vec format, which keeps vectors and nothing else.

    A saved model keeps its format when it is replaced, whatever its name.
    """
    if path.is_file() and path.stat().st_size and _start(path).startswith(_PICKLE):
        return False
    return _suffix(path) in (*_TEXT_SUFFIXES, ".bin")


def write_model(model: Word2Vec | KeyedVectors, path: Path) -> None:
    if is_vector_format(path):
        model.wv.save_word2vec_format(path, binary=_suffix(path) not in _TEXT_SUFFIXES)
    else:
        model.save(path)
