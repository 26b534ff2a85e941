"""Run commands in a project that the release stored, and give each one's exit status and JSON keys.

`answers.json` is this file's output under the release: PYTHONPATH=RELEASE python tests/released/answers.py
`stored.zip` is a project in which the release ran collect, refine and tune, and saved two reports.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

WRITTEN_IN = "/home/user/project"
COMMANDS = [
    "analyze profile.csv --json",
    "analyze profile.csv --json --config frx.yaml",
    "analyze trace.json --json",
    "analyze runs/bundle.zip --json",
    "analyze runs/refine/round-2 --json",
    "analyze pair/bad.cu --json --gpu-model H100",
    "analyze missing.csv",
    "analyze --no-such-flag",
    "profile --ncu profile.csv --json",
    "compare kernel_report.json profile.csv --json",
    "compare run_report.json runs/refine/round-1 --json",
    "compare pair/bad.cu pair/good.cu --json --gpu-model H100",
    "check profile.csv --json",
    "check profile.csv --json --baseline kernel_report.json --max-regression 5%",
    "bench pair/bad.cu pair/good.cu --json --gpu-model H100",
    "case-study list --json",
    "case-study run uncoalesced_global_loads --json --no-artifacts",
    "ncu-command --json",
    "doctor --json",
    "rules lint rules",
    "rules test rules",
    "suggest runs/bundle",
    "collect -- sh -c 'exit 7'",
    "refine --json --resume runs/refine --rounds 2 -- python train.py --label_key image",
    "tune --json --resume runs/tune --config frx.yaml --max-trials 1 --measure-steps 6 --warmup-steps 2 "
    "-- python train.py",
    "tune transpose.cu --json --resume runs/tune-kernel --gpu-model H100",
]


def unpack(folder):
    """Lay the stored project out as if the release had written it in this folder."""
    with zipfile.ZipFile(Path(__file__).with_name("stored.zip")) as archive:
        archive.extractall(folder)
    for path in (folder / "runs").rglob("*.json*"):
        path.write_text(path.read_text().replace(WRITTEN_IN, str(folder)))


def key_paths(value, path=""):
    """Yield the dotted path of each key in a JSON document."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path + key
            yield from key_paths(item, f"{path}{key}.")


def answer_of(command, status, output):
    keys = key_paths(json.loads(output)) if "--json" in command else ()
    return {"status": status, "keys": sorted(set(keys))}


if __name__ == "__main__":
    lines = []
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as name:
            unpack(Path(name))
            words = [sys.executable, "-m", "frx", *shlex.split(command)]
            done = subprocess.run(words, cwd=name, capture_output=True, text=True, check=False)
        lines.append(f"{json.dumps(command)}: {json.dumps(answer_of(command, done.returncode, done.stdout))}")
    print("{" + ",\n".join(lines) + "}")
