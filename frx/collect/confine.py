"""Run a command that the Linux kernel lets write only to some folders. It binds every process that the command starts.

    python -I confine.py landlock|mounts FOLDER... -- COMMAND...

It is a script of its own, since both methods act on the calling process, and for good.
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
import signal
import struct
import sys
from pathlib import Path
from typing import Any

# From linux/landlock.h. These system calls have one number on all architectures.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_VERSION = 1
_PATH_BENEATH = 1
_LEAST_LANDLOCK = 3  # of Linux 6.2. Earlier ones let a file be truncated
_ALL_WRITES = (1 << 15) - 1 - 0b1101  # each right up to truncating, but executing and the two kinds of reading
_NO_NEW_PRIVILEGES = 38
# From linux/sched.h and linux/mount.h.
_NEW_MOUNTS = 0x20000
_NEW_USERS = 0x10000000
_READ_ONLY = 1
_REMOUNT = 0x20
_BIND = 0x1000
_RECURSIVE = 0x4000
_PRIVATE = 0x40000
_KEPT_FLAGS = 2 | 4 | 8  # nosuid, nodev and noexec, which a remount must repeat


def _call(name: str, *arguments: Any) -> int:
    words = [ctypes.c_long(one) if isinstance(one, int) else one for one in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def landlock(writable: list[str]) -> None:
    if _call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION) < _LEAST_LANDLOCK:
        raise OSError(errno.ENOSYS, "this kernel's Landlock is too old")
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("Q", _ALL_WRITES), 8, 0)
    for folder in writable:
        descriptor = os.open(folder, os.O_PATH)
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", _ALL_WRITES, descriptor), 0)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def mounts(writable: list[str]) -> None:
    """In a namespace of its own, make each writable folder a mount, and all other mounts read-only."""
    user = os.geteuid()
    group = os.getegid()
    try:
        _call("unshare", _NEW_MOUNTS)
    except PermissionError:
        _call("unshare", _NEW_MOUNTS | _NEW_USERS)
        Path("/proc/self/setgroups").write_bytes(b"deny")
        Path("/proc/self/uid_map").write_bytes(b"%d %d 1" % (user, user))
        Path("/proc/self/gid_map").write_bytes(b"%d %d 1" % (group, group))
    _call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)  # nothing below reaches the rest of the machine
    for folder in map(os.fsencode, writable):
        _call("mount", folder, folder, None, _BIND | _RECURSIVE, None)
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        point = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), line.split()[4])
        if not any(Path(os.fsdecode(point)).is_relative_to(folder) for folder in writable):
            _make_read_only(point)


def _make_read_only(point: bytes) -> None:
    try:
        flags = os.statvfs(point).f_flag
    except (PermissionError, FileNotFoundError):  # what cannot be reached cannot be written
        return
    if not flags & os.ST_RDONLY:
        _call("mount", None, point, None, _REMOUNT | _BIND | _READ_ONLY | (flags & _KEPT_FLAGS), None)


def main(words: list[str]) -> int:
    end = words.index("--")
    method, *folders = words[:end]
    command = words[end + 1 :]
    confine = {"landlock": landlock, "mounts": mounts}[method]
    try:
        confine([folder for folder in folders if Path(folder).is_dir()])
        if command:
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            os.execvp(command[0], command)
    except OSError as error:
        sys.stderr.write(f"frx: cannot start the trial: {error.strerror}\n")
        return 126
    return 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
