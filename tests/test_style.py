"""Two habits that make code short and hard to read, and that ruff has no rule for."""

import ast
import re

import pytest

from tests.support.places import ROOT

TRUTH_BY_NAME = re.compile(r"bool|any|all|isinstance|startswith|endswith|(is|has|uses)_\w+")


def is_a_truth_value(node):
    if isinstance(node, ast.Compare | ast.BoolOp) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)):
        return True
    name = ast.unparse(node.func if isinstance(node, ast.Call) else node).rpartition(".")[2]
    return bool(TRUTH_BY_NAME.fullmatch(name))


def is_a_sequence(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_text or isinstance(node, ast.List | ast.Tuple | ast.JoinedStr)


def compressed_lines(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.IfExp) and sum(isinstance(inner, ast.IfExp) for inner in ast.walk(node)) > 1:
            yield node.lineno
        is_a_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        if is_a_product and is_a_sequence(node.left) and is_a_truth_value(node.right):
            yield node.lineno


@pytest.mark.parametrize("line", ["a if b else c if d else e", "[name] * path.is_file()", "'s' * (count > 1)"])
def test_the_habits_are_recognised(line):
    assert list(compressed_lines(line)) == [1]


def test_the_source_has_no_nested_conditional_and_no_sequence_times_a_truth_value():
    sources = {path.relative_to(ROOT): path.read_text() for path in (ROOT / "frx").rglob("*.py")}
    assert [f"{path}:{line}" for path, source in sources.items() for line in compressed_lines(source)] == []
