"""Put one finished file in the place of another, as safely as the file system allows."""

import contextlib
import errno
import filecmp
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

from . import maps

_LONGEST_STEM = 255 - len(".staging-12345678")  # in bytes


def beside(path: Path, suffix: str) -> Path:
    """The name of a working file next to `path`, shortened if it would be too long."""
    name = os.fsencode(path.name)
    stem = path.name if len(name) <= _LONGEST_STEM else f"{path.name[:40]}-{zlib.crc32(name):x}"
    return path.with_name(stem + suffix)


@contextlib.contextmanager
def if_supported() -> Iterator[None]:
    """Skip a step that a file system refuses. A full or failing disk is still an error."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise


def may_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def check_writable(path: Path) -> None:
    """Refuse what a plain write would. Renaming asks only for permission on the folder."""
    real = _real(path)
    try:
        mode = real.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        if not real.parent.is_dir():
            raise FileNotFoundError(
                f"Cannot write {path}: the folder {real.parent} does not exist."
            ) from None
        if not may_write(real.parent):
            raise PermissionError(f"Cannot write {path}: its folder is read-only.") from None
    else:
        if not (mode & 0o222 and may_write(real)):  # root may write anything, but should not
            raise PermissionError(f"Cannot write {path}: the file is read-only.")


def prepare(new: Path, path: Path) -> None:
    """Do all that is likely to fail, while the old file is untouched and `new` in its stage."""
    check_writable(path)
    clean_up(path)
    old = _real(path)
    if old.exists():
        _flush(new)  # there is something to lose, so hold against a power cut too
    if _needs_writing_in_place(old) or maps.is_held_open(old):
        if _is_array(old) and not _is_same(new, old):
            maps.unmap(old)
    elif old.parent != _real(new.parent.parent):  # perhaps another mount, where no rename reaches
        shutil.copyfile(new, _spare(old))
        _flush(_spare(old))


def rename(new: Path, path: Path) -> bool:
    """Replace a file in one step, and say whether that was possible."""
    old = _real(path)
    source = _spare(old) if os.path.exists(_spare(old)) else new
    if not _needs_writing_in_place(old):
        _copy_permissions(old, source)
        with if_supported():
            os.replace(source, old)
    if source.exists():
        return False
    new.unlink(missing_ok=True)
    return True


def replace(new: Path, path: Path) -> None:
    """Rename a file, or else copy it. `new` is there until `path` is whole."""
    if rename(new, path):
        return
    old = _real(path)
    if not _is_array(old):
        _copy(new, old)
    elif not _is_same(new, old):
        if not _needs_writing_in_place(old):
            with if_supported():
                os.unlink(old)  # whoever has mapped it keeps the old contents
        maps.unmap(old)
        _copy(new, old)
    os.unlink(new)


def clean_up(path: Path) -> None:
    with contextlib.suppress(OSError):
        _spare(_real(path)).unlink()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # through a link, as a plain write would go


def _spare(path: Path) -> Path:
    return beside(path, ".staging-copy")


def _needs_writing_in_place(path: Path) -> bool:
    """A rename would miss other hard links, and the handle of an empty temporary file."""
    if not path.exists():
        return False
    status = path.stat()
    return status.st_nlink > 1 or not status.st_size or not may_write(path.parent)


def _is_array(path: Path) -> bool:
    """Whether a file may be mapped. If it would not change, it is best left alone."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(6) == b"\x93NUMPY"
    return False


def _is_same(new: Path, old: Path) -> bool:
    filecmp.clear_cache()
    return filecmp.cmp(new, old, shallow=False)


def _copy(new: Path, old: Path) -> None:
    existed = old.exists()
    shutil.copyfile(new, old)
    _flush(old)
    if not existed:
        _copy_permissions(new, old)


def _copy_permissions(source: Path, target: Path) -> None:
    with if_supported():
        shutil.copymode(source, target)
    if hasattr(os, "chown"):
        with if_supported():
            status = source.stat()
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)  # which only root may do


def _flush(path: Path) -> None:
    with if_supported(), path.open("rb+") as file:
        os.fsync(file.fileno())
