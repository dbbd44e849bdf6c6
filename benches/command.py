"""Running the `forelook` binary from a script."""

import json
import subprocess
from pathlib import Path
from typing import Any


def ask(forelook: str, *arguments: str | Path) -> Any:
    """The last record that the command prints."""
    output = subprocess.check_output([forelook, "--quiet", *arguments])
    return json.loads(output.splitlines()[-1])
