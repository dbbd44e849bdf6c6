// What every view needs. Names come from users' files, so they are only ever set as text.

// The server's newest answers. `take` is the one that is open for labelling.
export const now = { state: null, library: null, view: "capture", take: null };

export const byId = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
export const several = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
// One that starts with a path keeps its case.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
export const isTyping = (event) => event.target.matches("input");
export const labelsOf = (take) => now.library.labels.filter((label) => label.video === take);

export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// Hidden while it has no text.
export function show(id, text) {
  const element = byId(id);
  if (element.textContent !== (text || "")) element.textContent = text || "";
  element.hidden = !text;
}

export function notify(text) {
  byId("notice-text").textContent = text ? sentence(text) : "";
  byId("notice").hidden = !text;
}

export async function ask(route, options) {
  const response = await fetch(route, options).catch(() => {
    throw Object.assign(new Error("Forelook is not answering. This page resumes when it does."), { isAway: true });
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function post(route, value) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(value) };
  return (await ask(route, request)).json();
}

let lastInTurn = Promise.resolve();

// Runs each piece of work after those before it, so that quick keys cannot overtake each other.
export function inTurn(work) {
  lastInTurn = lastInTurn.then(work).catch((error) => notify(error.message));
  return lastInTurn;
}

// Draws a response's picture, and gives the facts that came with it.
export async function draw(canvas, response) {
  const picture = await createImageBitmap(await response.blob());
  Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  return JSON.parse(response.headers.get("picture"));
}

// The place of a number key in the top row, whatever it prints on this keyboard.
export function hotkeyOf(event) {
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  return digit === undefined ? null : (Number(digit) + 9) % 10;
}

let libraryVersion = -1;

// Tells every view through a `library` event.
export async function fetchLibrary(unlessVersion) {
  if (unlessVersion === libraryVersion) return;
  [libraryVersion, now.library] = await (await ask("library")).json();
  dispatchEvent(new Event("library"));
}
