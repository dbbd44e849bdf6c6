"""Writes a caller's labels into a dataset folder. Every form goes through the one reader of CSV."""

import csv
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _native
from .errors import Error, InvalidOptionError

COLUMNS = ["video", "start_s", "end_s", "verb", "noun", "split"]


def write_labels(folder: Path, labels: Any, videos: list[str], *, are_all_test: bool) -> None:
    """Keeps only the labels of `videos`, so that one file serves both to fit and to evaluate."""
    if labels is None:
        raise InvalidOptionError("the videos have no labels. Give `labels`.")
    is_file = isinstance(labels, str | os.PathLike)
    source = labels if is_file else write_rows(folder / "given.csv", labels)
    try:
        others = _native.copy_labels(source, folder / "labels.csv", videos, are_all_test)
    except Error as error:
        if is_file:
            raise
        message = str(error).replace(str(source), "labels")
        message = re.sub(r"^labels: line (\d+)", lambda it: f"labels[{int(it[1]) - 2}]", message)
        raise type(error)(message) from None
    if others:
        names = ", ".join(sorted(others))
        warnings.warn(
            f"the labels of videos that were not given are left out: {names}", stacklevel=5
        )


def write_rows(path: Path, labels: Any) -> Path:
    # A table of pandas would give its columns' names in place of its rows.
    rows = labels.to_dict("records") if hasattr(labels, "to_dict") else labels
    rows = [[None if is_missing(cell) else cell for cell in cells_of(row)] for row in rows]
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return path


def cells_of(row: Sequence[Any] | Mapping[str, Any]) -> list[Any]:
    """Gives a label's values in the order of `COLUMNS`. The split may be left out."""
    if isinstance(row, Mapping):
        cells = [row[column] for column in COLUMNS if column in row]
        is_whole = all(column in row for column in COLUMNS[:-1])
    else:
        cells = [] if isinstance(row, str) else list(row)
        is_whole = len(cells) in (len(COLUMNS) - 1, len(COLUMNS))
    if not is_whole:
        raise InvalidOptionError(f"a label cannot be {row!r}. Give {', '.join(COLUMNS[:-1])}.")
    return cells + [None] * (len(COLUMNS) - len(cells))


def is_missing(cell: object) -> bool:
    """NaN and pandas' NA stand for an empty cell, and must not become a noun."""
    return not isinstance(cell, str) and str(cell) in ("nan", "<NA>")
