import ast
import asyncio
import json
import random
import sqlite3
import sys
import textwrap
import traceback

import pytest

from frx.collect.settings import Detail
from frx.device.tools import find_nsys
from frx.recorder.markers import first_line, last_line, rewrite, statements
from frx.recorder.ranges import Ranges
from frx.recorder.recorder import Recorder
from tests.support.project import TRAINING, notes_of

SIMPLE = [
    "n += 1", "log.append(n)", "n = n * 3 % 7; log.append(-n)", "log.append((n,\n    sorted(locals())))",
    "# a comment\nn -= 2", "if n % 3 == 0: return", "if n % 4 == 1: raise ValueError(n)", "'text'", "{pause}",
    "log.append([n + k for k in range(2)])",
]  # fmt: skip
COMPOUND = [
    "for i in range(3):\n{0}\n    if n % 2: continue\n    if i: break\nelse:\n{1}",
    "if n % 2:\n{0}\nelif n > 2:\n{1}\nelse:\n    n += 5",
    "try:\n{0}\nexcept ValueError as error:\n    log.append(error.__traceback__.tb_lineno)\nfinally:\n{1}",
    "with suppress(ValueError):\n{0}",
    "match n % 2:\n    case 0:\n{2}",
    "@twice\ndef inner():\n    'its docstring'\n    nonlocal n\n    n += 1\n"
    "inner()\nlog.append(inner.__doc__)\nif n:\n{0}",
]
KINDS = {
    "function": ("def", "n += 0"),
    "generator": ("def", "n += (yield n) or 0"),
    "delegating": ("def", "yield from (k for k in range(n % 3))"),
    "coroutine": ("async def", "await asyncio.sleep(0)"),
    "async generator": ("async def", "yield await asyncio.sleep(0, n)"),
}
HEAD = '''"""A module."""
from __future__ import annotations
import asyncio, functools
from contextlib import suppress
def twice(function):
    return functools.wraps(function)(lambda: (function(), function()))
'''


def block(rng, depth):
    def compound():
        first = block(rng, depth - 1)
        second = block(rng, depth - 1)
        parts = (textwrap.indent(text, " " * width) for text, width in ((first, 4), (second, 4), (first, 8)))
        return rng.choice(COMPOUND).format(*parts)

    return "\n".join(
        compound() if depth and rng.random() < 0.5 else rng.choice(SIMPLE) for _ in range(rng.randint(1, 3))
    )


def outcome(tree, hooks):
    names = dict(hooks)
    log = []
    exec(compile(tree, "program.py", "exec"), names)

    async def drain(result):
        log.extend([item async for item in result] if hasattr(result, "__aiter__") else [await result])

    try:
        result = names["main"](log)
        if hasattr(result, "__next__"):
            log += [next(result), result.send(2), result.throw(ValueError("thrown")), *result]
        elif result is not None:
            asyncio.run(drain(result))
    except (ValueError, StopIteration) as error:
        log.append(
            (repr(error), [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == "program.py"])
        )
    return log, names["__doc__"], names["main"].__doc__


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    recorder = Recorder(vars(Detail()) | {"events": str(tmp_path_factory.mktemp("events") / "trace.jsonl")})
    yield recorder
    recorder.thread = None


@pytest.mark.parametrize("kind", KINDS)
def test_marked_and_unmarked_programs_agree(recorder, kind):
    for seed in range(80):
        check_one_program(recorder, kind, random.Random(seed))


def check_one_program(recorder, kind, rng):
    keyword, pause = KINDS[kind]
    body = textwrap.indent(f"'Its docstring.'\nn = 1\n{block(rng, 2)}\n{{pause}}".replace("{pause}", pause), "    ")
    source = f"{HEAD}{keyword} main(log):\n{body}\n"
    spans = [(first_line(one), last_line(one)) for one, _, _ in statements(ast.parse(source))]
    anywhere = [sorted(rng.choices(range(1, source.count("\n") + 1), k=2)) for _ in range(8)]
    chosen = rng.sample(spans, 5) + anywhere
    markers = [{"start": start, "end": end} for start, end in chosen]
    markers += [{"function": "main"}, {"function": "main", "call": "append"}, {"function": "inner"}]
    markers = [marker | {"id": at, "name": str(at)} for at, marker in enumerate(markers)]
    tree = ast.parse(source)
    ranges = Ranges(markers, recorder)
    rewrite(tree, source, markers)
    hooks = {f"__frx_{name}__": getattr(ranges, name) for name in ("range", "call", "pause", "resume")}
    assert outcome(tree, hooks) == outcome(ast.parse(source), {}), (source, chosen)
    assert len(chosen) in ranges.fired  # the marker on main
    assert recorder.thread is not None


SUM = """
    def total():
        result = 0
        for number in range(4):
            result += number
            result += 10
        result += 6
        return result
    def unused():
        return 0
    if __name__ == "__main__":
        print(total())
"""


@pytest.mark.parametrize(
    ("mark", "words"),
    [
        ("train.py:2-4", "cuts through a statement or a block; lines 2-5 would be whole"),
        ("train.py:5-6", "cuts through"),
        ("train.py:70", "only 11 lines"),
        ("train:totl", 'did you mean "total"'),
        ("train:total@print", "does not call print"),
        ("other.py:1", "no file"),
        ("train.py", "is no marker"),
        ("train.py:5-4", "the first no later"),
    ],
)
def test_bad_markers_are_refused_before_the_run(project, run, monkeypatch, mark, words):
    project.write("train.py", SUM)
    monkeypatch.chdir(project.folder)
    run("collect", "--mark", mark, "--", sys.executable, "train.py").refused(words)
    assert not (project.folder / "runs").exists()


