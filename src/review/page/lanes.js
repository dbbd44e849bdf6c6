// Draws the timeline's lanes. Only what is in view is drawn, and no more than once a pixel, so an hour
// costs no more than a minute.

import { byId, clock, colour, duration, make, penOf, percent } from "./elements.js";
import { modelLetter } from "./moment.js";
import { timeAt, view } from "./timeline.js";

// These are in pixels.
const LEAST_NAMED_WIDTH = 24;
const WRONG_LINE_HEIGHT = 3;
// Hues that are this far apart in turn stay apart from all those before them.
const GOLDEN_ANGLE_DEGREES = 137.5;
// The dashboard's bands of reliability start here.
const [MIDDLING_FROM, HIGH_FROM] = [0.35, 0.7];

// Each has a `name`, a `title`, a function to `paint` it, and one to `describe` a time in it.
let lanes = [];

const xOf = (timeS) => (timeS - view.fromS) * view.scale;

// Gives the place of the first of the rising `times` that is after `timeS`.
function placeAfter(times, timeS) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = times[middle] > timeS ? [low, middle] : [middle + 1, high];
  }
  return low;
}

function spanLane(name, title, spans, fillOf) {
  const paint = (pen, height) => {
    const [ink, low] = [colour("ink"), colour("low")];
    let drawnTo = -1;
    for (const [startS, endS, text, mark] of spans) {
      const [left, right] = [Math.max(0, Math.floor(xOf(startS))), Math.min(view.width, xOf(endS))];
      if (left > view.width || right < 0 || (right - left < 1.5 && left < drawnTo)) continue;
      const width = Math.max(1, right - left - (right - left > 4));
      drawnTo = left + width;
      Object.assign(pen, { fillStyle: fillOf(text), globalAlpha: mark.includes("unsure") ? 0.35 : 1 }).fillRect(left, 0, width, height);
      if (mark.includes("wrong")) Object.assign(pen, { fillStyle: low, globalAlpha: 1 }).fillRect(left, height - WRONG_LINE_HEIGHT, width, WRONG_LINE_HEIGHT);
      if (width < LEAST_NAMED_WIDTH) continue;
      pen.save();
      pen.beginPath();
      pen.rect(left, 0, width - 2, height);
      pen.clip();
      Object.assign(pen, { fillStyle: ink, globalAlpha: mark.includes("unsure") ? 0.7 : 1 }).fillText(text, left + 3, height / 2);
      pen.restore();
    }
  };
  const describe = (timeS) => {
    const found = spans.filter(([startS, endS]) => startS <= timeS && timeS < Math.max(endS, startS + 2 / view.scale));
    return found.slice(0, 3).map(([, , text, mark]) => (mark === "plain" ? text : `${text} (${mark})`)).join(", ");
  };
  return { name, title, paint, describe };
}

// Where several steps share a pixel, the `worst` of their values is drawn, so that no dip is hidden.
function barLane(name, title, { times, values, stepS, most, worst, fillOf, inWords }) {
  const paint = (pen, height) => {
    const end = placeAfter(times, view.fromS + view.width / view.scale);
    for (let at = Math.max(0, placeAfter(times, view.fromS) - 1); at < end; ) {
      const left = Math.floor(xOf(times[at]));
      let value = values[at];
      for (at += 1; at < end && Math.floor(xOf(times[at])) === left; at += 1) value = worst(value, values[at]);
      const [width, tall] = [Math.max(1, Math.floor(xOf(times[at - 1] + stepS)) - left), Math.max(2, height * Math.min(1, value / most))];
      const [fillStyle, isFull] = fillOf(value);
      Object.assign(pen, { fillStyle }).fillRect(left, isFull ? 0 : height - tall, width, isFull ? height : tall);
    }
  };
  const describe = (timeS) => {
    const at = placeAfter(times, timeS) - 1;
    return timeS - times[at] < 1.75 * stepS ? inWords(values[at]) : "";
  };
  return { name, title, paint, describe };
}

