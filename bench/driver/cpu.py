"""CPU time by group of processes, which shows where a slow case spends the machine."""

import contextlib
from collections.abc import Mapping

import psutil


def _seconds_used(leader: int) -> float:
    """Counts descendants too, also those that have ended."""
    process = psutil.Process(leader)
    total = 0.0
    for member in process, *process.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            times = member.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


class Usage(dict[str, float]):
    def __str__(self) -> str:
        return "CPU seconds: " + ", ".join(f"{name} {seconds:.2f}" for name, seconds in self.items())


class Meter:
    """Starts at once. `leaders` maps each group's name to the id of its first process."""

    def __init__(self, leaders: Mapping[str, int]) -> None:
        self._starts = {name: (leader, _seconds_used(leader)) for name, leader in leaders.items()}

    def read(self) -> Usage:
        return Usage({name: _seconds_used(leader) - start for name, (leader, start) in self._starts.items()})
