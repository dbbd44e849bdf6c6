// The camera page's main script. It joins the camera to the sender and the wearer's view, and keeps
// them going through a locked screen, a lost network and another page's claim.

import { closeCamera, followCamera, hasEnded, isFilming, namedCameras, openCamera, video } from "./camera.js";
import { NOT_ANSWERING } from "./client.js";
import { isLinkSlow, leave, offer, takeOver } from "./sender.js";
import { sayStopped, showNotice, showScreenHint, showStatus, showView } from "./wearer.js";

const CHOICE_KEY = "forelook-camera";
const REOPEN_EVERY_MS = 2000;

const choice = document.getElementById("choice");

// These are when the frames of the last second were taken in.
let takenMs = [];
let [isOn, openedMs, screenLock] = [false, 0, null];

async function start() {
  [isOn, openedMs] = [false, performance.now()];
  showStatus("Starting");
  showNotice("Allow this page to use the camera.");
  try {
    if (!(await openCamera(choice.value))) return;
    isOn = true;
    showNotice("Connecting…");
    keepAwake();
    listCameras(await namedCameras());
  } catch (error) {
    stop(error.message, { label: "Try again", act: start });
  }
}

function stop(reason, button) {
  isOn = false;
  leave();
  closeCamera();
  screenLock?.release();
  showStatus("Not sending");
  showNotice(reason, button);
}

function listCameras(cameras) {
  const isListed = ({ deviceId }) => [...choice.options].some(({ value }) => value === deviceId);
  choice.append(...cameras.filter((it) => !isListed(it)).map(({ label, deviceId }) => new Option(label, deviceId)));
}

// A phone stops its camera when the screen locks. The lock is lost whenever the page is hidden.
async function keepAwake() {
  if (!isOn || document.hidden || screenLock?.released === false) return;
  try {
    screenLock = await navigator.wakeLock.request("screen");
    showScreenHint(null);
  } catch {
    showScreenHint("This browser would not keep the screen on. Turn off auto-lock.");
  }
}

function onAnswer({ is_taken, view }) {
  if (!isOn) return;
  const nowMs = performance.now();
  takenMs = [...takenMs.filter((ms) => nowMs - ms < 1000), ...(is_taken ? [nowMs] : [])];
  const isWell = takenMs.length > 0 && !isLinkSlow();
  showStatus(`${isWell ? "Sending" : "Slow link"} · ${takenMs.length} fps`, isWell);
  if (takenMs.length) showView(view);
  else showNotice("The link is too slow. Move closer to the Wi-Fi.");
}

function onFailure({ status, message }) {
  if (!isOn) return;
  sayStopped();
  if (status === 409) return stop(message, { label: "Use this camera instead", act: () => takeOver() && start() });
  showStatus("Reconnecting");
  showNotice(status ? message : NOT_ANSWERING);
}

function onTick() {
  if (!isOn || isFilming() || performance.now() - openedMs < REOPEN_EVERY_MS) return;
  leave();
  sayStopped();
  showStatus("Paused");
  showNotice("The camera has stopped. It resumes when this page is in front.");
  if (hasEnded() && !document.hidden) start();
}

choice.addEventListener("change", () => {
  localStorage.setItem(CHOICE_KEY, choice.value);
  start();
});
// Safari grants the lock only after a touch.
addEventListener("click", keepAwake);
document.addEventListener("visibilitychange", keepAwake);
addEventListener("pagehide", leave);

followCamera({ onFrame: (ms) => isOn && offer(video, ms, { onAnswer, onFailure }), onTick });
if (navigator.mediaDevices) listCameras((await namedCameras()).filter(({ label }) => label));
choice.value = localStorage.getItem(CHOICE_KEY);
choice.value ||= "environment";
start();