function lanesOf({ truth, models, camera, injected, gaps, resets_s }, session) {
  const names = new Set([truth, ...models.flatMap(({ now, next }) => [now, next])].flat().map(([, , name]) => name.toLowerCase()));
  const fills = new Map([...names].map((name, at) => [name, `hsl(${at * GOLDEN_ANGLE_DEGREES} 45% ${[34, 26][at % 2]}%)`]));
  const ofAction = (name) => fills.get(name.toLowerCase());
  const named = (index, name) => `${modelLetter(index, session)} ${name}`.trim();
  const [high, middling, low, accent] = ["high", "middling", "low", "accent"].map(colour);
  const actions = models.flatMap(({ now, next }, index) => [
    session.models[index].has_follower && spanLane(named(index, "now"), "The action that the model says is under way", now, ofAction),
    spanLane(named(index, "next"), "The leading next action. It is dim where unsure, and underlined in red where wrong", next, ofAction),
  ]);
  const reliability = models.map(({ times_s, reliability }, index) => {
    const fillOf = (value) => (value >= HIGH_FROM ? [`${high}90`] : value >= MIDDLING_FROM ? [middling] : [low, true]);
    const bars = { times: times_s, values: reliability, stepS: session.models[index].step_s, most: 1, worst: Math.min, fillOf, inWords: percent };
    return barLane(named(index, "reliability"), "Each frame's reliability as it arrived", bars);
  });
  const isRecorded = session.kind === "recording";
  const { times_s: times, latency_ms: values } = models[0];
  // A few slow steps are cut off, or they would flatten all the others.
  const most = 1.5 * (values.toSorted((a, b) => a - b)[Math.floor(0.99 * values.length)] ?? 1);
  const bars = { times, values, stepS: session.models[0].step_s, most, worst: Math.max, fillOf: () => [`${accent}90`], inWords: duration };
  const source = isRecorded ? "The latency of the recorded run" : "The first model's time for each step here, without the backbone";
  const stops = [...gaps, ...resets_s.map((timeS) => [timeS, timeS + session.models[0].step_s, "memory reset", "plain"])];
  return [
    truth.length > 0 && spanLane("truth", "The labelled actions", truth, ofAction),
    ...actions,
    ...reliability,
    spanLane("camera", "Faults that were found in the pictures, and unfamiliar scenes", camera, (name) => (name === "unfamiliar" ? "#8a6a1f" : "#a83a3a")),
    injected.length > 0 && spanLane("injected", "Faults that were injected into the run", injected, () => "#6b4aa0"),
    spanLane("gaps", "Lost frames, skipped predictions and resets of the memory", stops.sort((a, b) => a[0] - b[0]), (name) => ({ lost: "#b9831c", skipped: "#a83a3a" })[name] ?? "#2f7fb0"),
    barLane(isRecorded ? "latency" : "step time", `${source}. The lane's top is ${duration(most)}`, bars),
  ].filter(Boolean);
}

function paintLanes() {
  const { pen, width, height } = penOf(byId("lanes"));
  const [laneHeight, ground] = [height / lanes.length, colour("ground")];
  Object.assign(pen, { font: `${0.58 * laneHeight}px ${getComputedStyle(document.body).fontFamily}`, textBaseline: "middle" });
  lanes.forEach((lane, index) => {
    pen.save();
    pen.translate(0, Math.round(index * laneHeight));
    Object.assign(pen, { fillStyle: ground }).fillRect(0, 0, width, Math.floor(laneHeight - 2));
    lane.paint(pen, Math.floor(laneHeight - 2));
    pen.restore();
  });
}

export function showLanes(data, session) {
  // The lanes of the video before keep their place meanwhile, so that the page does not jump.
  if (!data) return;
  lanes = lanesOf(data, session);
  byId("lane-names").replaceChildren(...lanes.map(({ name, title }) => Object.assign(make("li", "", name), { title })));
  byId("timeline").style.setProperty("--lanes", lanes.length);
  paintLanes();
}

byId("lanes").addEventListener("pointermove", (event) => {
  const lane = lanes[Math.floor((event.offsetY / event.target.clientHeight) * lanes.length)];
  event.target.title = lane ? `${clock(timeAt(event), 2)} ${lane.name}: ${lane.describe(timeAt(event)) || "–"}` : "";
});
addEventListener("view", paintLanes);
