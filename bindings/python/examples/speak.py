"""Says each next action aloud. It needs opencv-python, and `say` on macOS or `espeak-ng` elsewhere."""

import argparse
import subprocess
import sys
import time

import cv2

import forelook

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("source", nargs="?", default="0", help="a camera's number, or a video")
parser.add_argument("--announce", type=float, default=0.8, help="the share that must be right")
args = parser.parse_args()
engine, is_camera = forelook.Engine(args.model, announce=args.announce), args.source.isdigit()
capture = cv2.VideoCapture(int(args.source) if is_camera else args.source)
if not capture.isOpened():
    sys.exit(f"error: cannot open {args.source}")

while (frame := capture.read()[1]) is not None:
    t_s = time.monotonic() if is_camera else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
    prediction = engine.push(t_s, frame, color="bgr")
    if prediction and prediction.announcement:
        print(words := f"Next, {prediction.announcement}")
        subprocess.Popen(["say" if sys.platform == "darwin" else "espeak-ng", words])
