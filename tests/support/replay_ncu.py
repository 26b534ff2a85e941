"""A stand-in ncu: it records its arguments and replays what replay.json beside it holds.

Questions go to the real ncu, where there is one. As that does, a run fails on an option that is given twice, and on a
name without a suffix that the real program lacks. It also fails where the real one would hang: on NCCL.
"""

import json
import os
import re
import sys
from pathlib import Path

folder = Path(sys.argv[0]).parent
replay = json.loads((folder / "replay.json").read_text())
words = sys.argv[1:]


def value_of(option):
    if words.count(option) > 1:
        sys.exit(f"==ERROR== option '{option}' cannot be specified more than once")
    return words[words.index(option) + 1] if option in words else None


if words[0] in ("--version", "--list-chips", "--query-metrics"):
    if not replay["real"]:
        sys.exit(1)
    os.execv(replay["real"], [replay["real"], *words])
(folder / "arguments.json").write_text(json.dumps(words))
value_of("--launch-count")
for name in (value_of("--metrics") or "").split(","):
    is_listed = name.startswith(("sass__", "memory_")) and replay["library"]
    if is_listed and name.encode() not in Path(replay["library"]).read_bytes():
        sys.exit(f"==ERROR== Failed to find metric regex:^{name}\\.(sum|min|max|avg|pct|ratio|max_rate)$")
chosen = value_of("--kernel-name") or "regex:"
if chosen.startswith("regex:") and re.search(chosen.removeprefix("regex:"), "ncclDevKernel_AllReduce_Sum_f32_RING_LL"):
    sys.exit("==ERROR== replaying a collective would hang")
print(replay["err"], end="", file=sys.stderr, flush=True)
print(replay["out"], end="")
sys.exit(replay["status"])
