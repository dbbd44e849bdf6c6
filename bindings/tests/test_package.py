"""The installed package has its command, stubs and docstrings, and its examples work."""

import inspect
import os
import signal
import subprocess
import sys
from pathlib import Path

import cv2
from helpers import FEATURES, FOLLOWER, ROOT, command, task

import forelook

EXAMPLES = ROOT / "bindings/python/examples"


def test_the_stubs_match_the_module():
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "forelook._native"], check=True)


def test_all_that_is_public_has_a_docstring():
    for name in forelook.__all__:
        item = getattr(forelook, name)
        members = vars(item).items() if inspect.isclass(item) else []
        public = [item, *(member for own, member in members if not own.startswith("_"))]
        assert [member for member in public if not member.__doc__] == []


def test_the_command_gives_its_status_and_ends_cleanly_on_ctrl_c():
    refused = subprocess.run(
        ["forelook", "run", FEATURES, "--model", "absent"], capture_output=True, check=False
    )
    assert refused.returncode == 1 and refused.stderr.startswith(b"error: absent")
    arguments = ["forelook", "run", FEATURES, "--model", FOLLOWER]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as running:
        assert any('"prediction"' in line for line in running.stdout)
        running.send_signal(signal.SIGINT)
        assert '"type":"summary"' in running.stdout.readlines()[-1]
    assert running.returncode == 0


def test_the_plot_example_draws_a_recording():
    command("run", FEATURES, "--model", FOLLOWER, "--speed", "max", "--record", "run.mcap")
    subprocess.run(
        [sys.executable, EXAMPLES / "plot_recording.py", "run.mcap", "p.png"], check=True
    )
    red, _, blue = cv2.imread("p.png", cv2.IMREAD_COLOR_RGB)[300:].astype(int).transpose(2, 0, 1)
    assert (blue > red + 100).sum() > 300, "the line of reliability is blue"


def test_the_speaking_example_says_each_announcement(tmp_path, monkeypatch):
    videos, labels = task(16, as_pictures=True)
    forelook.fit(videos, labels, out="fitted", fps=4, backbone="thumbnail")
    writer = cv2.VideoWriter("take.avi", cv2.VideoWriter.fourcc(*"FFV1"), 4, (32, 18))
    for picture in videos["v0"]:
        writer.write(picture[..., ::-1].copy())
    writer.release()
    for voice in map(Path, ["say", "espeak-ng"]):
        voice.write_text('#!/bin/sh\necho "$1" >&2\n')
        voice.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    example = [sys.executable, EXAMPLES / "speak.py", "fitted", "take.avi"]
    spoken = subprocess.run(
        example, capture_output=True, text=True, check=False
    ).stderr.splitlines()
    engine = forelook.Engine("fitted", announce=0.8)
    pushed = [engine.push(at / 4, picture) for at, picture in enumerate(videos["v0"])]
    expected = [f"Next, {it.announcement}" for it in pushed if it.announcement]
    assert expected and sorted(spoken) == sorted(expected)
