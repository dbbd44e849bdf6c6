// The main script of the page of `forelook teach`. It follows the server's state, switches between
// the four views, and passes each key to the view that is open.

import "./actions.js";
import { captureKey, pressHotkey as markHotkey, showCapture } from "./capture.js";
import { NOT_ANSWERING, pause, pollState } from "./client.js";
import { fetchLibrary, hotkeyOf, inTurn, notify, now, post } from "./common.js";
import { byId, show } from "./elements.js";
import { redo, undo } from "./history.js";
import { showHotkeys } from "./hotkeys.js";
import { hasSelection, labelKey, pressHotkey as labelHotkey, showLabel } from "./label.js";
import { showTakes } from "./takes.js";
import { showTrain } from "./train.js";

const VIEWS = ["capture", "label", "train", "live"];
const STATE_INTERVAL_MS = 80;
// The server tells tabs apart by this, and runs the model while any of them shows it.
const GO_LIVE = `go-live?tab=${Math.random()}`;

// The messages about files in the folder that cannot be read.
let faults = "";
// How many background failures the server had counted at its last answer.
let failureCount = null;
let isServerAway = false;
// Whether the server was last told that this tab shows the model.
let isViewing = false;
// Whether the user has typed in the field that has the focus.
let hasTyped = false;

function showAll() {
  if (!now.state || !now.library) return;
  const { job, folder, recording } = now.state;
  show("recording", recording && now.view !== "capture" && `● Recording ${recording.take}`);
  byId("folder").textContent = folder;
  byId("job").textContent = job ? `${job.stage}${job.percent === null ? "" : ` · ${Math.min(job.percent, 99)}%`}` : "";
  for (const view of VIEWS) byId(`view-${view}`).hidden = view !== now.view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${now.view}` ? "step" : null;
  document.querySelector("aside").hidden = byId("history").hidden = !["capture", "label"].includes(now.view);
  showCapture();
  showLabel();
  showTrain();
  showLive();
  showHotkeys();
  showTakes();
}

function showLive() {
  const { state, library, view } = now;
  const [dashboard, isLive] = [byId("dashboard"), view === "live" && state.is_live];
  if (dashboard.hidden === isLive) {
    // Replaced, so that Back does not step through it.
    dashboard.contentWindow.location.replace(isLive ? "live/" : "about:blank");
    dashboard.hidden = !isLive;
  }
  const reason = !library.has_model ? "There is no model yet. Train one first." : (state.outage ?? "The model is not running.");
  show("not-live", !isLive && reason);
  // The model runs only while it is looked at, so that capture and training have the machine.
  const wanted = view === "live" && library.has_model;
  if (wanted !== isViewing) inTurn(() => post(GO_LIVE, wanted));
  isViewing = wanted;
}

function enter(view) {
  now.view = VIEWS.includes(view) ? view : "capture";
  document.activeElement?.blur();
  notify(faults);
  showAll();
}

async function takeState(state) {
  await fetchLibrary(isServerAway ? undefined : state.library_version);
  if (isServerAway && byId("notice-text").textContent === NOT_ANSWERING) notify(faults);
  // A program that was started again knows nothing of this tab.
  if (isServerAway && now.view === "live") isViewing = false;
  const [count, failure] = state.trouble;
  if (failureCount !== null && count > failureCount) notify(failure);
  const isFirst = !now.state;
  [now.state, failureCount, isServerAway] = [state, count, false];
  if (isFirst) enter(location.hash.slice(1));
  else showAll();
}

function loseState(error) {
  notify(error.message);
  isServerAway = true;
}

const pressHotkey = (index) => (now.view === "capture" ? markHotkey : labelHotkey)(index);

// In a field, a key is text unless it must be meant to mark an action. A name may still have digits
// after its first letter.
function leavesField(event) {
  const isMarking = Boolean(now.state.recording) && now.view === "capture";
  if (event.key === " ") return isMarking && !hasTyped;
  if (!/^\d$/.test(event.key) || event.target.closest("#rename")) return false;
  if (event.target.closest("#hotkeys") && (isMarking || hasSelection())) return true;
  return !hasTyped && Boolean(now.library.hotkeys[hotkeyOf(event)]);
}

// Says whether the key was ours.
function takeKey(event) {
  const { key, target, shiftKey, altKey } = event;
  const onKey = { capture: captureKey, label: labelKey }[now.view];
  const isPlain = !event.ctrlKey && !event.metaKey && !altKey;
  if (!onKey || (target.matches("button, a") && [" ", "Enter"].includes(key))) return false;
  if (target.matches("input:not([type=range])")) {
    const leaves = isPlain && leavesField(event);
    if (leaves || key === "Escape") target.blur();
    if (!leaves) return false;
  }
  if (!isPlain) return Boolean(!altKey && { z: shiftKey ? redo : undo, y: redo }[key.toLowerCase()]?.());
  if (hotkeyOf(event) === null || key === "+" || key === "-") return onKey(event);
  if (!event.repeat) pressHotkey(hotkeyOf(event));
  return true;
}

// What a first click removes or moves is no longer under the pointer, so a second must do nothing.
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest("button:not(.repeats)")) {
    event.stopPropagation();
    event.preventDefault();
    event.target.closest("button").blur();
  }
}

addEventListener("library", () => {
  const said = now.library.faults.join(" ");
  if (said !== faults) notify((faults = said));
  showAll();
});
addEventListener("hotkey", ({ detail }) => pressHotkey(detail));
addEventListener("hashchange", () => now.state && inTurn(() => enter(location.hash.slice(1))));
addEventListener("keydown", (event) => now.state && event.key && takeKey(event) && event.preventDefault());
addEventListener("focusin", () => (hasTyped = false));
addEventListener("input", () => (hasTyped = true));
addEventListener("click", ignoreSecondClick, true);
// A clicked button would keep the focus, and take Space and Enter for itself. This comes before its own
// work, which may replace the part that was clicked.
addEventListener("click", ({ target, detail }) => detail > 0 && target.closest("button, a")?.blur(), true);
addEventListener("pagehide", () => {
  if (isViewing) navigator.sendBeacon(GO_LIVE, new Blob(["false"], { type: "application/json" }));
  isViewing = false;
});
byId("dismiss").addEventListener("click", () => notify(null));

pollState({ route: () => "state", onState: takeState, onFailure: loseState, rest: () => pause(STATE_INTERVAL_MS) });
