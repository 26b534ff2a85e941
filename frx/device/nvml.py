"""GPU health through NVML. Each field fails alone, to None."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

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


class Nvml:
    def __init__(self) -> None:
        import pynvml

        self._api = pynvml
        self.cards: list[Card] = []
        self._is_open = self._ask(lambda: pynvml.nvmlInit() or True)
        for index in range((self._is_open and self._ask(pynvml.nvmlDeviceGetCount)) or 0):
            if handle := self._ask(pynvml.nvmlDeviceGetHandleByIndex, index):
                self.cards.append(self._card(handle, f"GPU {index}"))

    def _ask(self, call: Callable[..., Any], *arguments: Any) -> Any:
        with contextlib.suppress(Exception):  # not all are NVMLErrors: a bad name, or a driver older than pynvml
            value = call(*arguments)
            return value.decode() if isinstance(value, bytes) else value
        return None

    def _card(self, handle: Any, otherwise: str) -> Card:
        uuid = self._ask(self._api.nvmlDeviceGetUUID, handle) or otherwise
        return Card(handle, uuid, self._ask(self._api.nvmlDeviceGetName, handle))

    def visible(self, environment: Mapping[str, str]) -> tuple[list[Card], bool]:
        """The GPUs that CUDA will see, and whether that is a guess: CUDA's order need not be NVML's."""
        if (given := environment.get("CUDA_VISIBLE_DEVICES")) is None:
            return list(self.cards), len(self.cards) > 1
        cards, guessed = [], False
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
        """Empty in a container, whose process numbers NVML does not know."""
        running = self._api.nvmlDeviceGetComputeRunningProcesses
        return [card for card in self.cards if any(one.pid in pids for one in self._ask(running, card.handle) or ())]

    def sample(self, card: Card) -> list[Any]:
        api, ask, handle = self._api, self._ask, card.handle
        rates, memory = ask(api.nvmlDeviceGetUtilizationRates, handle), ask(api.nvmlDeviceGetMemoryInfo, handle)
        power = ask(api.nvmlDeviceGetPowerUsage, handle)
        reasons = ask(lambda: api.nvmlDeviceGetCurrentClocksEventReasons(handle))
        reasons = ask(lambda: api.nvmlDeviceGetCurrentClocksThrottleReasons(handle)) if reasons is None else reasons
        return [
            card.uuid,
            card.name and card.name.replace(",", " "),
            *((rates.gpu, rates.memory) if rates else (None, None)),
            *((memory.used >> 20, memory.total >> 20) if memory else (None, None)),
            None if power is None else power / 1000,
            ask(api.nvmlDeviceGetTemperature, handle, api.NVML_TEMPERATURE_GPU),
            ask(api.nvmlDeviceGetClockInfo, handle, api.NVML_CLOCK_SM),
            ask(api.nvmlDeviceGetMaxClockInfo, handle, api.NVML_CLOCK_SM),
            None if reasons is None else f"0x{reasons:016x}",
        ]

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._ask(self._api.nvmlShutdown)
