"""Figures, printed as they come and again as a Markdown table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A bound on a figure or, where `of` names a baseline, on the ratio to that baseline."""

    bound: float
    is_floor: bool
    of: str = ""
    baseline: float | None = None

    def describe(self, unit: str) -> str:
        sign = "≥" if self.is_floor else "≤"
        if not self.of:
            return f"{sign} {amount(self.bound, unit)}"
        measured = "" if self.baseline is None else f" ({amount(self.baseline, unit)})"
        return f"{sign} {self.bound:g}× {self.of}{measured}"

    def judge(self, value: float) -> tuple[str, str]:
        """The ratio to the baseline, if there is one, and the verdict."""
        if self.of and self.baseline is None:
            return "", "not compared"
        scale = 1 if self.baseline is None else self.baseline
        met = value >= self.bound * scale if self.is_floor else value <= self.bound * scale
        return f"{value / scale:.2f}×" if self.of and scale > 0 else "", "met" if met else "missed"


def at_least(bound: float, of: str = "", baseline: float | None = None) -> Target:
    return Target(bound, True, of, baseline)


def at_most(bound: float, of: str = "", baseline: float | None = None) -> Target:
    return Target(bound, False, of, baseline)


def amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number}{unit}" if unit[:1] in "/%" else f"{number} {unit}"


class Report:
    def __init__(self) -> None:
        self._rows: list[tuple[str, ...]] = []
        self._features: list[tuple[str, ...]] = []

    def add(self, name: str, value: float, unit: str, target: Target | None = None, *, note: object = "") -> None:
        figure = amount(value, unit)
        judged = (target.describe(unit), *target.judge(value)) if target else ("", "", "")
        self._rows.append((name, figure, *judged))
        print("  " + "; ".join(filter(None, (f"{name}: {figure}", *judged, str(note)))))

    def add_feature(self, name: str, small: float, large: float, unit: str) -> None:
        """Features have no targets. What matters is how their time grows with the input."""
        self._features.append((name, amount(small, unit), amount(large, unit), f"{large / small:.2f}×"))

    def add_failure(self, name: str, reason: str) -> None:
        self._rows.append((name, "", "", "", "failed"))
        print(f"  {name} failed: {reason}")

    @property
    def has_failures(self) -> bool:
        return any(row[-1] == "failed" for row in self._rows)

    def tables(self) -> str:
        features = _table(("Feature", "Small", "Large", "Ratio"), self._features)
        cases = _table(("Case", "Figure", "Target", "Ratio", "Result"), self._rows)
        return "\n\n".join(filter(None, (features, cases)))


def _table(headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [headings, ("---",) * len(headings), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
