"""The soak's flags, and its report."""

import argparse
import json
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import soak
from soak import features, video
from soak.verdict import Failure, Verdict


def at_least(least: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not float(text) >= least:
            raise argparse.ArgumentTypeError(f"give {least} or more, so that every fault fits in")
        return float(text)

    return number


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "soak", description=soak.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("forelook", help="the binary")
    kinds = parser.add_subparsers(dest="kind", required=True)
    of_features = kinds.add_parser("features", help="many streams, far faster than real time")
    of_features.add_argument("--streams", type=at_least(features.FEWEST_STREAMS), default=16)
    of_features.add_argument("--hours", type=at_least(features.FEWEST_HOURS), default=24)
    of_video = kinds.add_parser("video", help="three cameras, in real time")
    of_video.add_argument("--minutes", type=at_least(video.FEWEST_MINUTES), default=60)
    of_video.add_argument("--rtsp-server", required=True, help="the test-rtsp-server binary")
    for kind in (of_features, of_video):
        kind.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> int:
    flags, verdict = parse(), Verdict()
    # So that a soak which is told to end takes its processes and files with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="forelook-soak-") as name:
        common = (flags.forelook, Path(name), verdict, flags.seed)
        try:
            if flags.kind == "features":
                features.soak(*common, int(flags.streams), flags.hours)
            else:
                video.soak(*common, flags.rtsp_server, flags.minutes)
        except (Failure, OSError) as error:
            verdict.failures.append(str(error))
        except KeyboardInterrupt:
            verdict.failures.append("it was interrupted")
    print(json.dumps(verdict.report | {"failures": verdict.failures}))
    for failure in verdict.failures:
        print(f"soak failed: {failure}", file=sys.stderr)
    return 1 if verdict.failures else 0
