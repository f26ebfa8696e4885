"""Read text files: the one place where bytes become text."""

import codecs
import contextlib
import lzma
import os
import zlib
from collections.abc import Iterator
from typing import IO, Any

import smart_open

PathLike = str | os.PathLike[str]

_BLOCK = 2**18
MAX_TOKEN_BYTES = 2**20


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_pipe(source: Any) -> bool:
    """Whether a path names something that can be read only once, such as /dev/stdin."""
    exists = is_path(source) and os.path.exists(source)
    return exists and not (os.path.isfile(source) or os.path.isdir(source))


@contextlib.contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file, compressed or not. The decompressors' errors do not say which file it was."""
    with smart_open.open(os.fspath(path), "rb") as file:
        try:
            yield file
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{os.fspath(path)} is truncated or damaged: {error}") from error


def decode(
    data: bytes, path: PathLike, line: int, encoding: str = "utf-8", errors: str = "strict"
) -> str:
    """Decode bytes that start on a given line of a file, which an error then names."""
    try:
        return data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line += data.count(b"\n", 0, error.start)
        error.reason += f", in {os.fspath(path)}, line {line}. Save the file as {encoding.upper()}"
        raise


def read_blocks(path: PathLike, encoding: str = "utf-8") -> Iterator[bytes]:
    """Yield a file's bytes, checked and without a byte order mark, in blocks of whole tokens."""
    line = 1
    with open_bytes(path) as file:
        pending = file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        while pending := pending + (more := file.read(_BLOCK)):
            cut = max(map(pending.rfind, b"\n\r\t ")) + 1 if more else len(pending)
            block, pending = pending[:cut], pending[cut:]
            decode(block, path, line, encoding)
            line += block.count(b"\n")
            if len(pending) > MAX_TOKEN_BYTES:
                raise ValueError(
                    f"{os.fspath(path)}, line {line}: over {MAX_TOKEN_BYTES:,} bytes without a "
                    "space. Words must be separated by spaces or tabs."
                )
            yield block


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is not blank."""
    number = 0
    open_line: list[bytes] = []
    for block in read_blocks(path, encoding):
        cut = block.rfind(b"\n") + 1
        if cut:
            lines = b"".join([*open_line, block[:cut]]).splitlines()
            yield from _numbered(lines, number, encoding)
            number, open_line = number + len(lines), []
        open_line.append(block[cut:])
    yield from _numbered(b"".join(open_line).splitlines(), number, encoding)


def _numbered(lines: list[bytes], before: int, encoding: str) -> Iterator[tuple[int, str]]:
    return ((n, line.decode(encoding)) for n, line in enumerate(lines, before + 1) if line.strip())
