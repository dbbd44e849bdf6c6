"""How well Forelook catches camera faults, with each video of a dataset left out in turn.

    camera_faults.py FORELOOK DATA CLIPS WORK [FLAGS FOR EXTRACT...]

DATA is a dataset folder of videos, and CLIPS a folder of videos of other places with no fault.
WORK keeps the features, models and spoiled videos, so a second run makes only what is gone.
A frame is flagged if its reliability on arrival is under a half. `docs/camera.md` has the figures.
"""

import csv
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from camera import videos
from camera.faults import TUNED
from camera.painting import Fault, Picture
from camera.unseen import UNSEEN
from command import ask, records

SEVERITIES = ("low", "medium", "high")
SPELLS_A_VIDEO = (1, 1, 2)
# These are in pictures. A spell starts between two steps, as a real one would.
LEAD, SPELL, PERIOD = 25, 16, 36
CAUGHT_FROM_S, CLEAR_AFTER_S = 0.5, 1.0
BRIGHTNESSES = (0.6, 1.25)

Tally = defaultdict[str, list[Any]]


@dataclass
class Bench:
    """`work` keeps one backbone's features and models, and `spoiled` the videos that any can use."""

    forelook: str
    work: Path
    spoiled: Path

    @classmethod
    def extracted(cls, forelook: str, data: Path, work: Path, flags: Sequence[str]) -> "Bench":
        own = work / "_".join(["backbone", *(Path(flag).name.lstrip("-") for flag in flags)])
        ask(forelook, "extract", "--data", data, "--out", own / "features", *flags)
        return cls(forelook, own, work)

    def run(self, model: Path, video: Path) -> list[Any]:
        played = records(self.forelook, "run", video, "--model", model, "--speed=max")
        return [record for record in played if record["type"] == "prediction"]

    def train_without(self, data: Path, name: str) -> tuple[Path, Path]:
        """Gives a dataset folder whose test split is that one video, and a model of it."""
        fold = self.work / f"without-{name}"
        model = fold / "model.safetensors"
        if not fold.exists():
            fold.mkdir()
            for part in [*(self.work / "features").iterdir(), data / "videos"]:
                if part.name != "labels.csv":
                    (fold / part.name).symlink_to(part.resolve())
            with (data / "labels.csv").open() as labels, (fold / "labels.csv").open("w") as out:
                columns = ["video", "start_s", "end_s", "verb", "noun", "split"]
                writer = csv.DictWriter(out, columns, extrasaction="ignore")
                writer.writeheader()
                for row in csv.DictReader(labels):
                    is_left_out = Path(row["video"]).stem == name
                    writer.writerow(row | {"split": "test" if is_left_out else "train"})
        if not model.exists():
            ask(self.forelook, "train", "--data", fold, "--out", model)
        return fold, model

    def spoil(self, pictures: Picture, name: str, severity: int, faults: list[Fault]) -> Path:
        video = self.spoiled / f"{name}.mp4"
        random = np.random.default_rng(list(name.encode()))

        def spoiled() -> Iterator[Picture]:
            yield from pictures[:LEAD]
            for turn, fault in enumerate(faults):
                own = pictures[LEAD + turn * PERIOD :][:PERIOD]
                spell = fault(random, severity, own[0].astype(np.float32))
                for at, picture in enumerate(own[:SPELL]):
                    yield spell(picture.astype(np.float32), at / videos.FPS)
                yield from own[SPELL:]

        if not video.exists():
            videos.write(video, spoiled(), crf=int(random.integers(22, 30)))
        return video

    def faults(
        self, model: Path, pictures: Picture, name: str, tally: Tally, levels: Sequence[str]
    ) -> None:
        room = (len(pictures) - LEAD) // PERIOD
        for level in levels:
            severity = SEVERITIES.index(level)
            for group, kinds in (("tuned", TUNED), ("unseen", UNSEEN)):
                every = kinds * SPELLS_A_VIDEO[severity]
                for first in range(0, len(every), room):
                    faults = every[first : first + room]
                    video = self.spoil(
                        pictures, f"{name}-{level}-{group}-{first}", severity, faults
                    )
                    for said in self.run(model, video):
                        turn, at = divmod(round(said["t"] * videos.FPS) - LEAD, PERIOD)
                        if 0 <= turn < len(faults):
                            note(tally, f"{faults[turn].__name__} {level}", at, said)

    def clean(self, model: Path, original: Path, pictures: Picture, tally: Tally) -> None:
        tally["as filmed"] += self.run(model, original)
        for gain in BRIGHTNESSES:
            video = self.spoiled / f"{original.stem}-{gain}.mp4"
            if not video.exists():
                videos.write(video, (picture * np.float32(gain) for picture in pictures), crf=23)
            tally[f"at {gain} times the brightness"] += self.run(model, video)


def note(tally: Tally, key: str, at: int, said: Any) -> None:
    if CAUGHT_FROM_S * videos.FPS <= at < SPELL:
        tally[key].append(said)
    elif at >= SPELL + CLEAR_AFTER_S * videos.FPS:
        tally["a second after any fault"].append(said)


def show(title: str, tally: Tally) -> None:
    print(f"\n{title}: frames, % flagged, % with a camera fault, % familiar, and the faults named")
    for key, said in sorted(tally.items()):
        flagged = fmean(it["reliability"][-1] < 0.5 for it in said)
        named = Counter(it["camera"] for it in said if it["camera"] != "ok")
        shares = flagged, named.total() / len(said), fmean(it["familiar"] is True for it in said)
        print(f"{key:32}{len(said):6}", *(f"{100 * it:6.1f}" for it in shares), dict(named))


def main(forelook: str, data: str, clips: str, work: str, *flags: str) -> None:
    bench = Bench.extracted(forelook, Path(data), Path(work), flags)
    faults, clean, foreign, suite = (Tally(list) for _ in range(4))
    for original in sorted(Path(data, "videos").iterdir()):
        fold, model = bench.train_without(Path(data), original.stem)
        pictures = videos.read(original)
        bench.faults(model, pictures, original.stem, faults, SEVERITIES)
        bench.clean(model, original, pictures, clean)
        for row in ask(forelook, "eval", "--data", fold, "--model", model)["camera_suite"]:
            suite[row["fault"]].append(row)
    for clip in sorted(Path(clips).iterdir()):
        views = videos.split_across(clip, 5, bench.spoiled) if "5up" in clip.stem else [clip]
        foreign[clip.stem] += [said for view in views for said in bench.run(model, view)]

    show("Faults", faults)
    show("Clean videos", clean)
    show("Other places, with the last model", foreign)
    print("\nThe camera suite of `eval`, as the mean over the videos")
    for fault, rows in suite.items():
        keys = ("top1", "top1_without_checks", "caught", "delay_s", "false_alarms_per_min")
        known = {key: [row[key] for row in rows if row[key] is not None] for key in keys}
        print(f"{fault:12}", *(f"{key} {fmean(it):.2f} " for key, it in known.items() if it))


if __name__ == "__main__":
    main(*sys.argv[1:])
