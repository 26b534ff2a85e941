from dataclasses import replace

import pytest

import frx
from frx.rulebook.gpu import resolve_gpu
from frx.table.observations import ReportedGpu
from tests.support.ncu_files import STRIDED, Launch, wide

WORK = {"ns": 1_000_000, "rate": 10**11, "ffma": 2 * 10**9, "fadd": 0, "fmul": 0, "tensor": 0.0}  # 4 TFLOP/s


def note_ids(report):
    return [note.id for note in report.notes]


def test_one_input_is_judged_differently_on_two_architectures(write):
    path = write(wide(Launch({"ns": 10**6, "sm": 20.0, "dram": 20.0, "theoretical": 37.5}, cc="")))
    assert frx.analyze(path, gpu_model="H100").primary == "occupancy_limited"
    assert frx.analyze(path, gpu_model="L4").primary is None


@pytest.mark.parametrize(
    ("name", "rulebook"),
    [
        ("T4", "turing"),
        ("rtx4090", "ada"),
        ("sm_89", "ada"),
        ("Hopper", "hopper"),
        ("B200", "blackwell"),
        ("V100", "base"),
    ],
)
def test_a_product_a_family_or_a_target_picks_the_rulebook(write, name, rulebook):
    assert frx.analyze(write(wide(Launch(cc=""))), gpu_model=name).gpus[0].rulebook == rulebook


@pytest.mark.parametrize(
    ("device", "tflops", "gbps"),
    [("NVIDIA H100 NVL", 60, 3900), ("NVIDIA H200", 67, 4800), ("NVIDIA L40S", 91.6, 864), ("NVIDIA A10G", 35, 600)],
)
def test_the_peak_is_the_products_own_and_is_printed(run, write, device, tflops, gbps):
    path = write(wide(Launch(WORK | {"device": device}, cc="")))
    roofline = frx.analyze(path).kernels[0].roofline
    assert (roofline.mfu, roofline.bandwidth.value) == pytest.approx((4 / tflops, gbps * 1e9))
    assert f"{tflops} TFLOP/s from gpu_specs" in run("analyze", path).out


@pytest.mark.parametrize("device", [{"device": "Acme 9000"}, {}])
def test_an_unknown_card_gets_no_figure_that_needs_a_peak(run, write, device):
    path = write(wide(Launch(WORK | device, cc="")))
    report, out = frx.analyze(path), run("analyze", path).out
    assert (report.gpus[0].rulebook, report.gpus[0].peaks, report.kernels[0].roofline.mfu) == ("ampere", {}, None)
    assert "Ampere's thresholds" in out
    assert "MFU" not in out


def test_a_tensor_kernel_gets_no_mfu_from_its_fp32_instructions(write):
    assert frx.analyze(write(wide(Launch(WORK | {"tensor": 70.0}))), gpu_model="A10").kernels[0].roofline is None


def test_a_rate_above_the_peak_is_a_note_and_no_mfu(write):
    report = frx.analyze(write(wide(Launch(WORK | {"ns": 100_000}, cc=""))), gpu_model="T4")
    assert report.kernels[0].roofline.mfu is None
    assert "above_peak" in note_ids(report)


def test_the_files_product_wins_within_a_name_and_else_the_commonest(write):
    named = frx.analyze(write(wide(Launch(WORK | {"device": "NVIDIA H100 PCIe"}, cc="9.0"))), gpu_model="H100")
    bare = frx.analyze(write(wide(Launch(WORK, cc="9.0"))), gpu_model="H100")
    assert (named.gpus[0].peaks["fp32"].value, bare.gpus[0].peaks["fp32"].value) == pytest.approx((51.2e12, 66.9e12))
    assert not {"gpu_assumed", "gpu_mismatch"} & {*note_ids(named)}
    assert "gpu_assumed" in note_ids(bare)


def test_a_flag_that_contradicts_the_file_is_warned_of(run, write):
    result = run("analyze", write(wide()), "--gpu-model", "H100", "--json")
    assert "contradicts" in result.err
    assert result.json["gpus"][0]["rulebook"] == "hopper"


