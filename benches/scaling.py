"""Measures how CPU time and peak memory grow when one thing is made ten times as large.

    scaling.py FORELOOK

Prints a Markdown table, and exits 1 if a cost grew clearly faster than its cause. Linux only.
The sizes suit a release build on a quiet machine.
The model is very narrow, so that its encoder does not hide the rest.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NamedTuple

from plain_inputs import STEP_S, THUMBNAIL, THUMBNAIL_DIM, floats, write_array, write_model

FACTOR, CLEARLY_OVER = 10, 15
# The least of these is taken, since other work on the machine only ever adds.
REPEATS = 2
DIM, VERBS, NOUNS = 16, 20, 50
BLOCK_ROWS = 100
# So ten times the labels is ten times the videos.
LABELS_A_VIDEO = 20
FOLLOWING_MODEL = Path(__file__).parents[1] / "tests/formats/2/follower.safetensors"
WATCHED_S, WATCHED_FPS = 3, 30

Arguments = list[str | Path]


class Cost(NamedTuple):
    cpu_s: float
    peak_mb: float


# Less than this above start-up is noise, and is not divided by.
RESOLUTION = Cost(cpu_s=0.05, peak_mb=2.0)


class Jobs:
    """Each public method runs a job of the size that it is given."""

    def __init__(self, forelook: str, folder: Path) -> None:
        self._forelook, self._folder = forelook, folder

    def width(self, dim: int, rows: int = 10_000) -> Cost:
        return self._play([self._array("take", rows, dim)], self._model(dim))

    def classes(self, pairs: int, rows: int = 2000) -> Cost:
        verbs = min(pairs, 100)
        return self._play([self._array("take", rows)], self._model(DIM, verbs, pairs // verbs))

    def labels(self, rows: int, a_video: int = LABELS_A_VIDEO, follows: bool = False) -> Cost:
        model, dim = (FOLLOWING_MODEL, THUMBNAIL_DIM) if follows else (self._model(), DIM)
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            data, draw = Path(name), random.Random(0)
            (data / "features").mkdir()
            (data / "dataset.toml").write_text(f"fps = {1 / STEP_S}")
            with (data / "labels.csv").open("w") as file:
                file.write("video,start_s,end_s,verb,noun,split\n")
                for row in range(rows):
                    video, place = divmod(row, a_video)
                    if place == 0:
                        frames = round((a_video + 10) / STEP_S)
                        self._array(f"{data.name}/features/{video}", frames, dim)
                    action = f"v{draw.randrange(VERBS)},n{draw.randrange(NOUNS)}"
                    file.write(f"{video},{place + 5},{place + 6},{action},test\n")
            return self._measure(["eval", "--data", data, "--model", model, "--clean-only"])

    def labelled_length(self, seconds: int) -> Cost:
        """One video has a label every second, and the model remembers all that came before."""
        return self.labels(seconds, seconds, follows=True)

    def file_length(self, rows: int) -> Cost:
        return self._play([self._array("take", rows)], self._model())

    def recording_length(self, rows: int) -> Cost:
        recording, model = self._folder / f"{rows}.mcap", self._model()
        if not recording.exists():
            self._play([self._array("take", rows), "--record", recording], model)
        return self._play([recording], model)

    def pixels(self, count: int, frames: int = 300) -> Cost:
        height = 18 * max(round((count / (32 * 18)) ** 0.5), 1)  # So both sides are even.
        source = f"gst:videotestsrc pattern=black num-buffers={frames} ! video/x-raw,format=I420"
        size = f"width={height * 16 // 9},height={height},framerate={round(1 / STEP_S)}/1"
        return self._play([f"{source},{size}"], self._video_model())

    def streams(self, count: int) -> Cost:
        return self._play([self._array("take", 2400)] * count, self._model())

    def clients(self, count: int) -> Cost:
        source = (
            f"gst:videotestsrc pattern=ball num-buffers={WATCHED_S * WATCHED_FPS}"
            f" ! video/x-raw,width=320,height=180,framerate={WATCHED_FPS}/1"
        )
        serving = ["--dashboard", "--listen", "127.0.0.1:0"]
        return self._measure(["run", source, "--model", self._video_model(), *serving], count)

    def _array(self, name: str, rows: int, dim: int = DIM) -> Path:
        path, block = self._folder / f"{name}.npy", floats(random.Random(0), BLOCK_ROWS * dim)
        whole, rest = divmod(rows, BLOCK_ROWS)
        write_array(path, rows, dim, [block] * whole + [block[: rest * len(block) // BLOCK_ROWS]])
        return path

    def _model(self, dim: int = DIM, verbs: int = VERBS, nouns: int = NOUNS) -> Path:
        write_model(path := self._folder / "model.safetensors", dim, verbs, nouns)
        return path

    def _video_model(self) -> Path:
        write_model(path := self._folder / "model.safetensors", THUMBNAIL_DIM, extractor=THUMBNAIL)
        return path

    def _play(self, arguments: Arguments, model: Path) -> Cost:
        return self._measure(["run", *arguments, "--model", model, "--speed", "max"])

    def _measure(self, arguments: Arguments, clients: int = 0) -> Cost:
        command = [self._forelook, "--quiet", *arguments]
        log, answered, pages = "", set[tuple[int, str]](), list[threading.Thread]()
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            assert process.stderr
            for line in map(bytes.decode, process.stderr):
                log += line
                if address := re.search(r"Dashboard: http://([^/]+)/", line):
                    pages = open_pages(address[1], clients, answered)
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        for page in pages:
            page.join()
        if process.returncode:
            sys.exit(f"forelook {arguments[0]} ended with {process.returncode}: {log}")
        if len(answered) < 2 * clients:
            sys.exit(
                f"Only {len(answered)} of the dashboard's {2 * clients} connections were served."
            )
        return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def open_pages(address: str, count: int, answered: set[tuple[int, str]]) -> list[threading.Thread]:
    """As the dashboard's page does, each follows the state and the picture until the run ends."""

    def follow(page: int, what: str) -> None:
        after = "0"
        with suppress(OSError, HTTPException), closing(HTTPConnection(address)) as connection:
            while True:
                connection.request("GET", f"/streams/0/{what}?after={after}")
                answer = connection.getresponse()
                body = answer.read()
                if answer.status == 200:
                    answered.add((page, what))
                    after = answer.getheader("picture-number") or json.loads(body)["version"]
                elif answer.status != 204:
                    return

    threads = [
        threading.Thread(target=follow, args=(page, what))
        for page in range(count)
        for what in ("state", "picture")
    ]
    for thread in threads:
        thread.start()
    return threads


