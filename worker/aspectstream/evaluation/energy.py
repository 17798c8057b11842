"""The energy that the machine's NVIDIA GPUs use, from their own counters."""

import pynvml

_MILLIJOULES_PER_MILLIWATT_HOUR = 3600


class EnergyMeter:
    def __init__(self) -> None:
        try:
            pynvml.nvmlInit()
            count = pynvml.nvmlDeviceGetCount()
            self._gpus = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(count)]
            self._reading = self._read()
        except pynvml.NVMLError:
            self._gpus = []

    def lap(self) -> float | None:
        """Milliwatt-hours since the last lap, or None where there is no counter."""
        if not self._gpus:
            return None
        earlier, self._reading = self._reading, self._read()
        return (self._reading - earlier) / _MILLIJOULES_PER_MILLIWATT_HOUR

    def _read(self) -> int:
        return sum(map(pynvml.nvmlDeviceGetTotalEnergyConsumption, self._gpus))
