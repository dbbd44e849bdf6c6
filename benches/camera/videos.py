"""Reading a video's pictures, and writing changed ones through H.264, with ffmpeg."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .painting import Picture

FPS = 8
WIDTH, HEIGHT = 720, 404
RAW = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
FFMPEG = ["ffmpeg", "-v", "error", "-y"]
H264 = ["-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p"]


def read(video: Path) -> Picture:
    """Every picture of a video, at the benchmark's rate and size."""
    scale = f"fps={FPS},scale={WIDTH}:{HEIGHT}"
    pixels = subprocess.check_output([*FFMPEG, "-i", str(video), "-vf", scale, *RAW, "-"])
    return np.frombuffer(pixels, np.uint8).reshape(-1, HEIGHT, WIDTH, 3)


def write(video: Path, pictures: Iterable[Picture], crf: int) -> None:
    pixels = b"".join(np.clip(it, 0, 255).astype(np.uint8).tobytes() for it in pictures)
    source = [*RAW, "-s", f"{WIDTH}x{HEIGHT}", "-r", str(FPS), "-i", "-"]
    command = [*FFMPEG, *source, *H264, "-crf", str(crf), str(video)]
    subprocess.run(command, input=pixels, check=True)


def split_across(video: Path, parts: int, folder: Path) -> list[Path]:
    """The views of a video that has several side by side, each as a video of its own."""
    views = [folder / f"{video.stem}-{part}.mp4" for part in range(parts)]
    for part, view in enumerate(views):
        crop = f"crop=iw/{parts}:ih:iw/{parts}*{part}:0"
        command = [*FFMPEG, "-i", str(video), "-vf", crop, *H264, "-crf", "18", str(view)]
        subprocess.run(command, check=True)
    return views
