"""Replace files so that a failure at any moment leaves all the old ones or all the new ones.

A model is a pickle plus side files with fixed names, and no system renames several files at once.
So all are written to a staging folder, which then becomes `NAME.commit`. From then on the save has
happened: its files are moved out one by one, and whoever finds the folder finishes that.
"""

import contextlib
import glob
import itertools
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import smart_open

from ..text.reading import is_path
from . import replacing
from .locks import turn
from .replacing import beside, check_writable, if_supported, may_write

Locate = Callable[[str], str]  # from the name of a file to where its newest contents are
T = TypeVar("T")

_REPLACES = ".replaces"  # in a commit folder: the fingerprint of the main file that it supersedes
_STREAM = re.compile(r"/dev/std(in|out|err)|/(dev|proc/[^/]+)/fd/\d+")  # even if sent to a file
_BLOCK = 2**20


def is_local(target: Any) -> bool:
    """Whether a target is an ordinary file, and not a handle, a URL, a pipe or a device."""
    if not is_path(target) or "://" in os.fspath(target) or _STREAM.fullmatch(os.fspath(target)):
        return False
    return os.path.isfile(target) or not os.path.exists(target)


@contextlib.contextmanager
def staged(target: Any) -> Iterator[Any]:
    """Yield a name to write to. What is written there, and beside it, then replaces the target."""
    if not is_local(target):
        yield os.fspath(target) if is_path(target) else target
        return
    path = Path(target).expanduser()
    check_writable(path)
    with turn(path):
        _complete(path)
        stage, precious = _new_stage(path), False
        try:
            yield str(stage / path.name)
            with _prepared(stage, path) as files:
                if len(files) == 1 and replacing.rename(files[0], path):
                    return
                if _commit(stage, path):
                    _move_out(_commit_folder(path), path)
                    _discard_commit(path)
                else:
                    precious = True  # the old files are about to go, so a failure must keep these
                    _move_out(stage, path)
                    precious = False
        finally:
            if not precious:
                shutil.rmtree(stage, ignore_errors=True)


@contextlib.contextmanager
def open_output(target: Any, append: bool = False) -> Iterator[IO[bytes]]:
    """Open one file for writing. Unless appending, it appears whole or not at all."""
    destination = _appending(target) if append else staged(target)
    with destination as name, smart_open.open(name, "ab" if append else "wb") as file:
        yield file


@contextlib.contextmanager
def _appending(target: Any) -> Iterator[Any]:
    if is_local(target):
        check_writable(Path(target).expanduser())
        finish(target)
    yield os.fspath(target) if is_path(target) else target


def read_whole(source: Any, read: Callable[[Locate], T]) -> T:
    """Call `read`, and again if a save ran meanwhile, so that it never sees a mix of two."""
    if not is_local(source):
        return read(str)
    path = Path(source).expanduser()

    def locate(name: str) -> str:
        waiting = _commit_folder(path) / os.path.basename(name)
        return str(waiting) if pending and waiting.exists() else name

    for attempt in itertools.count():
        # Beside a busy saver, only a turn of our own is sure to be long enough.
        with turn(path) if attempt > 1 else contextlib.nullcontext():
            _, pending = before = _version(path)
            try:
                result = read(locate)
            except Exception:
                if _version(path) == before:
                    raise
            else:
                if _version(path) == before:
                    break
    return result


def finish(target: Any) -> None:
    """Wait for a save that is moving its files, or complete one that was cut short, if we may."""
    if is_local(target):
        path = Path(target).expanduser()
        # In a read-only folder, a save has no commit folder to show that it is under way.
        if _is_pending(path) or not may_write(path.parent):
            with turn(path), contextlib.suppress(OSError):
                if may_write(path.parent):
                    _complete(path)


def _version(path: Path) -> tuple[tuple[int, ...], bool]:
    finish(path)
    identity: tuple[int, ...] = ()
    with contextlib.suppress(OSError):
        status = path.stat()
        identity = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return identity, _is_pending(path)


def _complete(path: Path) -> None:
    """Finish what an earlier saver committed, and remove whatever else it left."""
    if _is_pending(path):
        with _prepared(_commit_folder(path), path):
            _move_out(_commit_folder(path), path)
    _discard_commit(path)
    for prefix in _stage_prefixes(path):
        for abandoned in glob.glob(glob.escape(str(prefix)) + "?" * 8):
            # Renamed first: on a mount without locks its saver may be alive, and must not commit.
            with if_supported():
                os.rename(abandoned, renamed := _unique(prefix))
                abandoned = str(renamed)
            shutil.rmtree(abandoned, ignore_errors=True)


