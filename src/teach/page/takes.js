// The sidebar's list of takes. It discards and restores them, shows labels whose video is absent, and
// adds videos and labels from the user's own files.

import { ask } from "./client.js";
import { fetchLibrary, inTurn, labelsOf, notify, now, post } from "./common.js";
import { byId, clock, make, several } from "./elements.js";
import { commit } from "./history.js";
import { openTake } from "./label.js";

function describe({ name, length_s, failure }) {
  const count = labelsOf(name).length;
  const labels = count ? several(count, "label") : "no labels";
  if (now.state.recording?.take === name) return ["recording", "bad"];
  if (failure) return ["cannot be read", "bad"];
  if (length_s === null) return [`${now.state.job?.take === name ? "extracting" : "waiting"} · ${labels}`, ""];
  return [`${clock(length_s)} · ${labels}`, count ? "" : "doubtful"];
}

// Makes a button that asks the server for a change that can be undone.
function changer(className, text, { route, name, words, news }) {
  const button = Object.assign(make("button", className, text), { title: words, ariaLabel: words });
  button.addEventListener("click", async () => {
    button.disabled = true;
    await inTurn(() => commit(words, post(route, name)).then(() => notify(news, true)));
    button.disabled = false;
  });
  return button;
}

const nameAndFacts = (name, facts, tone) => [make("span", "take-name", name), make("small", "", make("span", tone, facts))];

function takeRow([name, failure, warning, [facts, tone], isOpen]) {
  const open = make("button", "open", ...nameAndFacts(name, facts, tone));
  if (warning) open.append(make("small", "warning", make("span", "bad", warning)));
  open.title = failure ?? name;
  open.addEventListener("click", () => {
    const { failure, warning } = now.library.takes.find((take) => take.name === name);
    // Keys and undos that are still waiting were meant for the take that was open.
    inTurn(() => openTake(name));
    if (failure) notify(failure);
    else if (warning) notify(`${warning}. Training skips bad pictures, so it may be better to record this take again.`);
    location.hash = "label";
  });
  const discard = changer("discard", "✕", { route: "discard", name, words: `Discard ${name}`, news: `Discarded ${name}. Undo or Restore brings it back.` });
  return Object.assign(make("li", "", open, discard), { ariaCurrent: isOpen ? "true" : null });
}

function absentRow([name, count]) {
  const facts = nameAndFacts(name, `no video · ${several(count, "label")} skipped`, "doubtful");
  const remove = changer("discard", "✕", { route: "remove-labels", name, words: `Remove the labels of ${name}`, news: `Removed the labels of ${name}.` });
  return make("li", "", make("div", "open", ...facts), remove);
}

function discardedRow(name) {
  const restore = changer("restore", "Restore", { route: "restore", name, words: `Restore ${name}`, news: `Restored ${name} with its labels.` });
  return make("li", "", make("div", "open", make("span", "take-name", name)), restore);
}

const shownRows = new Map();

// A row's buttons stay the same elements while its facts change, or a click on one could be lost.
function showList(id, items, row) {
  const [list, shown] = [byId(id), shownRows.get(id) ?? []];
  const rows = items.map((item) => ({ name: [item].flat()[0], text: JSON.stringify(item), item }));
  shownRows.set(id, rows);
  if (rows.length !== shown.length || rows.some(({ name }, at) => name !== shown[at].name)) return list.replaceChildren(...items.map(row));
  for (const [at, { text, item }] of rows.entries()) {
    if (text === shown[at].text) continue;
    const [old, fresh] = [list.children[at], row(item)];
    old.ariaCurrent = fresh.ariaCurrent;
    old.firstChild.title = fresh.firstChild.title;
    old.firstChild.replaceChildren(...fresh.firstChild.childNodes);
  }
}

export function showTakes() {
  const { takes, absent, discarded } = now.library;
  showList("takes", takes.map((take) => [take.name, take.failure, take.warning, describe(take), now.view === "label" && take.name === now.take]), takeRow);
  showList("absent", absent.map((name) => [name, labelsOf(name).length]), absentRow);
  showList("discarded", discarded, discardedRow);
  byId("no-takes").hidden = takes.length > 0;
  byId("discarded-title").hidden = discarded.length === 0;
}

const isLabels = (file) => /\.(csv|tsv|txt)$/i.test(file.name);
const upload = (route, file) => ask(`${route}name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });

async function addLabels(file) {
  const request = upload("add-labels?in_full=true&", file).then((response) => response.json());
  const { count, corrected, too_late, absent } = await commit(`add ${file.name}`, request, (added) => added.change);
  const names = absent.slice(0, 5).join(", ") + (absent.length > 5 ? ` and ${absent.length - 5} more` : "");
  return [
    `Added ${several(count, "label")} from ${file.name}.`,
    corrected > 0 && `Left out ${corrected} that you have corrected or deleted.`,
    too_late > 0 && `Left out ${too_late} that ${too_late > 1 ? "start" : "starts"} after the video's end.`,
    absent.length > 0 && `Left out those of ${names}: add the video, and then this file again.`,
  ].filter(Boolean).join(" ");
}

async function add(files) {
  const [failures, news] = [[], []];
  const fail = (error) => void failures.push(error.message);
  byId("add").disabled = true;
  // Videos go first, since labels are taken only for videos that are there.
  for (const [index, file] of files.toSorted((a, b) => isLabels(a) - isLabels(b)).entries()) {
    byId("add").textContent = `Adding ${index + 1} of ${files.length}…`;
    if (isLabels(file)) await inTurn(() => addLabels(file).then((text) => news.push(text), fail));
    else await upload("add-video?", file).then(() => fetchLibrary()).catch(fail);
  }
  Object.assign(byId("add"), { disabled: false, textContent: "Add videos…" });
  notify([...failures, ...news].join(" "), failures.length === 0);
}

byId("add").addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", ({ target }) => add([...target.files]).then(() => (target.value = "")));
