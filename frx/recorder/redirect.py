"""Send a trial's writes, renames and deletions to an overlay, and let it read them back from there."""

from __future__ import annotations

import builtins
import errno
import functools
import io
import os
import stat
import sys
from collections.abc import Iterator
from typing import Any

from .imports import when_imported
from .overlay import Overlay
from .patching import Function

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_ARGUMENTS_WITH_OPENER = 7  # those of open() after the file
# The uses of a path.
READ = "read"
WRITE = "write"
UPDATE = "update"  # a write that keeps the present content
# Functions that hand a path to native code: module, attribute, the argument's position and name, and its use.
_NATIVE = [
    ("torch", "serialization._open_zipfile_writer", 0, "name_or_buffer", WRITE),
    ("torch", "load", 0, "f", READ),
    ("torch", "jit.save", 1, "f", WRITE),
    ("torch", "jit.ScriptModule.save", 1, "f", WRITE),
    ("torch", "jit.RecursiveScriptModule.save", 1, "f", WRITE),
    ("torch", "jit.load", 0, "f", READ),
    ("torch", "autograd.profiler.profile.export_chrome_trace", 1, "path", WRITE),
    ("safetensors", "serialize_file", 1, "filename", WRITE),
    ("safetensors", "safe_open", 0, "filename", READ),
    ("sqlite3.dbapi2", "connect", 0, "database", UPDATE),
    ("h5py", "File.__init__", 1, "name", UPDATE),
    ("cv2", "imwrite", 0, "filename", WRITE),
    ("tokenizers", "Tokenizer.save", 1, "path", WRITE),
    ("pyarrow.parquet.core", "ParquetWriter.__init__", 1, "where", WRITE),
]


class _Unbound:
    """A function that, like a builtin, does not become a method on a class. pathlib relies on that before 3.11."""

    def __init__(self, function: Function, original: Function) -> None:
        self._function = function
        functools.update_wrapper(self, original)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return os_function, (self.__dict__["__name__"],)


def os_function(name: str) -> Any:
    return getattr(os, name)


def redirect_writes(scratch: str) -> None:
    if os.name != "posix":
        raise OSError("writes can be redirected on Linux and macOS only")
    overlay = Overlay(scratch)
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for name, function in _Calls(overlay).table().items():
        original = getattr(os, name, None)
        if original:
            setattr(os, name, _Unbound(function, original))
            if getattr(accessor, name, None) is original:
                setattr(accessor, name, getattr(os, name))
    builtins.open = io.open = _Unbound(functools.partial(_open, io.open), io.open)
    when_imported("shutil", _delete_by_path)
    for module, path, position, keyword, use in _NATIVE:
        when_imported(module, functools.partial(_redirect_argument, overlay, path, position, keyword, use))


def _open(original: Function, file: Any, *arguments: Any, **options: Any) -> Any:
    """Open a file through the redirected `os.open`. With an opener, the file object keeps its name."""
    if len(arguments) < _ARGUMENTS_WITH_OPENER and not options.get("opener") and not isinstance(file, int):
        options["opener"] = lambda path, flags: os.open(path, flags, 0o666)
    return original(file, *arguments, **options)


def _delete_by_path(shutil: Any) -> None:
    """Have `rmtree` go by paths, since a folder's descriptor does not list what the overlay holds."""
    shutil._use_fd_functions = False
    if hasattr(shutil, "_rmtree_impl"):
        shutil._rmtree_impl = shutil._rmtree_unsafe


def _moved(overlay: Overlay, given: Any, keyword: str, use: str, mode: Any) -> Any:
    """Return the path that native code gets in place of the given one. What names no file stays as it is."""
    if not isinstance(given, (str, os.PathLike)) or not os.fsdecode(given):
        return given
    path = os.fsdecode(given)
    scheme = query = ""
    if keyword == "database" and path.startswith("file:"):  # SQLite's URI
        scheme = "file:"
        path, mark, parameters = path.removeprefix(scheme).partition("?")
        query = mark + parameters
    if path == ":memory:" or "://" in path:
        return given
    resolved = overlay.resolve(path, follow=True)
    only_reads = use == READ or (keyword == "name" and mode == "r") or "mode=ro" in query  # h5py's mode, and SQLite's
    place = overlay.where(resolved) if only_reads else overlay.writable(resolved, keep=use == UPDATE)
    return scheme + place + query


def _redirect_argument(overlay: Overlay, path: str, position: int, keyword: str, use: str, module: Any) -> None:
    *owners, name = path.split(".")
    try:
        owner = functools.reduce(getattr, owners, module)
        original = getattr(owner, name)
    except AttributeError:
        return

    @functools.wraps(original, updated=())
    def redirected(*arguments: Any, **options: Any) -> Any:
        mode = options.get("mode", arguments[position + 1] if len(arguments) > position + 1 else "r")
        if len(arguments) > position:
            moved = _moved(overlay, arguments[position], keyword, use, mode)
            arguments = (*arguments[:position], moved, *arguments[position + 1 :])
        elif keyword in options:
            options[keyword] = _moved(overlay, options[keyword], keyword, use, mode)
        return original(*arguments, **options)

    try:
        setattr(owner, name, redirected)
    except TypeError:  # a native class
        return


