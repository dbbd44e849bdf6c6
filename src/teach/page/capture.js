// The Capture view. It shows the camera's picture, starts and stops takes, and marks actions with
// the hot keys as they happen.

import { pollPictures } from "./client.js";
import { inTurn, notify, now, onSingleClick, post } from "./common.js";
import { byId, clock, sentence, show } from "./elements.js";

// A take that fails at once is never seen, so the page waits no longer than this for one.
const SEEN_WITHIN_MS = 1000;

// The camera's time of the picture on the screen.
let shownS = 0;
// The hot key whose action is under way.
let held = null;
// This is what the page has asked for and not yet seen: true for a take, and false for its end.
let asked = null;

export const heldHotkey = () => held;

export function showCapture() {
  const { recording, outage } = now.state;
  if (!recording) held = null;
  if (asked === Boolean(recording && !recording.is_stopping)) asked = null;
  const text = recording?.is_stopping ? "Saving…" : recording ? "Stop" : "Record";
  Object.assign(byId("record"), { textContent: text, disabled: Boolean(recording?.is_stopping) });
  byId("record").classList.toggle("stop", Boolean(recording));
  const hasKeys = now.library.hotkeys.some(Boolean);
  const hint = !recording
    ? `Aim so that both hands and the whole work area are in view, then press R.${hasKeys ? "" : " Name your actions under Hot keys to mark them as you go."}`
    : hasKeys
      ? "Press an action's number as it starts, and Space as it ends. R stops the take."
      : "Do the whole task once. R stops the take, and you can label it afterwards.";
  show("capture-hint", hint);
  show("outage", outage && sentence(outage));
  byId("camera-link").hidden = !(outage && now.state.has_camera_page);
  showBadge();
}

function showBadge() {
  const { recording } = now.state;
  const seconds = recording?.origin_s == null ? 0 : Math.max(0, shownS - recording.origin_s);
  const action = recording?.open ? ` · ${recording.open.verb} ${recording.open.noun}` : "";
  show("badge", recording && !recording.is_stopping && `● ${recording.take} ${clock(seconds)}${action}`);
}

// The key of the action under way ends it, and so does no key.
function mark(key) {
  const t_s = shownS;
  inTurn(async () => {
    const index = key === held ? null : key;
    const action = index === null ? null : now.library.hotkeys[index];
    if (index !== null && !action) throw new Error(`Key ${(index + 1) % 10} has no action. Name one under Hot keys.`);
    held = index;
    await post("mark", { t_s, action });
  });
}

export function pressHotkey(index) {
  if (!now.state.recording) notify("Hot keys mark actions while a take is recorded. Press R first.");
  else if (now.state.outage && index !== held) notify("The camera gives no picture, so nothing was marked.");
  else mark(index);
}

function toggle() {
  if (asked !== null || now.state.recording?.is_stopping) return;
  notify(null);
  asked = !now.state.recording;
  const isOn = asked;
  return inTurn(() => post("record", isOn).finally(() => setTimeout(() => asked === isOn && (asked = null), SEEN_WITHIN_MS)));
}

// Says whether the key was ours.
export function captureKey({ key, repeat }) {
  const act = { r: toggle, " ": () => now.state.recording && mark(null) }[key.toLowerCase()];
  if (act && !repeat) act();
  return Boolean(act);
}

function showFacts({ t_s, scene }) {
  shownS = t_s;
  const action = scene?.action;
  show("scene", scene && `Drawn scene: ${action ? `${action.verb} ${action.noun}` : "between actions"}`);
  showBadge();
}

onSingleClick(byId("record"), toggle);
pollPictures({ route: () => (now.view === "capture" && now.state ? "picture" : null), canvas: byId("preview"), onDrawn: showFacts });
