"""On the workload's PYTHONPATH: starts the recorder, and then runs the sitecustomize that this one hides."""

import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _start_recorder() -> None:
    """Load the recorder under a name of its own, since the workload may have no frx, or another version of it."""
    package = os.path.dirname(_HERE)
    spec = importlib.util.spec_from_file_location(
        "_frx_recorder", os.path.join(package, "__init__.py"), submodule_search_locations=[package]
    )
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.start_from_environment()


def _run_hidden() -> None:
    this = sys.modules.pop("sitecustomize")
    if importlib.util.find_spec("sitecustomize"):
        importlib.import_module("sitecustomize")
    else:
        sys.modules["sitecustomize"] = this


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
if os.environ.get("FRX_RECORDER") and "_frx_recorder" not in sys.modules:
    try:
        _start_recorder()
    except Exception as error:
        sys.modules.pop("_frx_recorder", None)
        sys.stderr.write("frx: the recorder cannot start in " + sys.executable + ": " + repr(error) + "\n")
        if os.environ.get("FRX_SCRATCH"):  # a trial must not run with its files unprotected
            os._exit(1)
_run_hidden()
