import pytest

from tests.support.ncu_files import STREAM, STRIDED, Launch, wide


@pytest.fixture
def compare(run, write):
    def call(*sides):
        return run("compare", *(write(wide(*side), f"{at}.csv") for at, side in enumerate(sides)), "--json").json

    return call


def timed(*micros, name="k"):
    return [Launch(STREAM | {"ns": 1000 * us}, name) for us in micros]


def test_a_renamed_kernel_is_matched_and_its_target_checked(compare):
    (pair,) = compare([Launch(name="v1")], [Launch(STREAM | {"ns": 500_000}, "v2")])["kernels"]
    assert (pair["label"], pair["timing"]["speedup"], pair["resolved"], pair["new"]) == (
        "v1 -> v2",
        2.5,
        ["uncoalesced_access"],
        [],
    )
    assert [(change["fact"], change["after"]) for change in pair["improved"]] == [("gmem.waste", 0)]
    assert [target["met"] for target in pair["targets"]] == [True]


def test_the_other_way_round_is_new_and_slower(compare):
    result = compare([Launch(STREAM | {"ns": 500_000})], [Launch()])
    assert (result["verdict"], result["kernels"][0]["new"], len(result["kernels"][0]["regressed"])) == (
        "slower",
        ["uncoalesced_access"],
        1,
    )


def test_a_finding_whose_counters_are_gone_is_not_resolved(compare):
    result = compare([Launch()], [Launch({"ns": STRIDED["ns"]})])
    (pair,) = result["kernels"]
    assert (pair["resolved"], pair["unverified"], pair["targets"][0]["met"]) == ([], ["uncoalesced_access"], None)
    assert "uncoalesced_access" in result["missing"][-1]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ((1000,), (985,), "same"),
        ((1000,), (960,), "faster"),
        ((900, 1000, 1100), (860, 960, 1060), "inconclusive"),
        ((990, 1000, 1010) * 9, (985, 995, 1005) * 9, "same"),
        ((100, 100, 100, 2000) * 25, (170, 170, 170, 3400) * 25, "slower"),
        ((1000,) * 10, (1000,), "same"),
    ],
)
def test_same_is_an_interval_within_two_percent(compare, before, after, verdict):
    assert compare(timed(*before), timed(*after))["verdict"] == verdict


def test_several_unmatched_kernels_are_not_guessed_at(compare):
    result = compare(timed(9, name="a") + timed(9, name="b"), timed(1, name="c") + timed(1, name="d"))
    assert (result["speedup"], result["removed"], result["added"]) == (None, ["a", "b"], ["c", "d"])


def test_more_inputs_are_each_set_against_the_first(compare):
    assert [one["speedup"] for one in compare(timed(800), timed(400), timed(100))["comparisons"]] == pytest.approx(
        [2, 8]
    )


def test_pair_flags_and_a_saved_baseline(run, write):
    before, after = write(wide(*timed(800)), "a.csv"), write(wide(*timed(400)), "b.csv")
    saved = write(run("analyze", before, "--json").out, "a.json")
    for words in (
        ["compare", saved, after],
        ["analyze", "--before", before, "--after", after],
        ["compare", "--baseline", before, "--optimized", after],
    ):
        assert "2x faster" in run(*words).out
    assert run("compare", before).status == 2


@pytest.mark.parametrize(
    ("pair", "wanted"), [("transpose", "1.42x faster"), ("sobel", "19.7x faster"), ("addconst", "Time: same")]
)
def test_nvidias_pairs(run, corpus, pair, wanted):
    assert wanted in run("compare", *sorted(corpus.glob(f"ncu/raw/a4500-{pair}-*"))).out
