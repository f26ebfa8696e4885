"""Replace files so that a failure at any moment leaves all the old ones or all the new ones.

A model is a pickle plus side files with fixed names, and no system renames several files at once.
So all are written to a staging folder, which one rename turns into `NAME.commit`. From then on the
save has happened: its files are moved out one by one, and whoever finds the folder finishes that.
"""

import contextlib
import glob
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import smart_open

from .corpus.files import is_path

_REPLACES = ".replaces"  # in a commit folder: the fingerprint of the main file that it supersedes


def is_local(target: Any) -> bool:
    """Whether a target is an ordinary file, and not a handle, a URL, a pipe or a device."""
    if not is_path(target) or "://" in os.fspath(target):
        return False
    return os.path.isfile(target) or not os.path.exists(target)


@contextlib.contextmanager
def staged(target: Any) -> Iterator[Any]:
    """Yield a name to write to. What is written there, and beside it, then replaces the target."""
    if not is_local(target):
        yield os.fspath(target) if is_path(target) else target
        return
    path = Path(target).expanduser()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    finish(path)
    if (_commit_folder(path) / _REPLACES).exists():
        _discard(_commit_folder(path))
    for abandoned in path.parent.glob(glob.escape(path.name) + ".staging-????????"):
        _discard(abandoned)
    stage = Path(tempfile.mkdtemp(prefix=path.name + ".staging-", dir=path.parent))
    try:
        yield str(stage / path.name)
        files = list(stage.iterdir())
        if path.exists():  # there is something to lose, so hold against a power cut too
            for file in files:
                with file.open("rb+") as handle:
                    os.fsync(handle.fileno())
        if len(files) == 1:
            _publish(files[0], path.parent)
        else:
            (stage / _REPLACES).write_text(_fingerprint(path))
            stage.rename(_commit_folder(path))
            _move_out(path)
            _discard(_commit_folder(path))
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextlib.contextmanager
def open_output(target: Any, append: bool = False) -> Iterator[IO[bytes]]:
    """Open one file for writing. Unless appending, it appears whole or not at all."""
    destination = contextlib.nullcontext(target) if append else staged(target)
    with destination as name, smart_open.open(name, "ab" if append else "wb") as file:
        yield file


def finish(path: Path) -> bool:
    """Complete a save that has been committed, and say whether there was one.

    A commit folder is stale once the main file differs from the one that it was to replace: either
    its own has moved out, or stock gensim has saved over it since.
    """
    try:
        replaces = (_commit_folder(path) / _REPLACES).read_text()
    except (FileNotFoundError, NotADirectoryError):
        return False
    if replaces != _fingerprint(path):
        return False
    _move_out(path)
    return True


def _commit_folder(path: Path) -> Path:
    return path.with_name(path.name + ".commit")


def _fingerprint(path: Path) -> str:
    checksum = 0
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return str(checksum)


def _publish(file: Path, folder: Path) -> None:
    destination = (folder / file.name).resolve()  # through a link, as a plain write would go
    if destination.exists():
        if not destination.stat().st_size:  # a temporary file, perhaps with a handle open on it
            shutil.copyfile(file, destination)
            file.unlink()
            return
        shutil.copymode(destination, file)
    file.replace(destination)


def _move_out(path: Path) -> None:
    """The main file goes last. A reader in another process may be moving the same files."""
    for file in sorted(_commit_folder(path).glob("*"), key=lambda file: file.name == path.name):
        if file.name != _REPLACES:
            try:
                _publish(file, path.parent)
            except FileNotFoundError:
                if file.exists() and not (path.parent / file.name).exists():
                    raise  # the destination is a broken link


def _discard(folder: Path) -> None:
    """Rename first, so that a half-deleted folder is never taken for a whole one."""
    name = folder.name.rpartition(".")[0] + ".staging-" + os.urandom(4).hex()
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(folder.with_name(name)), ignore_errors=True)
