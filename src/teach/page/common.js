// The state and the helpers that every view of the page shares.

import { ask, pause, postJson } from "./client.js";
import { byId, sentence } from "./elements.js";

// The two clicks of a double-click are no further apart than this.
const DOUBLE_CLICK_MS = 500;

// The server's newest answers. `take` is the one that is open for labelling.
export const now = { state: null, library: null, view: "capture", take: null };

export const labelsOf = (take) => now.library.labels.filter((label) => label.video === take);

// A notice is of a failure, unless it `isNews`.
export function notify(text, isNews = false) {
  byId("notice-text").textContent = text ? sentence(text) : "";
  Object.assign(byId("notice"), { hidden: !text, className: isNews ? "news" : "" });
}

export const post = async (route, value) => (await postJson(route, value)).json();

let lastInTurn = Promise.resolve();

// Runs each piece of work after those before it, so that quick keys cannot overtake each other.
export function inTurn(work) {
  lastInTurn = lastInTurn.then(work).catch((error) => notify(error.message));
  return lastInTurn;
}

// A button's meaning may change with its first click, so the next counts only once that is done and seen.
export function onSingleClick(button, work) {
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await Promise.all([work(), pause(DOUBLE_CLICK_MS)]);
    button.ariaDisabled = null;
  });
}

// The place of a number key in the top row, whatever it prints on this keyboard.
export function hotkeyOf(event) {
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  return digit === undefined ? null : (Number(digit) + 9) % 10;
}

let libraryVersion = -1;
let lastFetch = Promise.resolve();

// Fetches the folder's contents, and tells every view through a `library` event. Fetches go one at a
// time, so that an older answer never replaces a newer.
export function fetchLibrary(unlessVersion) {
  const fetchNow = async () => {
    if (unlessVersion <= libraryVersion) return;
    [libraryVersion, now.library] = await (await ask("library")).json();
    dispatchEvent(new Event("library"));
  };
  lastFetch = lastFetch.then(fetchNow, fetchNow);
  return lastFetch;
}
