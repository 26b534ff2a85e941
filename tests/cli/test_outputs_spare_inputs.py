import os
import re
import shlex
import stat

import pytest

from frx import outputs
from frx.errors import FrxError
from tests.support.ncu_files import wide
from tests.support.project import FRX
from tests.support.traces import training

KERNEL = '#include "own.inc"\n__global__ void scale(float *data) { data[threadIdx.x * 8] *= 2; }\n'
FILES = {
    "p.csv": wide(),
    "q.csv": wide(),
    "a.cu": KERNEL,
    "b.cu": KERNEL,
    "own.inc": "// a header\n",
    "launch.yaml": "block: 64\n",
    "settings": "limits: {sector_waste: 0.3}\n",
    "rules/mine.yaml": "version: 1\n",
    "traces/rank0": training().text(),
    "traces/t.json": training().text(),
    "train.py": "print(1)\n",
    "app": "#!/bin/sh\n",
    "brief/frx_llm_prompt.txt": "an earlier prompt, given as source\n",
}


@pytest.fixture
def folder(project, monkeypatch):
    for name, text in FILES.items():
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text(text)
    (project.folder / "app").chmod(0o755)
    (project.folder / "link.html").symlink_to("p.csv")
    os.link(project.folder / "settings", project.folder / "hard.html")
    monkeypatch.chdir(project.folder)
    return project.folder


@pytest.mark.parametrize(
    "command",
    [
        "analyze p.csv --html p.csv",
        "analyze p.csv --html link.html",
        "analyze p.csv --config settings --html settings",
        "analyze p.csv --config settings --html hard.html",
        "analyze p.csv --html train.py",
        "analyze a.cu --html launch.yaml",
        "analyze a.cu --html own.inc",
        "analyze traces --html traces/rank0",
        "compare p.csv q.csv --config settings --html settings",
        "check --sarif a.cu b.cu",
        "check --sarif p.csv q.csv",
        "check --sarif traces/t.json traces/rank0",
        "convert traces/t.json -o traces/t.json",
        "explain p.csv --src brief/frx_llm_prompt.txt --out brief",
        "profile --out app -- ./app",
        "profile --html app -- ./app",
        "annotate -o train.py -- python train.py",
        "ncu-command -o app -- ./app",
        "bench --emit-harness a.cu",
    ],
)
def test_an_input_or_a_source_is_never_the_output(run, project, folder, replaying_ncu, command):
    replaying_ncu(wide())
    before = project.files()
    run(*command.split()).refused("choose another name")
    assert project.files() == before


def test_suggest_spares_its_run(run, project, folder):
    project.write("loop.py", "import frx, time\nfor n in range(20):\n  with frx.step_context(n): time.sleep(0.01)")
    project.collect(command=("python", "loop.py"))
    for name, output in (("runs/run.zip", "runs/run.zip"), ("runs/run", "runs/run/raw/trace.jsonl")):
        before = (folder / output).read_bytes()
        run("suggest", name, "-o", output).refused("is an input")
        assert (folder / output).read_bytes() == before


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("analyze traces --html traces/report.html", "traces/report.html"),
        ("explain traces --out traces", "traces/frx_evidence.json"),
        ("check p.csv --sarif out.json", "out.json"),
        ("convert traces/t.json -o t.json.gz", "t.json.gz"),
        ("bench --emit-harness", "frx_bench_harness.cuh"),
    ],
)
def test_an_earlier_output_is_replaced_and_keeps_its_mode(run, folder, command, output):
    status = run(*command.split()).status
    (folder / output).chmod(0o600)
    first = (folder / output).stat()
    assert run(*command.split()).status == status != 1
    second = (folder / output).stat()
    assert (stat.S_IMODE(second.st_mode), second.st_ino != first.st_ino) == (0o600, True)


def test_a_brief_is_written_whole_or_not_at_all(run, project, folder):
    assert run("explain", "p.csv", "--out", "new").status == 0
    (folder / "new/frx_llm_answer.txt").write_text("about the first brief")
    (folder / "new/frx_evidence.json").unlink()
    (folder / "new/frx_evidence.json").mkdir()
    before = project.files()
    run("explain", "traces", "--out", "new").refused("frx_evidence.json")
    assert project.files() == before


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "old.html").write_text("old")
    with pytest.raises(FrxError, match="No space"), outputs.output_file(tmp_path / "old.html") as file:
        file.write("half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.html", "old")]


@pytest.mark.parametrize("name", ["after.csv", "elsewhere/after.csv"])
def test_printed_commands_write_to_a_free_name(run, project, folder, name):
    project.write(name, wide())
    project.write("after-2.csv", "taken")
    collect, compare = run("analyze", name, "--json").json["next_steps"][-1]["commands"]
    assert (re.search(r"> (\S+)$", collect)[1], compare) == ("after-3.csv", f"frx compare {name} after-3.csv")


@pytest.mark.parametrize("ending", ["| true", ">&-", "2>&1 | true", ">&- 2>&-"])
def test_a_failed_gate_keeps_its_status_when_its_output_is_closed(project, folder, ending):
    line = f"{shlex.join(FRX)} check p.csv --json {ending}; exit ${{PIPESTATUS[0]}}"
    result = project.run("bash", "-c", line)
    assert (result.status, "Traceback" in result.err) == (3, False)
