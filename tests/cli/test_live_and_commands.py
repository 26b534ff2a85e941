import json
import os
import shlex
import subprocess
import sys

import pytest

from frx.rulebook.ncu_metrics import all_chips, chips_with
from tests.support.ncu_files import wide
from tests.support.places import ROOT

FRX = shlex.join([sys.executable, "-m", "frx"])
PRESETS = ["memory", "tensor", "occupancy", "stalls", "full"]


def substituted(arguments, folder, **variables):
    """Runs $(frx ncu-command ...) as sudo would: with no environment and the standard PATH."""
    line = f"env -i PATH=/usr/bin:/bin $({FRX} ncu-command {arguments}) > profile.csv"
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    subprocess.run(["bash", "-c", line], cwd=folder, env=environment, check=True, capture_output=True)


def test_the_command_survives_sudo_substitution(run, replaying_ncu, tmp_path):
    recorded = replaying_ncu(wide())
    (tmp_path / "app").symlink_to("/bin/true")
    substituted("--kernel-name scale --launch-skip 2 --launch-count 3 -- ./app 12", tmp_path)
    words = json.loads(recorded.read_text())
    assert words[-8:] == [
        "--kernel-name",
        "scale",
        "--launch-skip",
        "2",
        "--launch-count",
        "3",
        str(tmp_path / "app"),
        "12",
    ]
    assert run("analyze", tmp_path / "profile.csv", "--json").json["primary"] == "uncoalesced_access"


def test_spaces_quotes_and_globs_survive_too(replaying_ncu, tmp_path):
    recorded = replaying_ncu("")
    awkward = ["a b", "", "*", "it's", "$HOME"]
    substituted(shlex.join(["--kernel-name", "regex:^a|b.*", "--", "/bin/true", *awkward]), tmp_path)
    assert json.loads(recorded.read_text())[-9:] == ["regex:^a|b.*", "--launch-count", "200", "/bin/true", *awkward]


def test_the_chosen_gpu_is_carried_past_sudo(run, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert run("ncu-command", "--json").json["command"][:2] == ["env", "CUDA_VISIBLE_DEVICES=1"]


@pytest.mark.parametrize("gpu", [None, "T4", "A100", "A10", "L4", "H100", "B200", "RTX5090", "blackwell"])
def test_every_counter_exists_on_the_target(run, gpu):
    for preset in PRESETS:
        command = run("ncu-command", preset, "--json", *(["--gpu-model", gpu] if gpu else [])).json
        assert gpu or command["chips"] == list(all_chips())
        assert "gpu__time_duration.sum" in command["metrics"]
        assert not [metric for metric in command["metrics"] if not chips_with(metric) >= {*command["chips"]}]


def test_ada_gets_its_own_tensor_metric(run):
    assert "sm__pipe_tensor_cycles_active_v2" in run("ncu-command", "tensor", "--gpu-model", "L4", "--shell").out
    run("ncu-command", "nonsense").refused("unknown preset")


def test_a_live_run_reports_and_keeps_the_csv(run, replaying_ncu, tmp_path):
    recorded = replaying_ncu("==PROF== Connected\nprogram output\n" + wide())
    result = run(
        "profile", "--json", "--out", tmp_path / "kept.csv", "--ncu-arg", "--clock-control none", "--", "true", "--json"
    )
    assert result.json["primary"] == "uncoalesced_access"
    assert "program output" in result.err
    assert json.loads(recorded.read_text())[-4:-2] == ["--clock-control", "none"]
    assert result.json["findings"][0]["validation"]["command"].endswith(" true --json")
    assert (tmp_path / "kept.csv").read_text().endswith(wide())


@pytest.mark.parametrize("stream", ["out", "err"])
def test_ncus_reason_is_shown_from_either_stream(run, replaying_ncu, write, stream):
    replaying_ncu(**{"out": "", stream: "==ERROR== Cuda driver is not compatible with Nsight Compute.\n"}, status=1)
    earlier = write("an earlier profile", "kept.csv")
    run("profile", "--out", earlier, "--", "true").refused(
        'ncu said "Cuda driver is not compatible', "update the driver"
    )
    assert earlier.read_text() == "an earlier profile"


def test_a_missing_ncu_or_program_is_named(run, replaying_ncu, monkeypatch):
    replaying_ncu("")
    run("profile", "--", "./no-such-program").refused("./no-such-program does not exist")
    monkeypatch.setenv("FRX_NCU", "")
    run("profile", "--", "true").refused("ncu was not found")


def test_wrong_usage_exits_2(run):
    assert [run(*words).status for words in ([], ["profile"], ["analyze", "x", "--nonsense"], ["rules"])] == [2] * 4
    assert run("--version").out.startswith("frx 0.")


def test_doctor_says_what_works_without_each_part(run, monkeypatch):
    monkeypatch.setenv("FRX_NCU", "")
    parts = {part["name"]: part for part in run("doctor", "--json").json}
    assert {"ncu", "driver", "counter permission", "NVRTC", "NVML", "torch", "WSL2"} <= parts.keys()
    assert parts["ncu"]["present"] is False
    assert all(part["without"] and part["remedy"] for part in parts.values() if part["present"] is False)
    assert run("doctor").status == 0


def test_an_output_that_cannot_be_written_is_named(run, write):
    path = write(wide())
    run("explain", path, "--out", path).refused("is a file")
    run("explain", path, "--out", path / "brief").refused("cannot write")
    run("explain", path, "--src", "nothing.cu").refused("nothing.cu does not exist")
