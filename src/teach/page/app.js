// The main script of the page of `forelook teach`. It follows the server's state, switches between
// the four views, and passes each key to the view that is open.

import { captureKey, pressHotkey as markHotkey, showCapture } from "./capture.js";
import { pause, pollState } from "./client.js";
import { byId, fetchLibrary, hotkeyOf, inTurn, isTyping, notify, now, post, show } from "./common.js";
import { labelKey, pressHotkey as labelHotkey, showLabel } from "./label.js";
import { showSidebar } from "./sidebar.js";
import { showTrain } from "./train.js";

const VIEWS = ["capture", "label", "train", "live"];
const STATE_INTERVAL_MS = 80;

// The messages about files in the folder that cannot be read.
let faults = "";
// How many background failures the server had counted at its last answer.
let failureCount = null;
let isServerAway = false;

function showAll() {
  if (!now.state || !now.library) return;
  const { job, folder, recording } = now.state;
  show("recording", recording && now.view !== "capture" && `● Recording ${recording.take}`);
  byId("folder").textContent = folder;
  byId("job").textContent = job ? `${job.stage}${job.percent === null ? "" : ` · ${Math.min(job.percent, 99)}%`}` : "";
  for (const view of VIEWS) byId(`view-${view}`).hidden = view !== now.view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${now.view}` ? "step" : null;
  document.querySelector("aside").hidden = !["capture", "label"].includes(now.view);
  showCapture();
  showLabel();
  showTrain();
  showLive();
  showSidebar();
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
}

// The model runs only while it is looked at, so that capture and training have the machine.
async function enter(view) {
  const wasLive = now.view === "live";
  now.view = VIEWS.includes(view) ? view : "capture";
  document.activeElement?.blur();
  notify(faults);
  showAll();
  if (now.view === "live" ? now.library.has_model : wasLive) await post("go-live", now.view === "live");
}

async function takeState(state) {
  await fetchLibrary(isServerAway ? null : state.library_version);
  if (isServerAway) notify(null);
  const [count, failure] = state.trouble;
  if (failureCount !== null && count > failureCount) notify(failure);
  const isFirst = !now.state || isServerAway;
  [now.state, failureCount, isServerAway] = [state, count, false];
  if (isFirst) inTurn(() => enter(location.hash.slice(1)));
  else showAll();
}

function loseState(error) {
  notify(error.message);
  isServerAway = true;
}

const pressHotkey = (index) => (now.view === "capture" ? markHotkey : labelHotkey)(index);

addEventListener("library", () => {
  const said = now.library.faults.join(" ");
  if (said !== faults) notify((faults = said));
  showAll();
});
addEventListener("hotkey", ({ detail }) => pressHotkey(detail));
addEventListener("hashchange", () => now.state && inTurn(() => enter(location.hash.slice(1))));
addEventListener("keydown", (event) => {
  if (isTyping(event)) return event.key === "Escape" && event.target.blur();
  const onKey = { capture: captureKey, label: labelKey }[now.view];
  const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
  const worksControl = event.target.matches("button, a") && [" ", "Enter"].includes(event.key);
  if (!now.state || !onKey || worksControl) return;
  if (isPlain && hotkeyOf(event) !== null) {
    if (!event.repeat) pressHotkey(hotkeyOf(event));
  } else if (!onKey(event, isPlain)) return;
  event.preventDefault();
});
// A clicked button would keep the focus, and take Space and Enter for itself.
addEventListener("click", ({ target, detail }) => detail > 0 && target.closest("button, a")?.blur());
byId("dismiss").addEventListener("click", () => notify(null));

pollState({ route: () => "state", onState: takeState, onFailure: loseState, rest: () => pause(STATE_INTERVAL_MS) });
