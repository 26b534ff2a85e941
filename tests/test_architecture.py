import ast
import subprocess
import sys

import pytest

from tests.support.ncu_files import wide
from tests.support.places import ROOT

# From the bottom up. A module imports only from its own layer and those before it.
LAYERS = [
    "version", "errors", "paths", "atomic", "outputs", "secrets", "student_t", "recorder", "expr", "table", "rulebook",
    "device", "readers", "static", "timeline", "engine", "collect", "report", "render", "inputs", "bench", "tune",
    "ask", "serve", "api", "sdk", "__init__", "cli", "__main__",
]  # fmt: skip
ONLY_IMPORTER = {"jinja2": {"render"}, "pynvml": {"device"}, "cuda": {"device"}}
MODULES = sorted((ROOT / "frx").rglob("*.py"))


def layer_of(path):
    return path.relative_to(ROOT / "frx").parts[0].removesuffix(".py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_run_one_way_and_only_the_cli_prints(path):
    layer = layer_of(path)
    for top, second, *_ in (f"{name}.".split(".") for name in imports(path)):
        if top == "frx":
            assert LAYERS.index(second) <= LAYERS.index(layer), f"imports frx.{second}"
        assert layer in ONLY_IMPORTER.get(top, {layer}), f"imports {top}"
    called = {ast.unparse(node.func) for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)}
    assert "eval" not in called
    assert layer == "cli" or not called & {"print", "sys.exit"}


def loaded_after(*words):
    code = (
        "import sys\nfrom frx.cli import main\ntry: main(sys.argv[1:])\nfinally: print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, cwd=ROOT, check=True)
    return done.stderr.split()


def test_help_imports_no_numpy():
    assert not {"numpy", "yaml", "jinja2"} & {*loaded_after("--help")}


def test_a_small_file_imports_no_pandas(write):
    loaded = loaded_after("analyze", str(write(wide())))
    assert "numpy" in loaded
    assert "pandas" not in loaded


def test_a_workload_does_not_wait_for_numpy():
    code = "import sys, frx.cli, frx.collect.record; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
