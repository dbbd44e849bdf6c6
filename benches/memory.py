"""Runs a command, and gives its peak memory with and without the page cache. Linux only.

    memory.py COMMAND...

Features are mapped, so a process's resident size counts pages that the system can drop at any time.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

POLL_S = 0.02


def main(*command: str) -> int:
    own_kb, mapped_kb, start_s = 0, 0, time.perf_counter()
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            sizes = {name: int(kb) for name, kb in re.findall(r"(\w+):\s+(\d+) kB", status)}
            own = sum(sizes.get(name, 0) for name in ("RssAnon", "RssShmem", "VmPTE", "VmSwap"))
            own_kb, mapped_kb = max(own_kb, own), max(mapped_kb, sizes.get("RssFile", 0))
            time.sleep(POLL_S)
    peaks = f"{own_kb / 1024:.0f} MB of its own and {mapped_kb / 1024:.0f} MB of page cache"
    print(f"{time.perf_counter() - start_s:.0f} s, at most {peaks}", file=sys.stderr)
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
