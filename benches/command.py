"""Running the `forelook` binary from a script."""

import json
import subprocess
from pathlib import Path
from typing import Any


def records(forelook: str, *arguments: str | Path) -> list[Any]:
    """Every record that the command prints."""
    output = subprocess.check_output([forelook, "--quiet", *arguments])
    return [json.loads(line) for line in output.splitlines()]


def ask(forelook: str, *arguments: str | Path) -> Any:
    """The last of them."""
    return records(forelook, *arguments)[-1]
