"""Open and write whatever kind of model file the command line is given."""

import codecs
import contextlib
import glob
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gensim.models import fasttext
from gensim.models import word2vec as stock

from ..files import gensim_format, side_files, staging
from ..files.figures import new_figure
from ..files.replacing import check_writable
from ..files.staging import read_whole
from ..files.word2vec_format import MAX_DIMENSIONS, is_binary
from ..keyedvectors import KeyedVectors
from ..model import conversion
from ..text.reading import PathLike, open_bytes, suffix_of
from ..word2vec import Word2Vec
from .options import given

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n")  # protocols 0 and 1 start with a name
_TEXT_SUFFIXES = (".txt", ".vec")


def _start(path: PathLike) -> bytes:
    with open_bytes(path) as file:
        return file.read(2**20)


def _is_fasttext(start: bytes) -> bool:
    """Old files have no mark, and begin with their settings."""
    size, *_, loss, model = struct.unpack_from("<8i", start[:32].ljust(32))
    plausible = 0 < size <= MAX_DIMENSIONS and 1 <= loss <= 4 and 1 <= model <= 3
    return plausible or start.startswith(_FASTTEXT_MAGIC)


def open_model(path: Path) -> Word2Vec | KeyedVectors:
    """A whole model if the file holds one, so that it can be saved whole again; else vectors."""
    if path.exists() and not path.is_file():  # its start is read twice
        raise ValueError(f"{path} is a pipe or device. Save the model to a file first.")
    start = read_whole(path, lambda locate: _start(locate(str(path))))
    zipped = path.suffix.lower() == ".zip" and zipfile.is_zipfile(path)
    if zipped and (_PICKLE.match(start) or _is_fasttext(start)):
        raise ValueError(f"{path} is a zip archive that holds a whole model. Unzip it.")
    try:
        if _PICKLE.match(start):
            return _open_saved(path, given("trusted"))
        if _is_fasttext(start):
            return conversion.adopt(KeyedVectors, fasttext.load_facebook_vectors(str(path)), path)
    except (ValueError, OSError):
        raise
    except Exception as error:  # a foreign pickle or fastText file can fail in any way
        raise ValueError(f"Cannot read {path} as a model: {error}") from None
    first, _, rest = start.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")
    fields = first.split()
    how = {"encoding": given("model_encoding"), "unicode_errors": given("unicode_errors")}
    how = {name: value for name, value in how.items() if value}
    if len(fields) != 2 or not all(field.isdigit() for field in fields):
        how["no_header"] = True
    else:
        how["binary"] = is_binary(rest, int(fields[1]))
    return KeyedVectors.load_word2vec_format(path, limit=given("limit"), **how)


def _open_saved(path: Path, trusted: bool) -> Word2Vec | KeyedVectors:
    def adopt(model: Any) -> None:
        if type(model) is stock.Word2Vec:
            gensim_format.convert(model, Word2Vec)

    loaded = gensim_format.load(path, None, adopt, trusted)
    if not isinstance(loaded, Word2Vec):
        return conversion.adopt(KeyedVectors, loaded, path)
    loaded.wv = conversion.adopt(KeyedVectors, loaded.wv, path)
    return loaded


def is_vector_format(path: Path) -> bool:
    """Whether a name asks for the word2vec format, which keeps vectors and nothing else.

    A saved model keeps its format when it is replaced, whatever its name.
    """
    with contextlib.suppress(OSError, ValueError):  # an unreadable file is no model
        if path.is_file() and _PICKLE.match(_start(path)):
            return False
    return suffix_of(path) in (*_TEXT_SUFFIXES, ".bin")


def check_output(output: Path, side_suffix: str | None = None) -> None:
    """Before the long work, not after it. `side_suffix` is a pattern; by default, a model's."""
    if not staging.is_local(output):
        return
    output = output.expanduser()
    staging.finish(output)
    check_writable(output)
    if side_suffix is None:
        side_suffix = "" if is_vector_format(output) else side_files.suffix_pattern(output.name)
    beside = output.parent.glob(glob.escape(output.name) + ".*")
    pattern = re.escape(output.name) + side_suffix
    for file in [output, *sorted(file for file in beside if re.fullmatch(pattern, file.name))]:
        check_writable(file)
        if file.exists() and not given("overwrite"):
            raise ValueError(f"{file} already exists. Choose another name, or pass --overwrite.")


def check_extras(plot: Path | None, table: Path | None) -> None:
    """As `check_output`, for the files that a report is written to."""
    if plot and table and plot.resolve() == table.resolve():
        raise ValueError(f"The plot and the table cannot both be written to {plot}.")
    for path in filter(None, [plot, table]):
        check_output(path, side_suffix="")
    if plot:
        new_figure(plot)


@contextlib.contextmanager
def editing(path: Path) -> Iterator[KeyedVectors]:
    """Yield a model's vectors, and then write the model to the command's output."""
    check_output(given("output"))
    model = open_model(path)
    conversion.check_not_source(model.wv, given("output"))
    yield model.wv
    write_model(model, given("output"))


def write_model(model: Word2Vec | KeyedVectors, path: Path) -> None:
    check_output(path)  # again, as a file may have appeared since
    if is_vector_format(path):
        model.wv.save_word2vec_format(path, binary=suffix_of(path) not in _TEXT_SUFFIXES)
    else:
        model.save(path)
