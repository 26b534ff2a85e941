"""Set a trial up so that it leaves the user's files alone, and check that it did."""

from __future__ import annotations

import contextlib
import getpass
import json
import os
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from frx.collect.supervise import NotStartedError

_NO_TRACKERS = {
    "WANDB_MODE": "disabled",
    "COMET_MODE": "offline",
    "COMET_START_ONLINE": "0",
    "NEPTUNE_MODE": "debug",
    "CLEARML_OFFLINE_MODE": "1",
    "SWANLAB_MODE": "disabled",
    "DISABLE_MLFLOW_INTEGRATION": "TRUE",
}
_SYSTEM = ("/dev", "/proc", "/sys")
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "HF_HOME", "CUDA_CACHE_PATH")
_MOST_FILES = 50_000
_LONGEST_TMPDIR = 64
Snapshot = dict[str, tuple[int, int]]  # by path, a file's size and time


def writable_folders(scratch: Path, run: Path, allowed: Collection[Path]) -> list[str]:
    """Return the folders that a trial writes to directly, and make those that are missing."""
    for system in _SYSTEM:
        if Path.cwd().is_relative_to(system):
            raise NotStartedError(f"a trial cannot protect files under {system}; run it from another folder")
    # Native code reads what compilers and downloads put in these, and a later trial gains by it.
    named = [os.environ.get(name) for name in _CACHE_VARIABLES]
    needed = [Path(name).expanduser().resolve() for name in (_inductor_cache(), "~/.cache", *named) if name]
    for cache in needed:
        with contextlib.suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
    for folder in allowed:
        folder.mkdir(parents=True, exist_ok=True)
    optional = [Path(name).expanduser().resolve() for name in ("~/.triton", "~/.nv")]
    caches = [cache for cache in (*needed, *optional) if cache.is_dir() and not Path.cwd().is_relative_to(cache)]
    return [*_SYSTEM, *(str(folder.resolve()) for folder in (*caches, *allowed, scratch, run))]


def scratch_environment(scratch: Path, writable: Collection[str]) -> dict[str, str]:
    """Lay out the scratch folder, and return the variables that send a trial's writes there."""
    for part in ("files", "gone", "tmp"):
        (scratch / part).mkdir()
    (scratch / "direct.json").write_text(json.dumps(list(writable)), "utf-8")
    variables = {
        "MLFLOW_TRACKING_URI": (scratch / "tmp" / "mlruns").as_uri(),
        "FRX_SCRATCH": str(scratch.resolve()),
        "TMPDIR": str(scratch / "tmp"),
        "TORCHINDUCTOR_CACHE_DIR": _inductor_cache(),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    if "TRITON_CACHE_DIR" not in os.environ and not Path("~/.triton").expanduser().is_dir():
        variables["TRITON_CACHE_DIR"] = f"{_inductor_cache()}/triton"
    return _NO_TRACKERS | variables


def _inductor_cache() -> str:
    return os.environ.get("TORCHINDUCTOR_CACHE_DIR") or f"{tempfile.gettempdir()}/torchinductor_{_user()}"


@contextlib.contextmanager
def short_name(folder: str) -> Iterator[str]:
    """Give a folder a name that is short enough for TMPDIR.

    Loader workers put sockets there, and hang if such a path is over 107 bytes.
    """
    if len(os.fsencode(folder)) <= _LONGEST_TMPDIR or not os.access("/tmp", os.W_OK):
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="frx-", dir="/tmp") as near:
        Path(near, "tmp").symlink_to(folder)
        yield f"{near}/tmp"


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "frx"


def snapshot(root: Path, skipped: Collection[Path] = ()) -> Snapshot:
    """Return the size and time of the files nearest to `root`."""
    files: Snapshot = {}
    folders = [str(root)]  # it grows as it is walked, so the search is breadth-first
    passed = {str(path.resolve()) for path in skipped}
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if len(files) + len(folders) >= _MOST_FILES:
                    return files
                if not entry.is_dir(follow_symlinks=False):
                    files[entry.path] = signature(entry.path)
                elif entry.name not in (".git", "site-packages", "node_modules") and entry.path not in passed:
                    folders.append(entry.path)
    return files


def signature(path: str) -> tuple[int, int]:
    try:
        status = os.lstat(path)
    except OSError:
        return -1, -1
    return status.st_size, status.st_mtime_ns


def changed_since(before: Snapshot) -> list[str]:
    """Return the files that have changed, but for one that frx's own output goes to."""
    return [path for path, was in before.items() if signature(path) != was and not _is_our_output(path)]


def _is_our_output(path: str) -> bool:
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):  # the file is gone, or the stream is closed
            if os.path.samestat(os.lstat(path), os.fstat(descriptor)):
                return True
    return False
