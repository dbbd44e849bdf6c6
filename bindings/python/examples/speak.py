"""Says each next action aloud. usage: python speak.py MODEL [CAMERA or VIDEO]

It needs `pip install opencv-python`, and `say` on macOS or `espeak-ng` elsewhere.
"""

import subprocess
import sys
import time

import cv2

import forelook

source = sys.argv[2] if len(sys.argv) > 2 else "0"
is_camera = source.isdigit()
engine = forelook.Engine(sys.argv[1], announce=0.8)
capture = cv2.VideoCapture(int(source) if is_camera else source)
voice = "say" if sys.platform == "darwin" else "espeak-ng"

while (frame := capture.read()[1]) is not None:
    t_s = time.monotonic() if is_camera else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
    prediction = engine.push(t_s, frame, color="bgr")
    if prediction and prediction.announcement:
        print(words := f"Next, {prediction.announcement}")
        subprocess.Popen([voice, words])
