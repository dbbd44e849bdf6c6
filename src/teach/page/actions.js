// The sidebar's list of the actions that the labels have. One can be renamed everywhere at once, which
// also merges it with another.

import { inTurn, notify, now, post } from "./common.js";
import { actionName, byId, isSameName, make, several } from "./elements.js";
import { commit } from "./history.js";

// This is the action that the form is renaming.
let renamed = null;
let shownCounts = "";

const typed = () => ({ verb: byId("new-verb").value.trim(), noun: byId("new-noun").value.trim() });

function counted() {
  const counts = new Map();
  for (const { verb, noun } of now.library.labels) {
    const key = JSON.stringify([verb, noun]);
    counts.set(key, { verb, noun, count: (counts.get(key)?.count ?? 0) + 1 });
  }
  return [...counts.values()].sort((a, b) => actionName(a).localeCompare(actionName(b)));
}

function showButton() {
  const isTyped = (action) => isSameName(action.verb, typed().verb) && isSameName(action.noun, typed().noun);
  byId("rename-save").textContent = !isTyped(renamed) && counted().some(isTyped) ? "Merge" : "Rename";
}

function row(action) {
  const button = make("button", "open", make("span", "take-name", actionName(action)), make("small", "", several(action.count, "label")));
  button.title = "Rename it everywhere, or merge it with another";
  button.addEventListener("click", () => {
    renamed = action;
    byId("renamed").textContent = `Rename ${actionName(action)} everywhere:`;
    [byId("new-verb").value, byId("new-noun").value, byId("rename").hidden] = [action.verb, action.noun, false];
    showButton();
    byId("new-verb").select();
  });
  return make("li", "", button);
}

function showActions() {
  const actions = counted();
  byId("actions-card").hidden = actions.length === 0;
  if (JSON.stringify(actions) !== shownCounts) byId("labelled-actions").replaceChildren(...actions.map(row));
  shownCounts = JSON.stringify(actions);
  const named = [...actions, ...now.library.hotkeys.filter(Boolean).map(([verb, noun]) => ({ verb, noun }))];
  for (const part of ["verb", "noun"]) {
    const names = [...new Set(named.map((action) => action[part]))].sort();
    const list = byId(`${part}s`);
    // A list that is rebuilt closes under the user's cursor.
    if ([...list.children].map((it) => it.value).join("\n") !== names.join("\n")) list.replaceChildren(...names.map((name) => new Option("", name)));
  }
}

const close = () => (byId("rename").hidden = true);

byId("rename").addEventListener("input", showButton);
byId("rename").addEventListener("keydown", ({ key }) => key === "Escape" && close());
byId("rename-cancel").addEventListener("click", close);
byId("rename").addEventListener("submit", (event) => {
  event.preventDefault();
  const [from, to] = [renamed, typed()];
  close();
  if (from.verb === to.verb && from.noun === to.noun) return;
  inTurn(async () => {
    const isMerge = counted().some(({ verb, noun }) => verb === to.verb && noun === to.noun);
    const words = `rename ${actionName(from)} to ${actionName(to)}`;
    const { labels } = await commit(words, post("rename", [from, to].map(({ verb, noun }) => [verb, noun])));
    notify(`${isMerge ? "Merged" : "Renamed"} ${actionName(from)} ${isMerge ? "into" : "to"} ${actionName(to)} in ${several(labels.length, "label")}.`, true);
  });
});
addEventListener("library", showActions);
