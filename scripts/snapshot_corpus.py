"""Save what frx prints for each file of the public corpus, to show that a refactoring changes none of it.

python scripts/snapshot_corpus.py ../shared/corpus before/    # then again into after/, and diff -r the two
"""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from frx import cli
from frx.paths import data_folder


def commands(corpus: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each command with the folder to run it in. Relative paths keep the checkout's place out of the output."""
    for kind in ("ncu", "traces"):
        for folder in sorted((corpus / kind).iterdir()):
            inputs = [str(path.relative_to(corpus)) for path in sorted(folder.iterdir())]
            for name in inputs:
                yield corpus, ["analyze", name, "--all"]
            for before, after in list(pairwise(inputs))[::3]:
                yield corpus, ["compare", before, after]
    yield corpus, ["analyze", "bundle"]
    for case in sorted(data_folder("kernels").iterdir()):
        yield case.parent, ["analyze", f"{case.name}/bad.cu"]
        yield case.parent, ["check", f"{case.name}/bad.cu"]
        yield case.parent, ["compare", f"{case.name}/bad.cu", f"{case.name}/good.cu"]


def output_of(words: list[str]) -> str:
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        status = cli.main(words)
    return f"{printed.getvalue()}\nexit status {status}\n"


def main(corpus: Path, out: Path) -> None:
    out.mkdir(parents=True)
    for folder, words in commands(corpus):
        os.chdir(folder)
        name = re.sub(r"[^\w.-]+", "_", " ".join(words))
        (out / f"{name}.txt").write_text(output_of(words))
        (out / f"{name}.json").write_text(output_of([*words, "--json"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