def _stage_prefixes(path: Path) -> Iterator[Path]:
    """Beside the target, or failing that among the temporary files."""
    yield beside(path, ".staging-")
    with contextlib.suppress(FileNotFoundError):  # there may be no folder for those
        checksum = zlib.crc32(os.fsencode(os.path.realpath(path)))
        yield Path(tempfile.gettempdir(), f"gensim-fewshot-{checksum:x}.staging-")


def _unique(prefix: Path) -> Path:
    return prefix.with_name(prefix.name + os.urandom(4).hex())


def _new_stage(path: Path) -> Path:
    # Not mkdtemp: on Windows, files keep its private permissions when they are moved out.
    readers = path.stat().st_mode & 0o044 if path.exists() else 0o044
    modes = 0o700 | readers | readers >> 1 | readers >> 2, 0o700
    for prefix, mode in zip(_stage_prefixes(path), modes, strict=False):
        with if_supported():
            os.mkdir(stage := _unique(prefix), mode)
            return stage
    raise PermissionError(f"Cannot write {path}: neither its folder nor TMPDIR takes new files.")


def _files(folder: Path, path: Path) -> list[Path]:
    """The main file comes last. A folder that came with a download may hold other files too."""
    ours = [file for file in folder.iterdir() if f"{file.name}.".startswith(f"{path.name}.")]
    return sorted(ours, key=lambda file: file.name == path.name)


@contextlib.contextmanager
def _prepared(folder: Path, path: Path) -> Iterator[list[Path]]:
    with contextlib.ExitStack() as cleaning:
        for file in (files := _files(folder, path)):
            cleaning.callback(replacing.clean_up, path.with_name(file.name))
            replacing.prepare(file, path.with_name(file.name))
        yield files


def _move_out(folder: Path, path: Path) -> None:
    for file in _files(folder, path):
        try:
            replacing.replace(file, path.with_name(file.name))
        except OSError as error:
            reason = f"Cannot put {file.name} in place ({error}). The rest of the save is in"
            raise OSError(error.errno, reason, str(folder)) from error


def _commit_folder(path: Path) -> Path:
    return beside(path, ".commit")


def _commit(stage: Path, path: Path) -> bool:
    """Turn the stage into the commit folder, and say whether there can be one."""
    folder, fingerprint = _commit_folder(path), _fingerprint(path)
    if stage.parent != folder.parent or os.path.lexists(folder):
        return False
    (stage / _REPLACES).write_text(fingerprint)
    with if_supported():
        os.rename(stage, folder)
        return True
    folder.mkdir(stage.stat().st_mode & 0o777)
    try:
        (folder / _REPLACES).touch()  # marks the folder as ours; it counts once that is filled in
        for file in _files(stage, path):
            replacing.replace(file, folder / file.name)
        (folder / _REPLACES).write_text(fingerprint)
    except BaseException:
        _discard_commit(path)
        raise
    return True


def _is_pending(path: Path) -> bool:
    """Whether a committed save has files to move out.

    A commit folder is stale once the main file differs from the one that it was to replace: either
    its own has moved out, or stock gensim has saved over it since. A half-made copy is neither.
    """
    folder = _commit_folder(path)
    try:
        replaces = (folder / _REPLACES).read_text()
        if not replaces or folder.is_symlink():
            return False
        return replaces == _fingerprint(path) or _is_start_of(path, folder / path.name)
    except OSError:
        return False


def _blocks(path: Path) -> Iterator[bytes]:
    with contextlib.suppress(FileNotFoundError, PermissionError), path.open("rb") as file:
        yield from iter(lambda: file.read(_BLOCK), b"")


def _fingerprint(path: Path) -> str:
    checksum = 0
    for block in _blocks(path):
        checksum = zlib.crc32(block, checksum)
    return str(checksum)


def _is_start_of(part: Path, whole: Path) -> bool:
    with whole.open("rb") as file:
        return all(file.read(len(block)) == block for block in _blocks(part))


def _discard_commit(path: Path) -> None:
    """The mark goes last, and without one the folder is somebody else's unless it is empty."""
    folder = _commit_folder(path)
    with contextlib.suppress(OSError):
        if not folder.is_symlink() and (folder / _REPLACES).exists():
            for file in [*_files(folder, path), folder / _REPLACES]:
                os.unlink(file)
        os.rmdir(folder)