def least(*jobs: Callable[[], Cost]) -> list[Cost]:
    """They take turns, so that a busy spell falls on all of them alike."""
    rounds = [[job() for job in jobs] for _ in range(REPEATS)]
    return [Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def compare(name: str, job: Callable[[int], Cost], size: int, idle: Callable[[], Cost]) -> bool:
    """Prints the row, and says whether both costs grew no faster than the size."""
    start_up, usual, large = least(idle, lambda: job(size), lambda: job(FACTOR * size))
    cells, is_linear = [name, f"{size:,}"], True
    for base, small, big, floor, digits in zip(
        start_up, usual, large, RESOLUTION, (2, 0), strict=True
    ):
        ratio = max(big - base, floor) / max(small - base, floor)
        is_linear &= ratio <= CLEARLY_OVER
        cells.append(" / ".join(f"{value:.{digits}f}" for value in (base, small, big)))
        cells.append(f"{ratio:.1f}" if ratio <= CLEARLY_OVER else f"**{ratio:.1f}, too steep**")
    print(f"| {' | '.join(cells)} |", flush=True)
    return is_linear


def main(forelook: str) -> int:
    os.environ.pop("FORELOOK_TOKEN", None)
    print(
        f"Costs are of start-up / the usual size / {FACTOR} times it. Ratios leave out start-up.\n"
    )
    print("| What grows | Usual size | CPU, s | Ratio | Peak memory, MB | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(prefix="forelook-scaling-") as name:
        jobs = Jobs(forelook, Path(name))
        of_features = partial(jobs.file_length, 1)
        cases: list[tuple[str, Callable[[int], Cost], int, Callable[[], Cost]]] = [
            ("Feature width", jobs.width, 2048, of_features),
            ("Verb-noun pairs", jobs.classes, 20_000, of_features),
            ("Rows of labels, in `eval`", jobs.labels, 2000, partial(jobs.labels, 1)),
            (
                "Seconds of one video, in `eval` with a memory",
                jobs.labelled_length,
                3000,
                partial(jobs.labelled_length, 1),
            ),
            ("Frames in a feature file", jobs.file_length, 5000, of_features),
            ("Frames in a replayed recording", jobs.recording_length, 5000, of_features),
            ("Pixels in a video frame", jobs.pixels, 1280 * 720, partial(jobs.pixels, 1, frames=1)),
            ("Streams", jobs.streams, 8, of_features),
            ("Dashboard clients", jobs.clients, 5, partial(jobs.clients, 0)),
        ]
        are_linear = [compare(*case) for case in cases]
    return 0 if all(are_linear) else 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
