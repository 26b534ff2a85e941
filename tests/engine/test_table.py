"""The table is built once, and nothing changes it afterwards."""

import pytest

from frx.engine.join import join
from frx.errors import FrxError
from frx.table.observations import Observations, Rows


def kernels(layer, names, values):
    return Observations([Rows("kernel", layer, names, values, keys=names)], frozenset({layer}))


def test_rows_with_one_key_are_one_row_and_each_value_keeps_its_origin(setup):
    first = kernels("ncu", ["a", "b"], [{"kernel.line": 1}, {"kernel.line": 2}])
    second = kernels("source", ["c", "b", "a"], [{"kernel.line": 30}, {"kernel.line": 20}, {"kernel.line": None}])
    table = join([first, second], setup).table
    lines = [(entity, value, origin) for _, entity, name, value, _, _, origin in table.flat() if name == "kernel.line"]
    assert lines == [("a", 1, "ncu"), ("b", 20, "source"), ("c", 30, "source")]


def test_neither_deriving_nor_a_caller_changes_the_table(setup):
    facts = join([kernels("ncu", ["fill"], [{"kernel.name": "FillFunctor"}])], setup)
    observed = set(facts.table.columns)
    assert facts.derive_all().columns["kernel.framework_setup"].values.tolist() == [1]
    assert set(facts.table.columns) == observed
    with pytest.raises(ValueError, match="read-only"):
        facts.table.columns["kernel.name"].values[0] = "other"
    with pytest.raises(TypeError):
        facts.table.columns["kernel.line"] = None


@pytest.mark.parametrize(
    ("layer", "name", "message"),
    [
        ("ncu", "kernel.nam", 'did you mean "kernel.name"'),
        ("ncu", "step.input", "per step"),
        ("x", "kernel.line", '"x"'),
    ],
)
def test_what_no_rulebook_declares_is_refused(setup, layer, name, message):
    with pytest.raises(FrxError, match=message):
        join([kernels(layer, ["a"], [{name: 1}])], setup)
