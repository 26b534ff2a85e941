import sys

import pytest

from tests.support.places import ROOT
from tests.support.skips import NO_CORPUS


@pytest.mark.parametrize(
    ("test", "is_allowed"),
    [
        ("def test_it(): pytest.skip('no tool')", False),
        ("@pytest.mark.skipif(True, reason='no tool')\ndef test_it(): pass", False),
        ("pytest.importorskip('no_such_tool')", False),
        ("@pytest.mark.gpu\ndef test_it(): pytest.skip('no GPU')", True),
        (f"def test_it(): pytest.skip({NO_CORPUS!r})", True),
    ],
)
def test_ci_fails_on_a_skip_unless_it_is_for_a_gpu_or_the_corpus(project, test, is_allowed):
    project.write("test_one.py", f"import pytest\n{test}")
    project.environment |= {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = project.run(sys.executable, "-m", "pytest", "-p", "tests.support.skips", "--no-skips")
    assert (result.status == 0, "does not allow" in result.out) == (is_allowed, not is_allowed)
