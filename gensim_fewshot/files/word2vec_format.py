"""The word2vec text and binary formats, which GloVe's and fastText's `.vec` files follow too."""

import codecs
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from .._util.jit import Array
from ..errors import EncodingError, VectorFormatError
from ..text.reading import PathLike, name_of, open_bytes
from .staging import finish

MAX_WORDS = 1_000_000_000
MAX_DIMENSIONS = 100_000
_MAX_KEY_BYTES = 2**16
_BLOCK = 2**22
_TAG = b"*dt_"  # Doc2Vec's prefix for the vectors of documents
_MINUS = "\N{MINUS SIGN}".encode()
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1b-\x1f]")
# Printed numbers in any style, right or wrong: 1,5 and nan count too.
_NUMBER = re.compile(rb"[-+.,;'\"\[\]()]*(\d[-+.,;'\"\])\de_]*|(nan|inf|infinity)\W?)", re.I)


@dataclass
class VectorFile:
    """A file, and how to read it."""

    source: PathLike | IO[bytes]
    encoding: str = "utf8"
    errors: str = "strict"

    @property
    def path(self) -> str:
        return name_of(self.source)

    def read(
        self,
        binary: bool,
        no_header: bool,
        limit: int | None,
        dtype: Any,
        only: Container[str] | None = None,
    ) -> tuple[list[str], Array]:
        """Return the keys and vectors in file order, if need be `only` some."""
        if binary and no_header:
            raise NotImplementedError("no_header only available for text-format files")
        finish(self.source)
        with open_bytes(self.source) as file:
            lines = _lines(file)
            number, first = next(lines, (1, b""))
            if not first:
                raise ValueError(f"{self.path} is empty.")
            self._check_text_form(first)
            if no_header:
                count, size = None, _size_of(first)
                lines = chain([(number, first)], lines)
            else:
                count, size = self._header(first)
            if not (0 < size <= MAX_DIMENSIONS and 0 <= (count or 0) <= MAX_WORDS):
                raise ValueError(
                    f"{self.path}, line {number}: {count or 'some'} vectors of {size} dimensions. "
                    f"The limits are {MAX_WORDS:,} vectors, and 1 to {MAX_DIMENSIONS:,} dimensions."
                )
            rows = self._binary_rows(file, size) if binary else self._text_rows(lines, size, dtype)
            keys, data = [], bytearray()  # grows in place, and never on a header's word alone
            seen, distinct, most = 0, set(), MAX_WORDS if count is None else count
            for key, vector in islice(rows, min(limit, most) if limit else None):
                seen += 1
                distinct.add(key)
                if only is None or key in only:
                    keys.append(key)
                    data += vector
                if len(distinct) > most:
                    break
        # Doc2Vec writes each document whose tag is a number twice, and counts it once.
        if seen > most != len(distinct):
            problem = f"{self.path} holds more than the {count:,} vectors in its header"
            raise VectorFormatError(problem, f"Correct that, or pass limit={count}.")
        if count is not None and seen < min(limit or count, count):
            raise EOFError(f"{self.path} ends after {seen:,} of its {count:,} vectors.")
        vectors = np.frombuffer(data, np.float32 if binary else dtype).reshape(len(keys), size)
        return keys, vectors.astype(dtype, copy=False)

    def read_counts(self) -> dict[str, int]:
        """Read a vocabulary file of `word count` lines."""
        counts = {}
        with open_bytes(self.source) as file:
            for number, line in _lines(file):
                word, *count = line.rsplit(None, 1)
                key = self._decode(word, number)
                if not count or not count[0].isdigit():
                    raise ValueError(f"{self.path}, line {number}: expected a word and its count.")
                counts[key] = int(count[0])
        return counts

    def _decode(self, key: bytes, line: int) -> str:
        try:
            return key.decode(self.encoding, self.errors)
        except LookupError as error:
            raise ValueError(f"Cannot read {self.path}: {error}.") from None
        except UnicodeDecodeError as error:
            # word2vec cuts a long key after so many bytes, which may be within a character.
            fix = (
                'If a key was cut short, pass unicode_errors="replace". If the file is in another '
            )
            fix += 'encoding, name that, as in encoding="latin-1"'
            raise EncodingError.at(error, self.path, line, fix) from None

    def _check_text_form(self, first: bytes) -> None:
        """Refuse text whose lines and numbers would be split in the wrong places."""
        if first.startswith((b"PK\3\4", b"\x1f\x8b")):
            raise ValueError(f"{self.path} holds a zip archive or gzip data. Unpack it first.")
        wide = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if wide or re.search(rb"\0[ \t]\0{1,3}[-\d]|[ \t]\0{1,3}[-\d]\0", first[:1000]):
            raise ValueError(f"{self.path} is UTF-16 or UTF-32 text. Save the file as UTF-8.")
        if re.search(rb"\s[-+.\de]+ ?\r", first) and not _CONTROL.search(first):
            raise ValueError(
                f"{self.path} ends its lines with a carriage return alone. Save it with LF or CRLF."
            )

    def _header(self, line: bytes) -> tuple[int, int]:
        fields = self._decode(line, 1).split()
        if len(fields) != 2 or not all(field.isdecimal() for field in fields):
            raise VectorFormatError(
                f"{self.path} does not start with the number of vectors and their size",
                "For a GloVe file, pass no_header=True; for a file that gensim saved, use load.",
            )
        return int(fields[0]), int(fields[1])

    def _text_rows(
        self, lines: Iterator[tuple[int, bytes]], size: int, dtype: Any
    ) -> Iterator[tuple[str, bytes]]:
        for number, line in lines:
            word, *values = line.split(b" ")
            if (
                len(values) != size or not all(values) or b"\t" in line[len(word) :]
            ):  # or a key has spaces
                word, *values = line.rsplit(None, size)
            try:
                # A number too many would pass for part of the key, unless that is marked off.
                marked = line[len(word) :].count(b"\t") == line.count(b"\t") == 1
                if marked and not line[len(word) :].lstrip(b" ").startswith(b"\t"):
                    raise ValueError(f"found {_size_of(line)}")
                unsure = b" " in word and not (marked or word.startswith(_TAG))
                if len(values) != size or (unsure and _is_number(word.split()[-1])):
                    raise ValueError(f"found {len(line.split()) - 1}")
                vector = np.array(values, np.float64).astype(dtype).tobytes()
            except ValueError as error:
                problem = f"{self.path}, line {number}: expected a word and {size} numbers"
                if re.search(rb"\d,\d", line[len(line.split()[0]) :]) and is_printed(line):
                    problem += " with decimal points, not commas, and spaces between them"
                fix = "" if is_printed(line) else "For a binary file, pass binary=True."
                raise VectorFormatError(f"{problem} ({error!s:.60})", fix) from None
            yield self._decode(word, number), vector

    def _binary_rows(self, file: IO[bytes], size: int) -> Iterator[tuple[str, bytes]]:
        data, at, number = b"", 0, 1
        while more := file.read(_BLOCK):
            if not data and is_printed(more):
                raise VectorFormatError(f"{self.path} is a text file", "Pass binary=False.")
            data, at = data[at:] + more, 0
            while 0 <= (gap := data.find(b" ", at)) < len(data) - 4 * size:
                number += 1
                word, at = data[at:gap].lstrip(b"\n"), gap + 1 + 4 * size
                yield self._decode(word, number), data[gap + 1 : at]
            if gap < 0 and len(data) - at > _MAX_KEY_BYTES:
                raise ValueError(f"{self.path} is damaged after its vector {number - 1:,}.")


