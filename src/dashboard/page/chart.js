// Draws the chart of latency over time. It shades the stretches with an injected fault, and marks
// where frames were dropped or lost.

import { colour, duration, penOf } from "./elements.js";

// The server keeps this many.
const STEPS_SHOWN = 240;

// The least of 1, 2, 5, 10, 20 and so on that is at or above `value`.
function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((factor) => factor * decade).find((limit) => limit >= value);
}

export function drawChart(canvas, { history, start }) {
  const style = getComputedStyle(document.documentElement);
  const em = 0.75 * parseFloat(style.fontSize);
  const { pen, width, height } = penOf(canvas);
  pen.font = `${em}px ${style.fontFamily}`;

  const { step_s } = start.model;
  const span_s = STEPS_SHOWN * step_s;
  const from_s = Math.max(history[0]?.t ?? 0, (history.at(-1)?.t ?? 0) - span_s);
  const points = history.filter((point) => point.t >= from_s);
  const top_ms = roundUp(Math.max(1, ...points.map((point) => point.latency_ms)));
  const topLabel = duration(top_ms).replace(".0", "");
  const [left, top, bottom] = [pen.measureText(topLabel).width + 0.6 * em, 0.6 * em, height - 1.3 * em];
  const x = (t) => left + ((t - from_s) / span_s) * (width - left);
  const y = (ms) => bottom - (ms / top_ms) * (bottom - top);
  const stepWidth = x(step_s) - x(0);
  const box = (name, alpha, ...area) => {
    Object.assign(pen, { fillStyle: colour(name), globalAlpha: alpha }).fillRect(...area);
    pen.globalAlpha = 1;
  };

  for (const ms of [0, top_ms]) box("well", 1, left, y(ms), width - left, 1);
  Object.assign(pen, { fillStyle: colour("quiet"), textAlign: "right", textBaseline: "middle" });
  pen.fillText(topLabel, left - 0.5 * em, top);
  pen.fillText("0", left - 0.5 * em, bottom);
  pen.fillText(`${Math.round(from_s + span_s)} s`, width, height - 0.5 * em);
  pen.textAlign = "left";
  pen.fillText(`${Math.round(from_s)} s`, left, height - 0.5 * em);

  const line = new Path2D();
  points.forEach((point, index) => {
    const before = points[index - 1] ?? point;
    const [from, to] = [Math.round(x(before.t)), Math.round(x(point.t))];
    if (point.has_fault) box("fault", 0.2, from, top, to - from, bottom - top);
    if (point.padded > before.padded) box("middling", 1, from, bottom - 0.4 * em, Math.max(2, to - from), 0.4 * em);
    if (point.dropped > before.dropped) box("low", 1, to - 1, bottom - 1.3 * em, 2, 0.9 * em);
    const isAfterGap = index === 0 || to - from > 4 * stepWidth;
    line[isAfterGap ? "moveTo" : "lineTo"](x(point.t), y(point.latency_ms));
  });
  Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: em / 7, lineJoin: "round" }).stroke(line);
}
