"""Figures from alternating rounds. On a noisy machine only a ratio within a round means much."""

import statistics
from collections import defaultdict


class Rounds:
    def __init__(self) -> None:
        self.figures: dict[str, list[float]] = defaultdict(list)

    def add(self, name: str, figure: float) -> None:
        self.figures[name].append(figure)

    def median(self, name: str) -> float:
        return statistics.median(self.figures[name])

    def add_least(self, name: str, among: list[str]) -> None:
        """Adds, under `name`, the least of those figures in each round."""
        self.figures[name] = [
            min(own) for own in zip(*(self.figures[it] for it in among), strict=True)
        ]

    def ratio(self, over: str, under: str) -> str:
        ratios = [a / b for a, b in zip(self.figures[over], self.figures[under], strict=True)]
        return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
