"""Say how far a search over a training script could check time, loss and memory."""

from __future__ import annotations

from frx.table.table import Note
from frx.tune.loss import LossCheck
from frx.tune.runs import Measured, TrialSteps

_FIRST_EPOCH_ONLY = (
    "No epoch was seen to end. Evaluation, restarts of workers and a dataset's own cache can make the whole job gain "
    "less, or even lose."
)


def checks_made(baseline: Measured, window: TrialSteps, loss: LossCheck, noise: float) -> dict[str, str]:
    """Describe each check. `noise` is the largest distance between the losses of two runs of the baseline."""
    return {
        "time": _time_covered(window, baseline.epoch_steps),
        "loss": _loss_checked(baseline, loss, noise),
        "GPU memory": "recorded" if baseline.gpu_memory else "not measured",
    }


def epoch_note(window: TrialSteps, epoch_steps: int | None) -> Note | None:
    """Return a warning if the trials never got past the first epoch."""
    if epoch_steps and epoch_steps < window.total:
        return None
    return Note("first_epoch_only", _FIRST_EPOCH_ONLY)


def _time_covered(window: TrialSteps, epoch_steps: int | None) -> str:
    steps = f"steps {window.warm_up + 1} to {window.total}"
    if epoch_steps and window.warm_up % epoch_steps == 0 and window.steps % epoch_steps == 0:
        return f"{steps}, which are whole epochs, with all that runs between them"
    return f"only {steps}"


def _loss_checked(baseline: Measured, check: LossCheck, noise: float) -> str:
    if all(loss is None for loss in baseline.losses):
        return "not checked: the script calls backward() on no single loss"
    if not check.enabled:
        return "not compared (--no-quality-checks)"
    if noise > check.tight:
        return f"compared loosely: two runs of the baseline differ by {noise:.1%}; seed the script"
    return "compared step by step with the baseline's"
