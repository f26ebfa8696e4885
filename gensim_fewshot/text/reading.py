"""Find, open and decode text files."""

import codecs
import contextlib
import glob
import io
import lzma
import os
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import smart_open
from smart_open.compression import get_supported_extensions

from .._util.threads import batched
from ..errors import EncodingError

PathLike = str | os.PathLike[str]

_BLOCK = 2**18
_PIECE = 2**14  # bytes decoded at once. Larger strings leave holes in each thread's heap.
MAX_TOKEN_BYTES = 2**20


@dataclass(frozen=True)
class Span:
    """The lines of a file that start at a byte from `start` up to `end`. It serves as a path."""

    path: str
    start: int
    end: int

    def __fspath__(self) -> str:
        return self.path


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_pipe(source: Any) -> bool:
    """Whether a path names something that can be read only once, such as /dev/stdin."""
    exists = is_path(source) and os.path.exists(source)
    return exists and not (os.path.isfile(source) or os.path.isdir(source))


def name_of(source: Any) -> str:
    """What to call a file or a stream in a message."""
    return os.fspath(source) if is_path(source) else str(getattr(source, "name", "The stream"))


def suffix_of(path: PathLike) -> str:
    """The suffix that tells a file's format, before any that tells its compression."""
    name, suffix = os.path.splitext(os.fspath(path).lower())
    if suffix == ".zip" and os.path.isfile(path) and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            name = [*_members(archive), name][0].lower()
    return os.path.splitext(name)[1] if suffix in (*get_supported_extensions(), ".zip") else suffix


def _members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not (name.endswith("/") or _is_hidden(name))]


def _is_hidden(name: PathLike) -> bool:
    """Such files are left by editors and operating systems, and are not the user's."""
    parts = Path(name).parts
    litter = ("__MACOSX", "Thumbs.db", "desktop.ini")
    return any(part.startswith(".") or part in litter for part in parts)


def list_files(source: PathLike) -> list[PathLike]:
    """The files that a name stands for: itself, those in a folder, or those that match it."""
    name = os.path.expanduser(source)
    if "://" in name or (os.path.exists(name) and not os.path.isdir(name)):
        return [source]
    found: dict[str, PathLike] = {}  # by real path, as links may lead to a file twice
    for path in [name] if os.path.isdir(name) else glob.glob(name, recursive=True):
        inside = glob.glob("**", root_dir=path, recursive=True) if os.path.isdir(path) else [""]
        for file in sorted(Path(path, each) for each in inside if not _is_hidden(each)):
            if file.is_file():
                found.setdefault(os.path.realpath(file), file)
    if not found:
        if os.path.isdir(name):
            raise FileNotFoundError(f"The folder {name} holds no files.")
        advice = " To pass the text itself, put it in a list." * (" " in name)
        raise FileNotFoundError(f"No file matches {name!r:.200}.{advice}")
    return sorted(found.values(), key=Path)


def size_of(path: PathLike) -> int | None:
    """None unless it is a file on this machine."""
    if isinstance(path, Span):
        return path.end - path.start
    return os.path.getsize(path) if os.path.isfile(path) else None


def cut_files(paths: Iterable[PathLike], encoding: str, size: int) -> Iterator[PathLike]:
    """Cut files into spans of `size` bytes, where such a span can be read without the rest."""
    packed = (*get_supported_extensions(), ".zip")
    for path in paths:
        name, length = os.fspath(path), size_of(path) or 0
        if length <= size or name.lower().endswith(packed) or _codec(encoding).name != "utf-8":
            yield path
        else:
            first = path.start if isinstance(path, Span) else 0
            for start in range(first, first + length, size):
                yield Span(name, start, min(start + size, first + length))


@contextlib.contextmanager
def open_bytes(source: Any, unzip: bool = True) -> Iterator[IO[bytes]]:
    """Open a file, compressed or not. A stream is read as it is, and left open."""
    if isinstance(source, io.TextIOBase):
        raise ValueError(f'{name_of(source)} is open as text. Open it in binary mode, with "rb".')
    with contextlib.ExitStack() as stack:
        file, name = source, name_of(source)
        if not hasattr(source, "read"):
            file = stack.enter_context(smart_open.open(name, "rb"))
        try:
            if unzip and is_path(source) and name.lower().endswith(".zip"):
                file = stack.enter_context(_unzipped(file, name))
            yield file
        # The decompressors' errors do not say which file it was.
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise ValueError(f"{name} is truncated or damaged: {error}") from error