def _size_of(line: bytes) -> int:
    """In Wikipedia2Vec's files a tab ends the key, which may have spaces."""
    after = line.partition(b"\t")[2].split() if line.count(b"\t") == 1 else []
    return len(after) if after and _is_number(after[0]) else len(line.split()) - 1


def is_printed(rows: bytes) -> bool:
    """Whether the rows at the start of a file are text: most lines end in a printed number.

    Keys say nothing, since they may hold any bytes in either format.
    """
    lines = [line.split(None, 1) for line in rows[: 2**20].split(b"\n", 200)[:200] if line.strip()]
    values = [line[1] for line in lines if len(line) == 2 and not _CONTROL.search(line[1])]
    lasts = [each.rsplit(None, 1)[-1].replace(_MINUS, b"-") for each in values]
    printed = sum(bool(_NUMBER.fullmatch(each)) for each in lasts)
    return 2 * printed >= len(lines) > 0


def is_binary(rows: bytes, size: int) -> bool:
    """Whether the rows after a header are raw floats. Faulty text is neither this nor printed."""
    if is_printed(rows):
        return False
    # A float may happen to be printable: 0.9 is "fff?". Its last byte then gives it away.
    first = rows.partition(b" ")[2][: 4 * size]
    if len(first) == 4 * size and not first[3::4].strip(b";<=>?@AB"):
        return True
    values = b" ".join(line.partition(b" ")[2] for line in rows.split(b"\n"))
    return bool(_CONTROL.search(first + values)) or "\ufffd" in values.decode(errors="replace")


def _lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    longest = _MAX_KEY_BYTES + 32 * MAX_DIMENSIONS
    for number, line in enumerate(iter(lambda: file.readline(longest), b""), 1):
        if line := (line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).rstrip():
            yield number, line


def _is_number(text: bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def check_keys(keys: Sequence[str]) -> None:
    """Refuse keys that the formats cannot hold, before anything is written."""
    for key in keys:
        if " " in key or "\n" in key:
            raise ValueError(
                f"The word2vec format cannot hold the key {key!r}, as it has a space or a line "
                "break. Save in gensim's own format, as a .kv file, or join phrases with "
                "underscores."
            )


def write_rows(file: IO[bytes], keys: Sequence[str], vectors: Array, binary: bool) -> None:
    if binary:
        rows = [row.tobytes() for row in vectors.astype(np.float32)]
    else:
        rows = [(" ".join(map(str, row)) + "\n").encode() for row in vectors]
    file.write(b"".join(f"{key} ".encode() + row for key, row in zip(keys, rows, strict=True)))
