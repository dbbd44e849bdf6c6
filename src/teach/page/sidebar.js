// The sidebar beside the Capture and Label views. It edits the hot keys, lists the takes, and adds
// videos and labels from the user's own files.

import { heldHotkey } from "./capture.js";
import { ask } from "./client.js";
import { byId, clock, fetchLibrary, inTurn, labelsOf, make, notify, now, post, several } from "./common.js";
import { openTake } from "./label.js";

const KEYS = [..."1234567890"];

function hotkeyRow(key, index) {
  const button = Object.assign(make("button", "", key), { type: "button", tabIndex: -1 });
  button.addEventListener("click", () => dispatchEvent(new CustomEvent("hotkey", { detail: index })));
  const inputs = ["verb", "noun"].map((part) => {
    const input = Object.assign(make("input", ""), { placeholder: part, maxLength: 100, ariaLabel: `Key ${key}'s ${part}` });
    input.setAttribute("list", `${part}s`);
    return input;
  });
  const row = make("li", "", button, ...inputs);
  row.addEventListener("change", () => {
    const names = inputs.map((input) => input.value.trim());
    // A noun is not saved until it has its verb.
    row.classList.toggle("is-half", !names[0] && Boolean(names[1]));
    if (row.classList.contains("is-half")) return;
    row.classList.add("is-saving");
    const save = () => post("hotkeys", now.library.hotkeys.with(index, names[0] ? names : null)).then(() => fetchLibrary());
    inTurn(save).then(() => row.classList.remove("is-saving"));
  });
  row.addEventListener("keydown", ({ key, target }) => key === "Enter" && (target.nextSibling ? target.nextSibling.focus() : target.blur()));
  return row;
}

function showHotkeys() {
  [...byId("hotkeys").children].forEach((row, index) => {
    const [button, ...inputs] = row.children;
    button.ariaPressed = index === heldHotkey();
    if (row.matches(":focus-within, .is-half, .is-saving")) return;
    inputs.forEach((input, part) => (input.value = now.library.hotkeys[index]?.[part] ?? ""));
  });
}

function describe({ name, length_s, failure }) {
  const count = labelsOf(name).length;
  const labels = count ? several(count, "label") : "no labels";
  if (now.state.recording?.take === name) return ["recording", "bad"];
  if (failure) return ["cannot be read", "bad"];
  if (length_s === null) return [`${now.state.job?.take === name ? "extracting" : "waiting"} · ${labels}`, ""];
  return [`${clock(length_s)} · ${labels}`, count ? "" : "doubtful"];
}

function takeRow([name, failure, warning, [facts, tone], isOpen]) {
  const open = make("button", "open", make("span", "take-name", name), make("small", "", make("span", tone, facts)));
  if (warning) open.append(make("small", "warning", make("span", "bad", warning)));
  open.title = failure ?? name;
  open.addEventListener("click", () => {
    openTake(name);
    if (failure) notify(failure);
    else if (warning) notify(`${warning}. Training skips bad pictures, so it may be better to record this take again.`);
    location.hash = "label";
  });
  const discard = Object.assign(make("button", "discard", "✕"), { title: "Discard", ariaLabel: `Discard ${name}` });
  discard.addEventListener("click", () => {
    if (confirm(`Move ${name} and its labels to the folder "discarded"?`)) inTurn(() => post("discard", name));
  });
  return Object.assign(make("li", "", open, discard), { ariaCurrent: isOpen ? "true" : null });
}

let shownTakes = "";

export function showSidebar() {
  showHotkeys();
  const rows = now.library.takes.map((take) => [take.name, take.failure, take.warning, describe(take), now.view === "label" && take.name === now.take]);
  // Rebuilt only on a change, or a click could fall between two buttons.
  if (JSON.stringify(rows) !== shownTakes) byId("takes").replaceChildren(...rows.map(takeRow));
  shownTakes = JSON.stringify(rows);
  byId("no-takes").hidden = rows.length > 0;
}

async function add(files) {
  const failures = [];
  byId("add").disabled = true;
  for (const [index, file] of files.entries()) {
    byId("add").textContent = `Adding ${index + 1} of ${files.length}…`;
    const route = /\.(csv|tsv|txt)$/i.test(file.name) ? "add-labels" : "add-video";
    await ask(`${route}?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file }).catch((error) => failures.push(error.message));
  }
  Object.assign(byId("add"), { disabled: false, textContent: "Add videos…" });
  notify(failures.join(" "));
}

addEventListener("library", () => {
  const { labels, hotkeys } = now.library;
  const actions = [...labels.map(({ verb, noun }) => [verb, noun]), ...hotkeys.filter(Boolean)];
  ["verbs", "nouns"].forEach((id, part) => {
    const names = [...new Set(actions.map((action) => action[part]))].sort();
    byId(id).replaceChildren(...names.map((value) => Object.assign(make("option", ""), { value })));
  });
});
byId("hotkeys").append(...KEYS.map(hotkeyRow));
byId("add").addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", ({ target }) => add([...target.files]).then(() => (target.value = "")));