def _unzipped(file: IO[bytes], name: str) -> IO[bytes]:
    zipped = file.read(2) == b"PK"  # gensim writes an ordinary file under such a name
    file.seek(0)
    if not zipped:
        return file
    archive = zipfile.ZipFile(file)
    names = _members(archive)
    if len(names) != 1:
        raise ValueError(
            f"{name} is a zip archive of {len(names):,} files ({', '.join(names):.200}). "
            "Unzip it, and name the one that you want."
        )
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise ValueError(f"Cannot read the zip archive {name} ({error}). Unzip it.") from None


def _codec(encoding: str) -> codecs.CodecInfo:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f"There is no text encoding called {encoding!r}.") from None


def _pieces(file: IO[bytes], path: PathLike) -> Iterator[bytes]:
    """The bytes of a file or a span, and then an empty piece."""
    if not isinstance(path, Span):
        yield from iter(lambda: file.read(_PIECE), b"")
    else:
        data = b"\n"
        if path.start:
            data = b""
            file.seek(path.start - 1)
        while not data.endswith(b"\n") and file.tell() < path.end:  # the span before has this line
            data = file.readline(_PIECE) or b"\n"
        if file.tell() < path.end:
            while data and ((left := path.end - file.tell()) > 0 or not data.endswith(b"\n")):
                if data := file.read(min(left, _PIECE)) if left > 0 else file.readline(_PIECE):
                    yield data
    yield b""


def read_text(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yield a file's text in pieces, without a byte order mark."""
    decoder = _codec(encoding).incrementaldecoder()
    line, mark = 1, "" if isinstance(path, Span) and path.start else "\ufeff"
    with open_bytes(path) as file:
        for data in _pieces(file, path):
            try:
                text = decoder.decode(data, not data)
            except UnicodeDecodeError as error:
                line += error.object[: error.start].decode(encoding, "ignore").count("\n")
                raise EncodingError.at(error, path, line) from None
            if mark and text.count("\0") > 3 + len(text) // 3:  # UTF-16 can pass for UTF-8
                fault = UnicodeDecodeError(encoding, data, 0, 1, "many characters are NUL")
                raise EncodingError.at(fault, path, line)
            yield text.removeprefix(mark)
            line, mark = line + text.count("\n"), "" if text else mark


def to_blocks(texts: Iterable[str], name: str = "The text") -> Iterator[bytes]:
    """Regroup pieces of one text as UTF-8, in blocks of whole tokens."""
    line, pending = 1, b""
    for pieces in batched((text.encode(errors="replace") for text in texts), _BLOCK, len):
        pending += b"".join(pieces)
        cut = max(map(pending.rfind, b"\n\r\t ")) + 1
        block, pending = pending[:cut], pending[cut:]
        line += block.count(b"\n")
        if len(pending) > MAX_TOKEN_BYTES:
            raise ValueError(
                f"{name}, line {line}: over {MAX_TOKEN_BYTES:,} bytes without a space. "
                "Words must be separated by spaces or tabs."
            )
        yield block
    yield pending + b"\n"


def read_blocks(path: PathLike, encoding: str = "utf-8") -> Iterator[bytes]:
    try:
        yield from to_blocks(read_text(path, encoding), name_of(path))
    except ValueError:
        if isinstance(path, Span):  # meet the fault again, counting lines from the file's start
            deque(read_blocks(path.path, encoding), 0)
        raise


def all_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yield each line, with its end."""
    rest: list[bytes] = []
    for block in read_blocks(path, encoding):
        cut = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        if cut:
            yield from map(bytes.decode, b"".join([*rest, block[:cut]]).splitlines(keepends=True))
            rest = []
        rest.append(block[cut:])


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is not blank."""
    lines = enumerate(all_lines(path, encoding), 1)
    return ((number, line.rstrip("\r\n")) for number, line in lines if line.strip())
