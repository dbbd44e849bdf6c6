"""Checking that a recording which a full disk cut short replays as it was run."""

import struct
from pathlib import Path

from soak.run import Run
from soak.tally import SKIPPED, Tally
from soak.verdict import Verdict

MCAP_MAGIC_BYTES, MCAP_CHUNK = 8, 0x06
MCAP_RECORD_HEAD = struct.Struct("<BQ")


def predictions_in_whole_chunks(recording: Path) -> int:
    count, head_bytes = 0, MCAP_RECORD_HEAD.size
    with recording.open("rb") as file:
        file.seek(MCAP_MAGIC_BYTES)
        while len(head := file.read(head_bytes)) == head_bytes:
            kind, size = MCAP_RECORD_HEAD.unpack(head)
            if size > recording.stat().st_size - file.tell():
                break
            body = file.read(size)
            count += body.count(b'"type":"prediction"') if kind == MCAP_CHUNK else 0
    return count


def check(
    verdict: Verdict, forelook: str, recording: Path, model: Path, run: Tally
) -> dict[str, int]:
    with Run(forelook, [recording, "--model", model, "--speed", "max"], len(run.streams)) as replay:
        verdict.require_equal("exit status of the replay", replay.finish(), 0)
    for index, (first, again) in enumerate(zip(run.streams, replay.tally.streams, strict=True)):
        # A recording also has the predictions that a blocked output lost.
        pairs = zip(first.digests, again.digests, strict=False)
        agree = [ran == replayed for ran, replayed in pairs if ran != SKIPPED]
        verdict.require(agree, f"replay, stream {index}: there was no prediction")
        verdict.require(all(agree), f"replay, stream {index}: {agree.count(False)} differ")
    recorded = predictions_in_whole_chunks(recording)
    replayed = sum(stream.predictions for stream in replay.tally.streams)
    verdict.require(0 < recorded <= replayed, f"{replayed} of {recorded} predictions replayed")
    return {"bytes": recording.stat().st_size, "recorded": recorded, "replayed": replayed}