def test_markers_count_entries_and_report_silence(project):
    project.write("train.py", SUM)
    marks = ["train.py:4-5", "train.py:1-7", "train:total@range", "train.py:unused", "absent.module:f", "os:getcwd"]
    report = project.collect(*(word for mark in marks for word in ("--mark", mark)))
    assert project.result.out.startswith("52\n")
    assert {one.name: one.entries for one in report.run.ranges} == dict(zip(marks, (4, 1, 1), strict=False))
    assert [note.message.split()[2] for note in report.notes if note.id == "marker_never_fired"] == marks[3:]


def test_ncompass_configs_are_read_and_stale_lines_refused(project):
    project.write("train.py", SUM)
    lines = {"function": "total", "start_line": 3, "end_line": 5, "start_line_content": "for number in range(4):"}
    target = {
        "filePath": "train.py",
        "func_line_range_wrappings": [
            lines | {"context_values": [{"name": "name", "value": "loop", "type": "literal"}]}
        ],
        "class_func_context_wrappings": {"total": {"wrap_calls": [{"call_pattern": "range"}]}},
        "class_replacements": {"A": "b.B"},
    }
    config = json.dumps({"targets": {"train": target}}, indent="\t")
    project.write("config.json", config)
    assert {one.name for one in project.collect("--markers", "config.json").run.ranges} == {"loop", "train:total@range"}
    assert "class_replacements" in project.result.err
    for wrong, words in (
        (config.replace("(4)", "(5)"), "stale"),
        (config.replace('n": "total', 'n": "other'), "not in other"),
    ):
        project.write("config.json", wrong)
        project.frx("collect", "--markers", "config.json", "--", "true").refused(words)


@pytest.mark.parametrize("command", [("python", "train.py", "x"), ("python", "-m", "train", "x")])
def test_a_marked_program_looks_the_same_and_caches_nothing(project, command):
    model = """
        print("loaded", __file__, __spec__.name, type(__loader__))
        class Block:
            def forward(self):
                raise ValueError("on line 4")
    """
    script = """
        import multiprocessing, sys
        def child():
            print("child")
        if __name__ == "__main__":
            from pkg import model
            process = multiprocessing.get_context("spawn").Process(target=child)
            process.start(), process.join()
            print(sorted(globals()), __file__, sys.argv, sys.path[0], __spec__ and __spec__.name, type(__loader__))
            model.Block().forward()
    """
    project.write("pkg/__init__.py", "")
    project.write("pkg/model.py", model)
    project.write("train.py", script)
    project.environment = {k: v for k, v in project.environment.items() if not k.startswith("PYTHON")}
    marks = ("--mark", "pkg.model:Block.forward", "--mark", "train.py:5-9", "--mark", "train.py:child")
    marked = project.frx("collect", "--name", "run", *marks, "--", *command)
    assert [path.name[:8] for path in project.folder.rglob("*.pyc")] == ["__init__"]
    plain = project.run(*command)
    assert (marked.status, marked.out.partition("VERDICT")[0], marked.err.partition("frx: ")[0]) == (
        1,
        plain.out,
        plain.err,
    )
    assert [one.entries for one in project.report().run.ranges] == [1, 1, 1]


def test_a_suspended_generator_is_not_charged(project):
    script = """
        import time
        def numbers():
            yield from range(3)
            yield 3
        slept = 0
        for _ in numbers():
            start = time.perf_counter()
            time.sleep(0.03)
            slept += time.perf_counter() - start
        print(slept)
    """
    project.write("train.py", script)
    report = project.collect("--mark", "train.py:numbers", "--mark", "train.py:6-9")
    ranges = {one.name: one for one in report.run.ranges}
    generator = ranges["train.py:numbers"]
    slept = float(project.result.out.split()[0])
    assert generator.entries == 1
    assert generator.total_s + slept <= ranges["train.py:6-9"].total_s


def test_ranges_reach_the_profiler(project, torch):
    project.write("train.py", TRAINING, "for _ in range(12):\n    model(torch.ones(16))\n")
    project.write(
        "markers.yaml", f"markers: [{{at: 'train.py:{project.line_of('train.py', 'ones')}', name: 'a \"b\"'}}]"
    )
    assert "marker_never_fired" not in notes_of(project.collect("--markers", "markers.yaml"))
    (trace,) = (project.folder / "runs/run/profiler").iterdir()
    assert "a 'b'" in [event.get("name") for event in json.loads(trace.read_text())["traceEvents"]]


def test_ranges_reach_nvtx(project, ncu):
    nsys = find_nsys() or pytest.skip("there is no nsys")
    project.write("train.py", SUM)
    options = ("--trace", "nvtx", "--sample", "none", "--cpuctxsw", "none", "--export", "sqlite", "-o", "out")
    project.collect("--mark", "train.py:4-5", command=(nsys, "profile", *options, "python", "train.py"))
    database = sqlite3.connect(project.folder / "out.sqlite")
    texts = database.execute(
        "SELECT coalesce(text, value) FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId"
    ).fetchall()
    database.close()
    assert texts.count(("train.py:4-5",)) == 4
