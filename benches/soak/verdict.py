"""What a soak has found."""

from typing import Any


class Failure(Exception):
    """The soak cannot go on."""


class Verdict:
    """Failed checks are gathered, so that one long run shows them all."""

    def __init__(self) -> None:
        self.report: dict[str, Any] = {}
        self.failures: list[str] = []

    def require(self, holds: object, failure: str) -> None:
        if not holds:
            self.failures.append(failure)

    def require_equal(self, what: str, found: object, expected: object) -> None:
        self.require(found == expected, f"{what}: {found}, where {expected} was expected")
