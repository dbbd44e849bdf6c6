"""The soak on video: RTSP, MPEG-TS over UDP and a source of known length, live and in real time.

The disk fills half-way. That frees the recorders' threads and memory, so each half must be flat.
"""

import itertools
import time
from contextlib import ExitStack
from pathlib import Path

from plain_inputs import THUMBNAIL, THUMBNAIL_DIM, write_model

from soak import accounts, replay
from soak.cameras import LOOPBACK, RtspCamera, UdpCamera
from soak.mishaps import Mishaps
from soak.run import Run
from soak.usage import Usage, check_flat
from soak.verdict import Verdict
from soak.viewer import Viewer

FEWEST_MINUTES = 2
# GStreamer keeps a few idle threads, and a request may be open at any sample.
MARGIN = Usage(threads=3, memory_kb=8192, files=3)
SAMPLE_EVERY_S = 0.5
STREAMS, COUNTED_STREAM, COUNTED_FPS = 3, 2, 8
OUTPUTS = ["recording"] + ["video"] * STREAMS
ROUND_S, BLOCK_EVERY_ROUNDS = 60, 5
# The shortest is enough to fill the run's queue and the pipe.
SHORTEST_BLOCK_S, LONGEST_BLOCK_S = 15, 60


def upset(run: Run, mishaps: Mishaps, for_s: float, block_s: float) -> None:
    """Rounds of faults, one at a time so that a blocked output hides no other's events."""
    end_s = time.monotonic() + for_s
    for number in itertools.count():
        next_s = time.monotonic() + ROUND_S
        mishaps.upset_cameras()
        if number % BLOCK_EVERY_ROUNDS == 0:
            mishaps.block_output(block_s)
        run.pause(max(min(next_s, end_s) - time.monotonic(), 0))
        if end_s - time.monotonic() < ROUND_S / 2:
            return


def soak(
    forelook: str, folder: Path, verdict: Verdict, seed: int, server: str, minutes: float
) -> None:
    model, recording = folder / "model.safetensors", folder / "run.mcap"
    write_model(model, THUMBNAIL_DIM, extractor=THUMBNAIL)
    length_s, frames = minutes * 60, round(minutes * 60 * COUNTED_FPS)
    block_s = min(max(length_s / 60, SHORTEST_BLOCK_S), LONGEST_BLOCK_S)
    counted = (
        f"gst:videotestsrc pattern=ball num-buffers={frames}"
        f" ! video/x-raw,width=96,height=72,framerate={COUNTED_FPS}/1"
    )
    with ExitStack() as stack:
        udp = UdpCamera(seed)
        stack.callback(udp.kill)
        rtsp = RtspCamera(server)
        stack.callback(rtsp.kill)
        arguments: list[str | Path] = [rtsp.url, udp.url, counted, "--model", model, "--live"]
        arguments += ["--record", recording, "--keep-video"]
        arguments += ["--dashboard", "--listen", f"{LOOPBACK}:0"]
        run = stack.enter_context(Run(forelook, arguments, STREAMS))
        run.attend(udp.relay)
        run.sample_usage(SAMPLE_EVERY_S)
        viewer, mishaps = Viewer(run), Mishaps(run, rtsp, udp)
        # Entered now, so that a soak which breaks off still says how far it got.
        report = verdict.report
        report |= {"faults": mishaps.counts, "packets": udp.packets, "dashboard": viewer.answers}
        end_s = time.monotonic() + length_s
        for stream in range(STREAMS):
            mishaps.await_predictions(stream, after="the start")

        upset(run, mishaps, length_s / 2, block_s)
        while_recording = run.samples[:]
        mishaps.fill_disk(recording, len(OUTPUTS))
        filled_at = len(run.samples)
        upset(run, mishaps, end_s - time.monotonic(), block_s)

        events = run.tally.streams[COUNTED_STREAM].events
        run.wait_until("the counted stream's end", lambda: events["stream_ended"], ROUND_S)
        viewer.leave(verdict)
        run.interrupt()
        status = run.finish()

    report |= accounts.check(verdict, "video", run.tally, {COUNTED_STREAM: frames})
    verdict.require(report["dropped"]["slow_sink"], "the blocked output cost no prediction")
    accounts.check_full_disk(verdict, run.tally, status, OUTPUTS)
    halves = {"recording": while_recording, "disk_full": run.samples[filled_at:]}
    report["usage"] = {name: check_flat(verdict, name, it, MARGIN) for name, it in halves.items()}
    report["recording"] = replay.check(verdict, forelook, recording, model, run.tally)
