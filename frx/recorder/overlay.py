"""A copy-on-write view of the file system. It lives in a scratch folder, so all processes of a trial share it.

`files/` mirrors what was written, by full path; `gone/` has an entry for each path that was deleted.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import stat
from os import getcwd, listdir, lstat, mkdir, readlink, rename, rmdir, symlink, unlink  # the originals
from os import open as open_descriptor
from typing import Any

_MOST_LINKS = 40


def _kind(path: str) -> int:
    """Return the type of a file, or 0 if there is none."""
    try:
        return stat.S_IFMT(lstat(path).st_mode)
    except (OSError, ValueError):
        return 0


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


class Overlay:
    def __init__(self, scratch: str) -> None:
        self._files = os.path.join(scratch, "files")
        self._gone = os.path.join(scratch, "gone")
        with open(os.path.join(scratch, "direct.json"), encoding="utf-8") as file:
            self._direct = tuple(folder + "/" for folder in json.load(file))
        self._folders: dict[str, str] = {}  # those that were resolved already

    def visible(self, path: str) -> str:
        """Return a path inside the mirror, as the workload knows it."""
        if (path + "/").startswith(self._files + "/"):
            return path[len(self._files) :] or "/"
        return path

    def resolve(self, path: Any, follow: bool, dir_fd: int | None = None) -> str:
        """Return the one name of a file: absolute, and with no link in it but perhaps the last part."""
        name = os.fsdecode(path)
        if not name:
            raise _error(errno.ENOENT, name)
        if not name.startswith("/"):
            name = (getcwd() if dir_fd is None else readlink(f"/proc/self/fd/{dir_fd}")) + "/" + name
        for _ in range(_MOST_LINKS):
            folder, _, last = self.visible(name).rstrip("/").rpartition("/")
            if folder not in self._folders:
                self._folders[folder] = self.resolve(folder, True).rstrip("/") if folder else ""
            if last == ".." and _kind(self.where(self._folders[folder] or "/")) != stat.S_IFDIR:
                raise _error(errno.ENOENT, name)
            name = os.path.normpath(f"{self._folders[folder]}/{last}")
            if not follow or name.startswith(("/proc/", "/dev/")) or _kind(self.where(name)) != stat.S_IFLNK:
                return name
            name = os.path.join(os.path.dirname(name), readlink(self.where(name)))
        raise _error(errno.ELOOP, os.fsdecode(path))

    def is_direct(self, name: str) -> bool:
        return (name + "/").startswith(self._direct)

    def _tombstone(self, name: str) -> str:
        return os.path.join(self._gone, hashlib.sha256(os.fsencode(name)).hexdigest())

    def where(self, name: str) -> str:
        """Return where to read a file. For a deleted one, that is a place that does not exist."""
        if self.is_direct(name):
            return name
        mirrored = _kind(self._files + name)
        if mirrored == stat.S_IFDIR and _kind(name) == stat.S_IFDIR:
            return name
        return self._files + name if mirrored or _kind(self._tombstone(name)) else name

    def writable(self, name: str, keep: bool) -> str:
        """Return where to write a file. With `keep`, its present content is there."""
        source = self.where(name)
        kind = _kind(source)
        if self.is_direct(name) or kind not in (0, stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            return name  # pipes, sockets and devices hold nothing
        folder = os.path.dirname(name)
        if _kind(self.where(folder)) != stat.S_IFDIR:
            raise _error(errno.ENOENT, name)
        self._mirror_folder(name if kind == stat.S_IFDIR else folder)
        if source == name and kind in (stat.S_IFREG, stat.S_IFLNK):
            _copy(name, self._files + name, keep)
        return self._files + name

    def _mirror_folder(self, folder: str) -> None:
        if folder != "/" and not _kind(self._files + folder):
            self._mirror_folder(os.path.dirname(folder))
            try:
                mkdir(self._files + folder)
            except FileExistsError:  # another rank was faster
                return

    def is_untouched(self, folder: str) -> bool:
        """Return whether a folder's entries are as they were. Whatever changes them mirrors the folder."""
        return self.where(folder) == folder and not _kind(self._files + folder)

    def names_in(self, name: str) -> list[str]:
        if self.is_untouched(name):
            return listdir(name)
        places = [place for place in (name, self._files + name) if _kind(place) == stat.S_IFDIR]
        names = dict.fromkeys([*listdir(self.where(name)), *(entry for place in places for entry in listdir(place))])
        return [entry for entry in names if _kind(self.where(os.path.join(name, entry)))]

    def remove(self, name: str, is_folder: bool) -> None:
        self._folders.clear()
        delete = rmdir if is_folder else unlink
        if self.is_direct(name):
            delete(name)
            return
        kind = _kind(self.where(name))
        if not kind:
            raise _error(errno.ENOENT, name)
        if is_folder != (kind == stat.S_IFDIR):
            raise _error(errno.ENOTDIR if is_folder else errno.EISDIR, name)
        if is_folder and self.names_in(name):
            raise _error(errno.ENOTEMPTY, name)
        self._mirror_folder(os.path.dirname(name))
        os.close(open_descriptor(self._tombstone(name), os.O_WRONLY | os.O_CREAT, 0o600))
        if _kind(self._files + name):
            delete(self._files + name)

    def move(self, source: str, target: str) -> None:
        kind = _kind(self.where(source))
        if not kind:
            raise _error(errno.ENOENT, source)
        if source == target:
            return
        if self.is_direct(source) and self.is_direct(target):
            rename(source, target)
            return
        if (target + "/").startswith(source + "/"):
            raise _error(errno.EINVAL, target)
        if _kind(self.where(target)):
            self.remove(target, kind == stat.S_IFDIR)
        if kind == stat.S_IFDIR:
            mkdir(self.writable(target, keep=False))
            for entry in self.names_in(source):
                self.move(os.path.join(source, entry), os.path.join(target, entry))
        else:
            _copy(self.where(source), self.writable(target, keep=False), with_content=True)
        self.remove(source, kind == stat.S_IFDIR)


def _copy(source: str, target: str, with_content: bool) -> None:
    if _kind(source) == stat.S_IFLNK:
        symlink(readlink(source), target)
        return
    writer = open_descriptor(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, stat.S_IMODE(lstat(source).st_mode) | 0o200)
    with os.fdopen(writer, "wb") as copy:
        if with_content:
            with os.fdopen(open_descriptor(source, os.O_RDONLY), "rb") as original:
                while chunk := original.read(1 << 20):
                    copy.write(chunk)
