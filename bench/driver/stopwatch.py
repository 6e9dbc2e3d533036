"""Times single calls and bulk jobs, and keeps the figures by name."""

import statistics
import time
import traceback
from collections.abc import Callable

from driver.report import Report, amount

Action = Callable[[], object]


def milliseconds(action: Action) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def median_milliseconds(action: Action, times: int = 5) -> float:
    return statistics.median(milliseconds(action) for _ in range(times))


class Stopwatch:
    """An action that fails is reported, and the others still run."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.figures: dict[str, tuple[float, str]] = {}

    def call(self, name: str, action: Action, times: int = 5) -> None:
        self._keep(name, lambda: median_milliseconds(action, times), "ms")

    def bulk(self, name: str, items: int, action: Action) -> None:
        self._keep(name, lambda: milliseconds(action) * 1000 / items, "µs each")

    def _keep(self, name: str, measure: Callable[[], float], unit: str) -> None:
        try:
            self.figures[name] = measure(), unit
        except Exception:
            self._report.add_failure(name, traceback.format_exc(limit=-1))
        else:
            print(f"  {name}: {amount(*self.figures[name])}")
