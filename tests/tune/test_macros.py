import pytest

from frx.bench.prepare import read_unit
from frx.sources.code.options import StaticOptions
from frx.tune.macros import definitions, redefined

WIDE = " " * 200_000


@pytest.mark.parametrize("noise", ["const " * 30_000, f"const{WIDE}"], ids=["words", "spaces"])
def test_definitions_are_found_among_long_lines(write, noise):
    lines = [f"// {noise};", "#define TILE 8", "const bool small = TILE == 8;", "constexpr int ROWS = 4, TILE = 8;"]
    unit = read_unit(write("\n".join(lines), "tile.cu"), StaticOptions())
    assert [(found.line, found.text) for found in definitions(unit, "TILE")] == [(2, lines[1]), (4, lines[3])]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#define TILE 8  // rows", "#define TILE 32  // rows"),
        (f"# define TILE 4{WIDE}* 2", "# define TILE 32"),
        ("constexpr int TILE = 8;", "constexpr int TILE = 8;"),
    ],
    ids=["comment", "long line", "constant"],
)
def test_only_the_value_of_a_define_changes(before, after):
    assert redefined(before, "TILE", "32") == after
