"""A stand-in ncu: it records its arguments and replays what replay.json beside it holds."""

import json
import sys
from pathlib import Path

folder = Path(sys.argv[0]).parent
replay = json.loads((folder / "replay.json").read_text())
(folder / "arguments.json").write_text(json.dumps(sys.argv[1:]))
print(replay["err"], end="", file=sys.stderr, flush=True)
print(replay["out"], end="")
sys.exit(replay["status"])
