"""Where things go in the HTML report's plots."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from frx.report.model import Kernel, Roofline
from frx.rulebook.gpu import Peak

LEFT, RIGHT, TOP, BOTTOM = 92, 624, 14, 286
_MOST_POINTS = 60


@dataclass(frozen=True)
class LogAxis:
    low: int  # powers of ten
    high: int
    start: float
    end: float

    @staticmethod
    def around(values: Sequence[float], start: float, end: float) -> LogAxis:
        return LogAxis(math.floor(math.log10(min(values) / 1.5)), math.ceil(math.log10(max(values) * 1.5)), start, end)

    def at(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (math.log10(value) - self.low) / (self.high - self.low), 1)

    @property
    def ticks(self) -> list[float]:
        return [10.0**power for power in range(self.low, self.high + 1, 1 + (self.high - self.low) // 8)]


@dataclass(frozen=True)
class RooflinePlot:
    x: LogAxis
    y: LogAxis
    points: list[tuple[Kernel, float, float]]
    roofs: list[tuple[str, Peak, list[tuple[float, float]]]]
    bandwidth: Peak | None


class _Point(NamedTuple):
    kernel: Kernel
    roofline: Roofline
    intensity: float
    rate: float


def roofline_plot(kernels: Sequence[Kernel]) -> RooflinePlot | None:
    """Plot the kernels of one GPU, since another has other roofs."""
    points = [
        _Point(kernel, roofline, roofline.intensity, roofline.flops)
        for kernel in kernels
        if (roofline := kernel.roofline) and roofline.intensity and roofline.flops
    ]
    if not points:
        return None
    points = [point for point in points if point.kernel.gpu == points[0].kernel.gpu][:_MOST_POINTS]
    rooflines = [point.roofline for point in points]
    peaks = {one.precision: (one.peak, one.ridge) for one in rooflines if one.peak and one.ridge}
    x = LogAxis.around([point.intensity for point in points] + [ridge for _, ridge in peaks.values()], LEFT, RIGHT)
    y = LogAxis.around([point.rate for point in points] + [peak.value for peak, _ in peaks.values()], BOTTOM, TOP)
    roofs = []
    for precision, (peak, ridge) in peaks.items():
        slope = peak.value / ridge
        foot = max(10.0**x.low, 10.0**y.low / slope)
        corners = ((foot, foot * slope), (ridge, peak.value), (10.0**x.high, peak.value))
        roofs.append((precision, peak, [(x.at(across), y.at(up)) for across, up in corners]))
    placed = [(point.kernel, x.at(point.intensity), y.at(point.rate)) for point in points]
    return RooflinePlot(x, y, placed, roofs, rooflines[0].bandwidth)


def round_ticks(highest: float) -> list[float]:
    """Return round values from 0 to at least `highest`."""
    unit = 10.0 ** math.floor(math.log10(max(highest, 1e-12) / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 5 >= highest)
    return [step * at for at in range(max(math.ceil(highest / step), 1) + 1)]
