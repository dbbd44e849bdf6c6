"""Times how long `forelook review` takes to open a recording, and to seek in it.

usage: review.py FORELOOK RECORDING --model A [--model B] [--labels FILE]

Opening is from the start of the program until the timeline has come. A seek is to a random time, and
lasts until both the prediction and the picture have come, which the page asks for together. Each
is set beside `forelook run` playing the whole recording, as it had to do to reach a late moment.
"""

import json
import random
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

OPENINGS = 5
SEEKS = 200
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> bytes:
    with OPENER.open(url) as response:
        body: bytes = response.read()
    return body


def seeks_ms(video_url: str, overview: Any) -> list[float]:
    routes = ["moment", "frame"] if overview["has_pictures"] else ["moment"]
    draws, times_ms = random.Random(0), []
    with ThreadPoolExecutor(len(routes)) as pool:
        for _ in range(SEEKS):
            t_s = draws.uniform(overview["lanes"]["start_s"], overview["lanes"]["end_s"])
            started = time.perf_counter()
            list(pool.map(get, [f"{video_url}{route}?t_s={t_s}" for route in routes]))
            times_ms.append(1e3 * (time.perf_counter() - started))
    return sorted(times_ms)


def open_once(command: list[str], is_last: bool) -> tuple[float, Any, list[float]]:
    started = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as review:
        try:
            lines: Iterable[str] = review.stderr or []
            url = next(line for line in lines if "Review: " in line).split()[-1] + "videos/0/"
            overview = json.loads(get(url + "overview"))
            open_s = time.perf_counter() - started
            return open_s, overview, seeks_ms(url, overview) if is_last else []
        finally:
            review.terminate()


def main(forelook: str, recording: str, *flags: str) -> None:
    command = [forelook, "review", recording, *flags, "--listen", "0"]
    rounds = [open_once(command, at == OPENINGS - 1) for at in range(OPENINGS)]
    _, overview, times_ms = rounds[-1]
    open_s = statistics.median(open_s for open_s, _, _ in rounds)

    model = flags[flags.index("--model") + 1]
    started = time.perf_counter()
    replay = [forelook, "run", recording, "--model", model, "--speed", "max"]
    subprocess.run(replay, stdout=subprocess.DEVNULL, check=True)
    replay_s = time.perf_counter() - started
    figures = {
        "length_s": overview["lanes"]["end_s"] - overview["lanes"]["start_s"],
        "has_pictures": overview["has_pictures"],
        "open_s": round(open_s, 2),
        "open_over_replay": round(open_s / replay_s, 2),
        "seek_ms": {f"p{at}": round(times_ms[at * SEEKS // 100], 1) for at in (50, 90, 99)},
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