def test_an_arch_profile_overrides_the_peaks(run, write):
    profile = write("profiles: {h100: {peak_fp32_tflops: 60.0, peak_memory_bw_gbps: 3900.0}}", "arch.yaml")
    path = write(wide(Launch(WORK, cc="9.0")))
    for command in (["analyze"], ["profile", "--ncu"], ["explain", "--prompt-only"]):
        out = run(*command, path, "--gpu-model", "H100", "--arch-profile", profile).out
        assert "6.7% of the FP32 peak, 60 TFLOP/s from arch.yaml" in out


def test_two_gpus_in_one_file_keep_their_own_limits(write):
    values = {"ns": 10**6, "sm": 20.0, "dram": 20.0, "theoretical": 37.5}
    report = frx.analyze(write(wide(Launch(values, cc="9.0"), Launch(values, cc="8.9"))))
    assert {report.gpus[k.gpu].cc: k.primary for k in report.kernels} == {"9.0": "occupancy_limited", "8.9": None}


@pytest.mark.parametrize(
    ("option", "value", "wanted"),
    [
        ("--gpu-model", "H1000", 'did you mean "H100"'),
        ("--arch-profile", "nothing.yaml", "cannot read nothing.yaml"),
        ("--config", "nothing.yaml", "cannot read nothing.yaml"),
        ("--rules", "nothing", "does not exist"),
        ("--set", "sector_wast=1", 'did you mean "sector_waste"'),
        ("--set", "sector_waste=40", "ratio from 0 to 1"),
        ("--set", "sector_waste", "NAME=NUMBER"),
        ("--kernel", "(", "not a regular expression"),
        ("--kernel", "gemm", "no kernel matches"),
    ],
)
def test_a_mistyped_option_is_refused(run, write, option, value, wanted):
    run("analyze", write(wide(Launch(STRIDED))), option, value).refused(wanted)


@pytest.mark.parametrize(
    "text",
    [
        "profiles: {h100: {peak_fp32_tflop: 60}}",
        "profiles: {h1000: {peak_fp32_tflops: 60}}",
        "peak_fp32_tflops: -1",
        "[",
    ],
)
def test_a_mistake_inside_an_arch_profile_is_refused_with_its_place(run, write, text):
    run("analyze", write(wide()), "--arch-profile", write(text, "arch.yaml")).refused("arch.yaml:")


DRIVER_NAMES = (
    "H200 NVL; GH200 120GB; GH200 144G HBM3e; A800-SXM4-80GB; H20; H20-3e; H800; L20; L40; A30; B300 SXM6 AC; GB200; "
    "GB300; GB10; Orin; GeForce RTX 4090 D; GeForce RTX 4080 SUPER; GeForce RTX 5070 Ti; RTX A4000; A4000; "
    "RTX 6000 Ada Generation; RTX PRO 6000 Blackwell Server Edition; Tesla V100S-PCIE-32GB"
)


@pytest.mark.parametrize("name", DRIVER_NAMES.split("; "))
def test_a_current_product_is_found_by_its_driver_name_with_peaks(setup, name):
    product = setup.book.specs.named(f"NVIDIA {name}")[0]
    assert ({"fp32", "bandwidth"} <= {*product.peaks}, product.source != "name only") == (True, True)


def test_no_product_has_a_peak_that_its_sms_could_not_reach(setup):
    specs = setup.book.specs
    for product in specs.products.values():
        assert "bandwidth" in product.peaks, product.name
        if product.sms and "fp32" in product.peaks:
            clock = product.peaks["fp32"] / (2 * product.sms * specs.capabilities[product.cc].fp32_lanes)
            assert 0.6e9 < clock < 2.7e9, product.name


def test_a_mig_slice_has_its_share_of_the_peaks(setup):
    """A device dump of this slice has 16 SMs at 1.98 GHz, and 419 GB/s."""
    name = "NVIDIA H100 80GB HBM3 MIG 1g.10gb"
    peaks = resolve_gpu(ReportedGpu(name, "9.0", 16), setup).peaks
    assert (peaks["fp32"].value, peaks["bandwidth"].value) == pytest.approx((16 * 256 * 1.98e9, 419e9), rel=0.01)
    half = resolve_gpu(ReportedGpu("NVIDIA A100-SXM4-40GB MIG 3g.20gb"), setup)
    assert (half.cc, half.peaks["bandwidth"].value) == ("8.0", 1555e9 / 2)
    flagged = replace(setup, model=setup.book.specs.model("H100"))
    assert resolve_gpu(ReportedGpu(name, "9.0", 16), flagged).notes == ()
