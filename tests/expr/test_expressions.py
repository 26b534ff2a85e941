import math

import numpy as np
import pytest

from frx.expr.evaluate import evaluate, unknown_names
from frx.expr.syntax import ExpressionError, parse
from frx.expr.units import check_units

NAN = math.nan


class OneRow:
    size = 1

    def column(self, name):
        values = {"a.two": 2.0, "zero": 0.0, "gone": NAN, "lost": NAN, "word": "gemm", "no_word": None}
        return np.array([values[name]], dtype=object if "word" in name else float)


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("1e3 + a.two ** 3 // 3 % 5", 1002),
        ("1 < a.two <= 2", 1),
        ("gone > 1", NAN),
        ("not gone > 1", NAN),
        ("gone != 1", NAN),
        ("gone > 1 and zero > 1", 0),
        ("gone > 1 or a.two > 1", 1),
        ("gone > 1 or zero > 1", NAN),
        ("gone * 0", NAN),
        ("gone ** 0", NAN),
        ("a.two / zero", NAN),
        ("min(gone, 1)", NAN),
        ("min_known(gone, 1)", 1),
        ("first(gone, zero, 5)", 0),
        ("known(gone)", 0),
        ("1 if gone > 0 else 2", NAN),
        ("matches(word, '^ge')", 1),
        ("matches(no_word, '^ge')", NAN),
        ("no_word == 'gemm'", NAN),
        ("known(word if zero > 1 else unknown)", 0),
    ],
)
def test_unknown_never_becomes_a_value(source, wanted):
    np.testing.assert_equal(evaluate(parse(source), OneRow())[0], wanted)


def test_only_the_facts_that_would_decide_are_blamed():
    assert unknown_names(parse("gone > 1 and (a.two > 1 or lost > 1)"), OneRow(), 0) == ["gone"]


@pytest.mark.parametrize(
    "source",
    [
        "__import__('os')",
        "a.b()",
        "(1).real",
        "a[0]",
        "[x for x in a]",
        "lambda: 1",
        "f'{a}'",
        "a := 1",
        "1 +",
        "-" * 3000 + "1",
    ],
)
def test_python_beyond_the_whitelist_is_refused(source):
    with pytest.raises(ExpressionError):
        parse(source)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("share > 80", "write 0.8"),
        ("time > size", "mixes seconds with bytes"),
        ("share + 1", "true or false is needed"),
    ],
)
def test_unit_mistakes_are_named(source, complaint):
    units = {"share": "ratio", "time": "s", "size": "bytes"}
    assert complaint in str(check_units(parse(source), units.get, "bool")[0])
