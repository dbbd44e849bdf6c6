"""Plots a recording from `forelook run --record`. usage: python plot_recording.py RUN.mcap OUT.png

It needs `pip install mcap matplotlib`.
"""

import json
import sys

import matplotlib.pyplot as plt
from mcap.reader import make_reader

with open(sys.argv[1], "rb") as file:
    messages = make_reader(file).iter_messages(topics=["/streams/0/predictions"])
    steps = [json.loads(message.data) for _, _, message in messages]

times_s = [step["t"] for step in steps]
names = [f"{step['leading']['verb']} {step['leading']['noun']}" for step in steps]
figure, (actions, trust) = plt.subplots(2, sharex=True, height_ratios=[3, 1], layout="constrained")
chances = [step["leading"]["p"] for step in steps]
dots = actions.scatter(times_s, names, c=chances, marker="|", vmin=0, vmax=1)
figure.colorbar(dots, label="Probability of the next action")
trust.plot(times_s, [step["reliability"][-1] for step in steps])
trust.set(xlabel="Seconds", ylabel="Reliability", ylim=(-0.05, 1.05))
figure.savefig(sys.argv[2])
