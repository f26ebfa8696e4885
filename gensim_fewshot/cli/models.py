"""Open and write whatever kind of model file the command line is given."""

import codecs
import contextlib
import os
import re
import struct
from pathlib import Path
from typing import Any

from gensim.models import fasttext
from gensim.models import word2vec as stock
from smart_open.compression import get_supported_extensions

from ..files import gensim_format
from ..files.staging import read_whole
from ..files.word2vec_format import MAX_DIMENSIONS, is_binary
from ..keyedvectors import KeyedVectors
from ..text.reading import PathLike, open_bytes
from ..word2vec import Word2Vec

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n")  # protocols 0 and 1 start with a name
_TEXT_SUFFIXES = (".txt", ".vec")


def _suffix(path: Path) -> str:
    name = path.with_suffix("") if path.suffix in get_supported_extensions() else path
    return name.suffix.lower()


def _start(path: PathLike) -> bytes:
    with open_bytes(path) as file:
        return file.read(2**20)


def _is_fasttext(start: bytes) -> bool:
    """Old files have no mark, and begin with their settings."""
    size, *_, loss, model = struct.unpack_from("<8i", start[:32].ljust(32))
    return start.startswith(_FASTTEXT_MAGIC) or (
        0 < size <= MAX_DIMENSIONS and 1 <= loss <= 4 and 1 <= model <= 3
    )


def open_model(path: Path, trusted: bool = False) -> Word2Vec | KeyedVectors:
    """A whole model if the file holds one, so that it can be saved whole again; else vectors."""
    if path.exists() and not path.is_file():  # its start is read twice
        raise ValueError(f"{path} is a pipe or device. Save the model to a file first.")
    start = read_whole(path, lambda locate: _start(locate(str(path))))
    if _PICKLE.match(start):
        return _open_saved(path, trusted)
    if _is_fasttext(start):
        return KeyedVectors._adopt(fasttext.load_facebook_vectors(os.fspath(path)), path)
    first, _, rest = start.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")
    fields = first.split()
    if len(fields) != 2 or not all(field.isdigit() for field in fields):
        return KeyedVectors.load_word2vec_format(path, no_header=True)
    return KeyedVectors.load_word2vec_format(path, binary=is_binary(rest, int(fields[1])))


def _open_saved(path: Path, trusted: bool) -> Word2Vec | KeyedVectors:
    def adopt(model: Any) -> None:
        if type(model) is stock.Word2Vec:
            model.__class__ = Word2Vec

    loaded = gensim_format.load(path, None, adopt, trusted)
    return (
        loaded._adopted(path) if isinstance(loaded, Word2Vec) else KeyedVectors._adopt(loaded, path)
    )


def is_vector_format(path: Path) -> bool:
    """Whether a name asks for the word2vec format, which keeps vectors and nothing else.

    A saved model keeps its format when it is replaced, whatever its name.
    """
    with contextlib.suppress(OSError, ValueError):  # an unreadable file is no model
        if path.is_file() and _PICKLE.match(_start(path)):
            return False
    return _suffix(path) in (*_TEXT_SUFFIXES, ".bin")


def write_model(model: Word2Vec | KeyedVectors, path: Path) -> None:
    if is_vector_format(path):
        model.wv.save_word2vec_format(path, binary=_suffix(path) not in _TEXT_SUFFIXES)
    else:
        model.save(path)
