"""GPU health through NVML. Each field fails alone, to None."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

# As nvidia-smi names them, so that one reader serves both.
COLUMNS = (
    "uuid", "name", "utilization.gpu [%]", "utilization.memory [%]", "memory.used [MiB]", "memory.total [MiB]",
    "power.draw [W]", "temperature.gpu", "clocks.sm [MHz]", "clocks.max.sm [MHz]", "clocks_event_reasons.active",
)  # fmt: skip


@dataclass(frozen=True)
class Card:
    handle: Any
    uuid: str
    name: str | None


class GpuSample(NamedTuple):
    """One sample of a GPU, in the order and the units of COLUMNS."""

    uuid: str
    name: str | None
    gpu_percent: int | None
    memory_percent: int | None
    used_mib: int | None
    total_mib: int | None
    power_w: float | None
    temperature: int | None
    sm_clock_mhz: int | None
    max_sm_clock_mhz: int | None
    clock_event_reasons: str | None  # a bit mask, in hexadecimal


class Nvml:
    def __init__(self) -> None:
        import pynvml

        self._api = pynvml
        self.cards: list[Card] = []
        self._is_open = False
        with contextlib.suppress(Exception):
            pynvml.nvmlInit()
            self._is_open = True
        if not self._is_open:
            return
        for index in range(self._ask(pynvml.nvmlDeviceGetCount) or 0):
            if handle := self._ask(pynvml.nvmlDeviceGetHandleByIndex, index):
                self.cards.append(self._card(handle, f"GPU {index}"))

    def _ask(self, call: Callable[..., Any], *arguments: Any) -> Any:
        with contextlib.suppress(Exception):  # not all are NVMLErrors: a bad name, or a driver older than pynvml
            value = call(*arguments)
            return value.decode() if isinstance(value, bytes) else value
        return None

    def _card(self, handle: Any, fallback_uuid: str) -> Card:
        uuid = self._ask(self._api.nvmlDeviceGetUUID, handle) or fallback_uuid
        return Card(handle, uuid, self._ask(self._api.nvmlDeviceGetName, handle))

    def visible(self, environment: Mapping[str, str]) -> tuple[list[Card], bool]:
        """Return the GPUs that CUDA will see, and whether that is a guess: CUDA's order need not be NVML's."""
        if (given := environment.get("CUDA_VISIBLE_DEVICES")) is None:
            return list(self.cards), len(self.cards) > 1
        cards = []
        guessed = False
        for entry in (part.strip() for part in given.split(",")):
            if entry.startswith("MIG-") and (handle := self._ask(self._api.nvmlDeviceGetHandleByUUID, entry)):
                found = [self._card(handle, entry)]
            elif entry.isdecimal():
                found = self.cards[int(entry) : int(entry) + 1]
                guessed |= len(self.cards) > 1 and environment.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID"
            else:
                found = [card for card in self.cards if entry and card.uuid.startswith(entry)]
            if len(found) != 1:  # CUDA stops at the first entry that it cannot use
                break
            cards += found
        return cards, guessed

    def capability(self, card: Card) -> str | None:
        numbers = self._ask(self._api.nvmlDeviceGetCudaComputeCapability, card.handle)
        return f"{numbers[0]}.{numbers[1]}" if numbers else None

    def used_by(self, pids: Collection[int]) -> list[Card]:
        """Return the GPUs that these processes use: none in a container, whose process ids NVML does not know."""
        running = self._api.nvmlDeviceGetComputeRunningProcesses
        return [card for card in self.cards if any(one.pid in pids for one in self._ask(running, card.handle) or ())]

    def sample(self, card: Card) -> GpuSample:
        api = self._api
        rates = self._ask(api.nvmlDeviceGetUtilizationRates, card.handle)
        memory = self._ask(api.nvmlDeviceGetMemoryInfo, card.handle)
        milliwatts = self._ask(api.nvmlDeviceGetPowerUsage, card.handle)
        reasons = self._clock_event_reasons(card)
        return GpuSample(
            uuid=card.uuid,
            name=card.name and card.name.replace(",", " "),
            gpu_percent=rates.gpu if rates else None,
            memory_percent=rates.memory if rates else None,
            used_mib=memory.used >> 20 if memory else None,
            total_mib=memory.total >> 20 if memory else None,
            power_w=None if milliwatts is None else milliwatts / 1000,
            temperature=self._ask(api.nvmlDeviceGetTemperature, card.handle, api.NVML_TEMPERATURE_GPU),
            sm_clock_mhz=self._ask(api.nvmlDeviceGetClockInfo, card.handle, api.NVML_CLOCK_SM),
            max_sm_clock_mhz=self._ask(api.nvmlDeviceGetMaxClockInfo, card.handle, api.NVML_CLOCK_SM),
            clock_event_reasons=None if reasons is None else f"0x{reasons:016x}",
        )

    def _clock_event_reasons(self, card: Card) -> Any:
        """Ask by the call's newer name, and then by its older one. Either may be missing from pynvml."""
        reasons = self._ask(lambda: self._api.nvmlDeviceGetCurrentClocksEventReasons(card.handle))
        if reasons is None:
            reasons = self._ask(lambda: self._api.nvmlDeviceGetCurrentClocksThrottleReasons(card.handle))
        return reasons

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._ask(self._api.nvmlShutdown)
