"""`doctor` and `ncu_command`, which look at the tools of this machine."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from frx.api.call import Call
from frx.api.options import Command, NcuRuleOptions, PathLike, words_of
from frx.collect.ncu_command import PLACEHOLDER, PROFILE_SUFFIXES, with_environment
from frx.collect.ncu_plan import plan_profile
from frx.device.tools import find_ncu, find_program, why_no_ncu
from frx.outputs import check_output, protect, protecting_inputs
from frx.rulebook.ncu_metrics import FULL

if TYPE_CHECKING:
    from frx.device.doctor import ToolStatus


@dataclass(frozen=True)
class NcuCommand:
    preset: str
    description: str
    chips: tuple[str, ...]
    metrics: tuple[str, ...]
    sections: tuple[str, ...]
    command: tuple[str, ...]
    shell: str  # the command, quoted


def doctor() -> list[ToolStatus]:
    """Return the state of each optional tool, and how to mend it."""
    from frx.device.doctor import examine
    from frx.sources.ncu.log import PERMISSION_REMEDY

    return examine(PERMISSION_REMEDY)


@protecting_inputs()
def ncu_command(
    workload: Command = (), *, preset: str = FULL, output: PathLike | None = None, **options: Unpack[NcuRuleOptions]
) -> NcuCommand:
    """Return the ncu command that collects what the rules read. With `output`, its `shell` form writes there."""
    call = Call(options, NcuRuleOptions)
    program, *arguments = words_of(workload or PLACEHOLDER)
    protect(workload)
    ncu = find_ncu()
    plan = plan_profile(call.setup, preset, call.ncu_filters, ncu)
    if output:
        check_output(Path(output), PROFILE_SUFFIXES)
    for note in plan.notes:
        call.note(note)
    # sudo searches neither the toolkit's folder nor a virtual environment's.
    found = find_program(program)
    if workload and not found:
        call.warn(f"{program} was not found here, so its path is left as given")
    if not ncu:
        call.warn(f"{why_no_ncu()}; under sudo, ncu needs its full path")
    words = with_environment([str(ncu or "ncu"), *plan.options, str(found or program), *arguments])
    shell = shlex.join(words)
    if output:
        shell += f" > {shlex.quote(str(output))}"
    return NcuCommand(
        preset=preset,
        description=call.setup.book.presets[preset],
        chips=plan.chips,
        metrics=tuple(plan.request.metrics),
        sections=tuple(plan.request.sections),
        command=tuple(words),
        shell=shell,
    )
