// The state and the helpers that every view of the page shares. Names come from users' files, so
// they are only ever set as text.

import { ask, postJson } from "./client.js";

// The server's newest answers. `take` is the one that is open for labelling.
export const now = { state: null, library: null, view: "capture", take: null };

export const byId = (id) => document.getElementById(id);
export const several = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
// Text that starts with a path keeps its case.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
export const isTyping = (event) => event.target.matches("input");
export const labelsOf = (take) => now.library.labels.filter((label) => label.video === take);

export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// Sets an element's text, and hides the element while it has none.
export function show(id, text) {
  const element = byId(id);
  if (element.textContent !== (text || "")) element.textContent = text || "";
  element.hidden = !text;
}

export function notify(text) {
  byId("notice-text").textContent = text ? sentence(text) : "";
  byId("notice").hidden = !text;
}

export const post = async (route, value) => (await postJson(route, value)).json();

let lastInTurn = Promise.resolve();

// Runs each piece of work after those before it, so that quick keys cannot overtake each other.
export function inTurn(work) {
  lastInTurn = lastInTurn.then(work).catch((error) => notify(error.message));
  return lastInTurn;
}

// The place of a number key in the top row, whatever it prints on this keyboard.
export function hotkeyOf(event) {
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  return digit === undefined ? null : (Number(digit) + 9) % 10;
}

let libraryVersion = -1;

// Fetches the folder's contents, and tells every view through a `library` event.
export async function fetchLibrary(unlessVersion) {
  if (unlessVersion === libraryVersion) return;
  [libraryVersion, now.library] = await (await ask("library")).json();
  dispatchEvent(new Event("library"));
}