class _Calls:
    """The functions of `os`. A descriptor was opened through the overlay already, and passes."""

    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay
        self._os = dict(vars(os))  # the originals

    def table(self) -> dict[str, Function]:
        changes = ("chmod", "chown", "utime", "truncate", "setxattr", "removexattr")
        return {
            **{name: self._on_path(name, READ, follows=True) for name in ("stat", "access", "chdir", "statvfs")},
            **{name: self._on_path(name, READ, follows=True) for name in ("getxattr", "listxattr")},
            **{name: self._on_path(name, READ, follows=False) for name in ("lstat", "readlink")},
            **{name: self._on_path(name, UPDATE, follows=True) for name in changes},
            **{name: self._on_path(name, WRITE, follows=False) for name in ("mkdir", "mkfifo")},
            **dict.fromkeys(("remove", "unlink"), functools.partial(self._remove, False)),
            **dict.fromkeys(("rename", "replace"), self._rename),
            "rmdir": functools.partial(self._remove, True),
            "getcwd": lambda: self._overlay.visible(self._os["getcwd"]()),
            "open": self._open,
            "listdir": self._listdir,
            "scandir": self._scandir,
            "symlink": self._symlink,
            "link": self._link,
        }

    def _on_path(self, name: str, use: str, follows: bool) -> Function:
        overlay = self._overlay
        original: Any = self._os.get(name)  # what this system lacks is not installed

        def call(path: Any, *arguments: Any, dir_fd: int | None = None, **options: Any) -> Any:
            if isinstance(path, int) or not os.fspath(path):
                return original(path, *arguments, **options)
            resolved = overlay.resolve(path, follows and options.get("follow_symlinks", True), dir_fd)
            place = overlay.where(resolved)
            if use == WRITE and self._exists(place):
                raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), path)
            return original(place if use == READ else overlay.writable(resolved, True), *arguments, **options)

        return call

    def _exists(self, place: str) -> bool:
        return bool(self._os["access"](place, os.F_OK, follow_symlinks=False))

    def _open(self, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
        overlay = self._overlay
        is_new = flags & os.O_CREAT and flags & os.O_EXCL
        resolved = overlay.resolve(path, not (is_new or flags & os.O_NOFOLLOW), dir_fd)
        try:
            writes = flags & _WRITES and not (is_new and self._exists(overlay.where(resolved)))
            place = overlay.writable(resolved, not flags & os.O_TRUNC) if writes else overlay.where(resolved)
            return self._os["open"](place, flags, mode)
        except OSError as error:
            error.filename = os.fspath(path)
            raise

    def _remove(self, is_folder: bool, path: Any, *, dir_fd: int | None = None) -> None:
        self._overlay.remove(self._overlay.resolve(path, False, dir_fd), is_folder)

    def _rename(self, src: Any, dst: Any, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None) -> None:
        resolve = self._overlay.resolve
        self._overlay.move(resolve(src, False, src_dir_fd), resolve(dst, False, dst_dir_fd))

    def _new(self, path: Any, dir_fd: int | None) -> str:
        resolved = self._overlay.resolve(path, False, dir_fd)
        if self._exists(self._overlay.where(resolved)):
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), path)
        return self._overlay.writable(resolved, False)

    def _symlink(self, src: Any, dst: Any, target_is_directory: bool = False, *, dir_fd: int | None = None) -> None:
        self._os["symlink"](src, self._new(dst, dir_fd))

    def _link(self, src: Any, dst: Any, **options: Any) -> None:
        source = self._overlay.writable(self._overlay.resolve(src, True, options.get("src_dir_fd")), True)
        self._os["link"](source, self._new(dst, options.get("dst_dir_fd")))

    def _listdir(self, path: Any = None) -> Any:
        if isinstance(path, int):
            return self._os["listdir"](path)
        names = self._overlay.names_in(self._overlay.resolve("." if path is None else path, True))
        return list(map(os.fsencode, names)) if isinstance(path, bytes) else names

    def _scandir(self, path: Any = None) -> Any:
        if isinstance(path, int):
            return self._os["scandir"](path)
        folder = "." if path is None else os.fspath(path)
        resolved = self._overlay.resolve(folder, True)
        if self._overlay.is_untouched(resolved):
            return self._os["scandir"](path)
        return _Entries([_Entry(folder, name) for name in self._listdir(folder)])


class _Entry:
    """An `os.DirEntry` of a folder that the trial has changed."""

    def __init__(self, folder: Any, name: Any) -> None:
        self.name = name
        self.path = os.path.join(folder, name)

    def __fspath__(self) -> Any:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path, follow_symlinks=follow_symlinks)

    def _is(self, kind: int, follow: bool) -> bool:
        try:
            return stat.S_IFMT(self.stat(follow_symlinks=follow).st_mode) == kind
        except OSError:
            return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(stat.S_IFDIR, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(stat.S_IFREG, follow_symlinks)

    def is_symlink(self) -> bool:
        return self._is(stat.S_IFLNK, False)

    def is_junction(self) -> bool:
        return False

    def inode(self) -> int:
        return self.stat(follow_symlinks=False).st_ino


class _Entries(Iterator[_Entry]):
    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())
