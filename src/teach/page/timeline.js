// The timeline under the Label view's player. It draws a take's segments, and turns what the pointer
// does into seeks, selections and moves.

import { byId, clock, make } from "./common.js";

// Wide enough for a short action's name.
const LEAST_PIXELS_A_SECOND = 30;
const MOST_PIXELS = 200_000;
const LEAST_DRAG_PIXELS = 4;

let scale = LEAST_PIXELS_A_SECOND;
// Each is { label, kind, isSelected }.
let shown = [];
let drag = null;

const hue = (text) => [...text].reduce((hash, char) => (hash * 31 + char.codePointAt(0)) % 359, 7);

function place(element, { start_s, end_s }) {
  Object.assign(element.style, { left: `${start_s * scale}px`, width: `${(end_s - start_s) * scale}px` });
}

export function showTimeline(segments, lengthS) {
  if (drag) return;
  const fitting = byId("timeline").clientWidth / lengthS;
  scale = Math.max(fitting, Math.min(LEAST_PIXELS_A_SECOND, MOST_PIXELS / lengthS));
  byId("track").style.width = `${Math.floor(lengthS * scale)}px`;
  const gapS = [1, 2, 5, 10, 30, 60].find((gap) => gap * scale >= 60) ?? 600;
  const tick = (_, index) => {
    const element = make("span", "", clock(index * gapS));
    element.style.left = `${index * gapS * scale}px`;
    return element;
  };
  byId("ticks").replaceChildren(...Array.from({ length: Math.ceil(lengthS / gapS) }, tick));

  // Segments that overlap go on lanes of their own.
  const laneEnds = [];
  const draw = ({ label, kind, isSelected }) => {
    const names = [label.verb, label.noun].map((name) => make("span", "", name));
    const element = make("div", `segment ${kind}${isSelected ? " selected" : ""}`, make("i", ""), ...names, make("i", ""));
    const free = laneEnds.findIndex((endS) => endS <= label.start_s + 0.02);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = label.end_s;
    element.title = `${label.verb} ${label.noun}, ${label.start_s.toFixed(2)} to ${label.end_s.toFixed(2)} s`;
    element.style.setProperty("--hue", hue(`${label.verb} ${label.noun}`));
    element.style.setProperty("--lane", lane);
    place(element, label);
    return element;
  };
  shown = segments;
  byId("segments").replaceChildren(...segments.map(draw));
  byId("segments").style.setProperty("--lanes", Math.max(1, laneEnds.length));
}

export function showPlayhead(timeS) {
  const [timeline, left] = [byId("timeline"), timeS * scale];
  byId("playhead").style.left = `${left}px`;
  const isInView = left >= timeline.scrollLeft && left <= timeline.scrollLeft + timeline.clientWidth - 20;
  if (!isInView && !drag) timeline.scrollLeft = left - timeline.clientWidth / 4;
}

// `select` gets a label or null, and `move` a label's new times.
export function listen({ seek, select, move }) {
  const track = byId("track");
  const timeAt = ({ clientX }) => Math.max(0, (clientX - track.getBoundingClientRect().left) / scale);
  track.addEventListener("pointerdown", (event) => {
    const element = event.target.closest(".segment");
    const segment = shown[[...byId("segments").children].indexOf(element)];
    const edge = event.target.matches("i") ? (event.target.previousSibling ? "end_s" : "start_s") : null;
    select(segment?.label ?? null);
    // Only what was selected already is dragged, so that scrubbing never moves a label.
    const label = segment?.isSelected ? segment.label : null;
    drag = { label, edge, index: shown.findIndex((it) => it.label === label), fromS: timeAt(event), times: null };
    track.setPointerCapture(event.pointerId);
    seek(drag.fromS);
  });
  track.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const { label, edge, fromS } = drag;
    const byS = timeAt(event) - fromS;
    if (!label) return seek(timeAt(event));
    if (!drag.times && Math.abs(byS) * scale < LEAST_DRAG_PIXELS) return;
    const shiftS = Math.max(byS, -label.start_s);
    drag.times = {
      start_s: edge === "end_s" ? label.start_s : Math.min(label.start_s + shiftS, edge ? label.end_s : Infinity),
      end_s: edge === "start_s" ? label.end_s : Math.max(label.end_s + shiftS, edge ? label.start_s : 0),
    };
    place(byId("segments").children[drag.index], drag.times);
    seek(drag.times[edge ?? "start_s"]);
  });
  track.addEventListener("lostpointercapture", () => {
    const { times } = drag ?? {};
    drag = null;
    move(times);
  });
}
