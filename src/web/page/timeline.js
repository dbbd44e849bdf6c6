// The timeline is a ruler, a playhead and a view that can be zoomed and moved. A page puts its own
// lanes in the element `track`, and places them by `view`, or by the styles `--from` and `--scale`.

import { byId, clock, make, rows, setText } from "./elements.js";

const MOST_PIXELS_A_SECOND = 400;
const LEAST_TICK_PIXELS = 70;
const TICKS_S = [0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const ZOOM_STEP = 2;
const WHEEL_PIXELS_TO_DOUBLE = 250;

// A `view` event follows each change. The scale is in pixels a second.
export const view = { fromS: 0, scale: 1, width: 1 };

let [startS, endS, playheadS] = [0, 1, 0];
let [isScrubbing, isAnnounced] = [false, false];

const track = byId("track");
const [ticks, playhead] = [make("div", "ticks"), make("div", "playhead")];
const pan = Object.assign(make("input", "pan"), { type: "range", step: "any", ariaLabel: "Move the timeline", tabIndex: -1 });

const wholeScale = () => view.width / (endS - startS);
const isWhole = () => view.scale <= wholeScale() * 1.001;
export const timeAt = ({ clientX }) => view.fromS + (clientX - track.getBoundingClientRect().left) / view.scale;

function setView(fromS, scale) {
  view.scale = Math.max(wholeScale(), Math.min(MOST_PIXELS_A_SECOND, scale));
  const latestS = Math.max(startS, endS - view.width / view.scale);
  view.fromS = Math.max(startS, Math.min(latestS, fromS));
  Object.assign(pan, { min: startS, max: latestS, value: view.fromS, disabled: isWhole() });
  track.style.setProperty("--from", view.fromS);
  track.style.setProperty("--scale", `${view.scale}px`);
  showTicks();
  placePlayhead();
  // A wheel turns more often than the screen is drawn.
  if (!isAnnounced) requestAnimationFrame(announce);
  isAnnounced = true;
}

function announce() {
  isAnnounced = false;
  dispatchEvent(new Event("view"));
}

function showTicks() {
  const { fromS, scale, width } = view;
  const gapS = TICKS_S.find((gap) => gap * scale >= LEAST_TICK_PIXELS) ?? LEAST_TICK_PIXELS / scale;
  rows(ticks, Math.ceil(width / scale / gapS) + 1, () => make("span", "")).forEach((tick, index) => {
    const timeS = (Math.floor(fromS / gapS) + index) * gapS;
    setText(tick, clock(timeS, gapS < 1 ? 2 : 0));
    tick.style.left = `${(timeS - fromS) * scale}px`;
  });
}

const placePlayhead = () => (playhead.style.left = `${(playheadS - view.fromS) * view.scale}px`);

// A view of the whole stays one, unless a `leastScale` is given to start from.
export function setExtent(fromS, toS, leastScale = isWhole() ? 0 : view.scale) {
  [startS, endS, view.width] = [fromS, Math.max(toS, fromS + 1), track.clientWidth || view.width];
  setView(view.fromS, leastScale);
}

// The view follows a playhead that moves out of it.
export function showPlayhead(timeS) {
  if (timeS === playheadS) return;
  playheadS = timeS;
  const spanS = view.width / view.scale;
  const isInView = timeS >= view.fromS && timeS <= view.fromS + 0.98 * spanS;
  if (isInView || isScrubbing) placePlayhead();
  else setView(timeS - spanS / 4, view.scale);
}

// Keeps `aboutS` where it is on the screen. That is the playhead if it is in view, and else the middle.
function zoom(factor, aboutS) {
  const spanS = view.width / view.scale;
  aboutS ??= playheadS >= view.fromS && playheadS <= view.fromS + spanS ? playheadS : view.fromS + spanS / 2;
  const scale = Math.min(MOST_PIXELS_A_SECOND, view.scale * factor);
  setView(aboutS - ((aboutS - view.fromS) * view.scale) / scale, scale);
}

export const ZOOM_KEYS = { "+": () => zoom(ZOOM_STEP), "=": () => zoom(ZOOM_STEP), "-": () => zoom(1 / ZOOM_STEP), f: () => setView(startS, 0) };

// Dragging scrubs, unless `grab` takes the press. It then gives `move` and `drop` to call instead.
export function listen({ seek, grab }) {
  let drag = null;
  track.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [drag, isScrubbing] = [grab?.(event) ?? { move: seek }, true];
    track.setPointerCapture(event.pointerId);
    seek(timeAt(event));
  });
  track.addEventListener("pointermove", (event) => drag?.move(timeAt(event)));
  track.addEventListener("lostpointercapture", () => {
    drag?.drop?.();
    [drag, isScrubbing] = [null, false];
  });
}

function onWheel(event) {
  event.preventDefault();
  const { deltaX, deltaY, shiftKey } = event;
  if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) setView(view.fromS + (deltaX || deltaY) / view.scale, view.scale);
  else zoom(2 ** (-deltaY / WHEEL_PIXELS_TO_DOUBLE), timeAt(event));
}

function zoomButton([key, text, title]) {
  const button = Object.assign(make("button", "repeats", text), { type: "button", title, ariaLabel: title });
  button.addEventListener("click", ZOOM_KEYS[key]);
  return button;
}

const buttons = [["-", "−", "Zoom out (-)"], ["+", "+", "Zoom in (+)"], ["f", "All", "Show all (F)"]].map(zoomButton);
track.prepend(ticks);
track.append(playhead);
byId("timeline").append(make("div", "zoom", pan, ...buttons));
track.addEventListener("wheel", onWheel, { passive: false });
pan.addEventListener("input", () => setView(Number(pan.value), view.scale));
// It would otherwise keep the arrow keys for itself.
pan.addEventListener("pointerup", () => pan.blur());
new ResizeObserver(() => track.clientWidth > 0 && track.clientWidth !== view.width && setExtent(startS, endS)).observe(track);
