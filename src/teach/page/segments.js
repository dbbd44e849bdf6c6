// The Label view's lane of the timeline. It draws a take's segments, and turns what the pointer does to
// them into selections and moves.

import { actionName, byId, make } from "./elements.js";
import { seek } from "./player.js";
import { listen, timeAt, view } from "./timeline.js";

const LEAST_DRAG_PIXELS = 4;

// Each is { label, kind, isSelected }.
let shown = [];
let shownKey = "";
let isDragging = false;

// An action has the same hue in every take.
function hue(name) {
  const hash = [...name.toLowerCase()].reduce((sum, char) => Math.imul(sum ^ char.codePointAt(0), 16777619), 7);
  return (hash >>> 8) % 360;
}

function place(element, { start_s, end_s }) {
  element.style.setProperty("--start", start_s);
  element.style.setProperty("--end", end_s);
}

export function showSegments(segments) {
  if (isDragging) return;
  shown = segments;
  if (JSON.stringify(segments) === shownKey) return;
  shownKey = JSON.stringify(segments);
  // Segments that overlap go on lanes of their own.
  const laneEnds = [];
  const draw = ({ label, kind, isSelected }) => {
    const names = [label.verb, label.noun].map((name) => make("span", "", name));
    const element = make("div", `segment ${kind}${isSelected ? " selected" : ""}`, make("i", ""), ...names, make("i", ""));
    const free = laneEnds.findIndex((endS) => endS <= label.start_s + 0.02);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = label.end_s;
    element.title = `${actionName(label)}, ${label.start_s.toFixed(2)} to ${label.end_s.toFixed(2)} s`;
    element.style.setProperty("--hue", hue(actionName(label)));
    element.style.setProperty("--lane", lane);
    place(element, label);
    return element;
  };
  byId("segments").replaceChildren(...segments.map(draw));
  byId("segments").style.setProperty("--lanes", Math.max(1, laneEnds.length));
}

// `pick` gets the label that was pressed or null, and `move` the selected label's new times or null.
export function listenToSegments({ pick, move }) {
  const grab = (event) => {
    const element = event.target.closest(".segment");
    const segment = shown[[...byId("segments").children].indexOf(element)];
    // Only what was selected already is dragged, so that scrubbing never moves a label.
    if (!segment?.isSelected) return void pick(segment?.label ?? null);
    const edge = event.target.matches("i") ? (event.target.previousSibling ? "end_s" : "start_s") : null;
    const [{ label }, fromS] = [segment, timeAt(event)];
    let times = null;
    isDragging = true;
    const drag = (timeS) => {
      if (!times && Math.abs(timeS - fromS) * view.scale < LEAST_DRAG_PIXELS) return;
      const shiftS = edge === "end_s" ? timeS - fromS : Math.max(timeS - fromS, -label.start_s);
      times = {
        start_s: edge === "end_s" ? label.start_s : Math.min(label.start_s + shiftS, edge ? label.end_s : Infinity),
        end_s: edge === "start_s" ? label.end_s : Math.max(label.end_s + shiftS, edge ? label.start_s : 0),
      };
      place(element, times);
      seek(times[edge ?? "start_s"]);
    };
    const drop = () => {
      [isDragging, shownKey] = [false, ""];
      move(times);
    };
    return { move: drag, drop };
  };
  listen({ seek, grab });
}
