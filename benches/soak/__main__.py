"""Lets the folder be run as a script."""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from soak.cli import main

sys.exit(main())
