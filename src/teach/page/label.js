// The Label view, where a take's actions are marked, corrected and suggested. The server saves every
// edit before the page shows it.

import { byId, fetchLibrary, inTurn, labelsOf, notify, now, post, several, show } from "./common.js";
import { open, player, seek, settled, step, togglePlay } from "./player.js";
import { listen, showPlayhead, showTimeline } from "./timeline.js";

// A saved label, one of `suggestions`, or a draft that has no name yet.
let selected = null;
let suggestions = [];
// Each entry is the edits of one step, as the server made them.
const [done, undone] = [[], []];
let shownKey = "";
// Keys whose turn has not come. A held key adds no more of them.
let waiting = 0;

const isSame = (a, b) => Boolean(a && b) && ["video", "start_s", "end_s", "verb", "noun"].every((key) => a[key] === b[key]);
const isDraft = (label) => label?.verb === "";
const isSuggestion = (label) => label?.isSuggestion === true;
const overlap = (a, b) => a.start_s < b.end_s - 0.02 && b.start_s < a.end_s - 0.02;
// An accepted one hides behind its label, and so comes back with an undo.
const openSuggestions = () => suggestions.filter((it) => !labelsOf(now.take).some((label) => overlap(it, label)));
const inOrder = () => [...labelsOf(now.take), ...openSuggestions()].sort((a, b) => a.start_s - b.start_s);

function lengthS() {
  const take = now.library.takes.find(({ name }) => name === now.take);
  return Math.max(1, player.statedLengthS || (take?.length_s ?? 0), player.nextS ?? 0, ...labelsOf(now.take).map((it) => it.end_s));
}

export function openTake(name) {
  if (name === now.take) return;
  [now.take, selected, suggestions] = [name, null, []];
  sessionStorage.take = name;
  open(name);
  dispatchEvent(new Event("library"));
}

export function showLabel() {
  if (now.view !== "label") return (player.isPlaying = false);
  const names = now.library.takes.map(({ name }) => name).filter((name) => name !== now.state.recording?.take);
  if (!names.includes(now.take)) {
    const lastOpen = names.find((name) => name === sessionStorage.take);
    openTake(lastOpen ?? names.find((name) => labelsOf(name).length === 0) ?? names[0] ?? null);
  }
  if (now.take === null) show("no-frame", "There is no take yet. Record one, or add videos.");

  const all = inOrder();
  if (!isDraft(selected)) selected = all.find((label) => isSame(label, selected)) ?? null;
  const kind = (label) => (isDraft(label) ? "draft" : isSuggestion(label) ? "suggestion" : label.rest.suggested ? "was-suggested" : "");
  const drawn = [...all, ...(isDraft(selected) ? [selected] : [])].sort((a, b) => a.start_s - b.start_s);
  const segments = drawn.map((label) => ({ label, kind: kind(label), isSelected: label === selected }));
  const key = JSON.stringify([segments, lengthS(), byId("timeline").clientWidth]);
  if (key !== shownKey) {
    shownKey = key;
    showTimeline(segments, lengthS());
    showPlayhead(player.timeS);
  }
  showControls(all);
}

function showControls(all) {
  const { timeS, isPlaying } = player;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  byId("time").textContent = `${timeS.toFixed(2)} / ${lengthS().toFixed(1)} s`;
  for (const id of ["verb", "noun", "save", "delete"]) byId(id).disabled = !selected && waiting === 0;
  for (const id of ["play", "suggest"]) byId(id).disabled = now.take === null;
  byId("undo").disabled = done.length === 0;
  byId("accept-all").hidden = openSuggestions().length === 0;
  if (!byId("names").matches(":focus-within")) for (const part of ["verb", "noun"]) byId(part).value = selected?.[part] ?? "";
  const underWay = all.filter((it) => it.start_s <= timeS + 0.01 && timeS < it.end_s);
  show("under-way", underWay.map((it) => `${it.verb} ${it.noun}${isSuggestion(it) ? "?" : ""}`).join(", "));
  byId("label-hint").textContent = now.take === null ? "" : hint();
}

function hint() {
  if (isDraft(selected)) return `${selected.end_s > selected.start_s ? "Press" : "Go to its end and press O. Then press"} its number, or Enter to type its name.`;
  if (isSuggestion(selected)) return `Suggested: ${selected.verb} ${selected.noun}. Press A to accept it, Del to drop it, or correct it like any label.`;
  if (selected) return `${selected.verb} ${selected.noun}, ${selected.start_s.toFixed(2)} to ${selected.end_s.toFixed(2)} s. I and O now move its ends; press Esc to start a new label.`;
  const left = openSuggestions().length;
  return left ? `${several(left, "suggestion")}. Press ↓ to go through them.` : "Go to where an action starts, and press I. Every edit is saved at once.";
}

function select(label) {
  selected = label;
  showLabel();
}

async function apply(edits, history) {
  try {
    const made = await post("edit", edits);
    history.push(made);
    if (history === done) notify(null);
    return made;
  } finally {
    await fetchLibrary();
  }
}

function commit(edits) {
  undone.length = 0;
  return apply(edits, done);
}

async function change(changes) {
  const from = selected;
  if (!from) return;
  const to = { ...from, ...changes };
  if (isDraft(to)) return select(to);
  const isChanged = !isSame(from, to);
  if (!isChanged && !isSuggestion(from)) return;
  const isNew = isDraft(from) || isSuggestion(from);
  // The file keeps which labels began as suggestions.
  const wasSuggested = isSuggestion(from) || from.rest.suggested;
  const rest = wasSuggested ? { ...to.rest, suggested: isChanged ? "corrected" : "accepted" } : to.rest;
  const [made] = await commit([{ from: isNew ? null : from, to: { ...to, rest } }]);
  if (isSuggestion(from) && isChanged) suggestions = suggestions.filter((it) => it !== from);
  // After a new label, I starts the next one.
  select(isDraft(from) ? null : { ...made.to, video: now.take });
}

async function remove() {
  if (isSuggestion(selected)) {
    const dropped = selected;
    suggestions = suggestions.filter((it) => it !== dropped);
    return nextSuggestion(dropped);
  }
  if (selected && !isDraft(selected)) await commit([{ from: selected, to: null }]);
  select(null);
}

async function revert(from, to) {
  const edits = from.pop()?.map((edit) => ({ from: edit.to, to: edit.from }));
  if (!edits) return;
  const [made] = await apply(edits, to);
  const label = made.to ?? made.from;
  // The file may spell its video otherwise than the take does.
  const take = now.library.takes.find(({ name }) => label.video.toLowerCase().replace(/\.\w+$/, "") === name.toLowerCase() || label.video === name);
  if (take) openTake(take.name);
  go(made.to && { ...made.to, video: now.take }, label.start_s);
}

function go(label, timeS = label?.start_s) {
  select(label ?? null);
  if (timeS !== undefined) seek(timeS);
}

const nextSuggestion = (after) => go(openSuggestions().find((it) => it.start_s > after.start_s));

async function accept() {
  const from = selected;
  if (isSuggestion(from)) await change({}).then(() => nextSuggestion(from));
}

function neighbour(direction) {
  const all = inOrder();
  const at = all.indexOf(selected);
  const beyond = direction > 0 ? all.find((it) => it.start_s >= player.timeS) : all.findLast((it) => it.start_s < player.timeS);
  go((at < 0 ? beyond : all[at + direction]) ?? selected);
}

function setStart() {
  const start_s = player.timeS;
  if (!selected) return select({ video: now.take, start_s, end_s: start_s, verb: "", noun: "", rest: {} });
  if (start_s > selected.end_s && !isDraft(selected)) throw new Error("That is after the selected label's end. Press Esc first to start a new label.");
  return change({ start_s, end_s: Math.max(start_s, selected.end_s) });
}

function setEnd() {
  if (!selected) throw new Error("Mark the start first, with I.");
  if (player.timeS < selected.start_s - 0.01) throw new Error("That is before the label's start.");
  return change({ end_s: Math.max(player.timeS, selected.start_s) });
}

function name(verb, noun) {
  // A draft that has no end yet ends here.
  const end = isDraft(selected) && selected.end_s === selected.start_s ? { end_s: Math.max(player.timeS, selected.start_s) } : {};
  return change({ verb, noun, ...end });
}

async function suggest() {
  byId("suggest").textContent = "Thinking…";
  const take = now.take;
  const found = await post("suggest", take).finally(() => (byId("suggest").textContent = "Suggest"));
  if (take !== now.take) return;
  suggestions = found.map((label) => ({ ...label, isSuggestion: true }));
  notify(found.length === 0 && "Nothing to suggest: no unlabelled stretch looks like an action of the other takes.");
  go(suggestions[0]);
}

// At the frame that the keys before it led to.
const act = (work) => now.take !== null && inTurn(() => settled().then(work));

export function pressHotkey(index) {
  act(() => {
    if (!selected) throw new Error("Mark the action's start first, with I, or select a label.");
    if (!now.library.hotkeys[index]) throw new Error(`Key ${(index + 1) % 10} has no action. Name one under Hot keys.`);
    return name(...now.library.hotkeys[index]);
  });
}

// Says whether the key was ours.
export function labelKey({ key, shiftKey, repeat, altKey }, isPlain) {
  const history = { z: shiftKey ? [undone, done] : [done, undone], y: [undone, done] }[key.toLowerCase()];
  if (!isPlain) return Boolean(history && !altKey && act(() => revert(...history)));
  const work = {
    " ": () => void togglePlay(),
    arrowleft: () => step(-1, Number(shiftKey)),
    arrowright: () => step(1, Number(shiftKey)),
    home: () => seek(0),
    end: () => seek(lengthS()),
    arrowup: () => neighbour(-1),
    arrowdown: () => neighbour(1),
    i: setStart,
    o: setEnd,
    m: () => selected && change({ start_s: player.timeS, end_s: player.timeS + selected.end_s - selected.start_s }),
    a: accept,
    delete: remove,
    backspace: remove,
    escape: () => select(null),
  }[key.toLowerCase()];
  if (key === "Enter") {
    // At once, or the first letters of the name would be taken for commands.
    for (const id of ["verb", "noun", "save"]) byId(id).disabled = false;
    byId("verb").select();
    return Boolean(act(showLabel));
  }
  if (work && !(repeat && waiting > 0)) {
    waiting += 1;
    Promise.resolve(act(work)).then(() => {
      waiting -= 1;
      showLabel();
    });
  }
  return Boolean(work);
}

listen({ seek, select, move: (times) => (times ? act(() => change(times).finally(redraw)) : redraw()) });

function redraw() {
  shownKey = "";
  showLabel();
}

byId("verb").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.value.trim()) return;
  event.preventDefault();
  byId("noun").select();
});
byId("names").addEventListener("submit", (event) => {
  event.preventDefault();
  const names = ["verb", "noun"].map((part) => byId(part).value);
  document.activeElement.blur();
  act(() => name(...names));
});
byId("play").addEventListener("click", togglePlay);
byId("delete").addEventListener("click", () => act(remove));
byId("undo").addEventListener("click", () => act(() => revert(done, undone)));
byId("suggest").addEventListener("click", () => act(suggest));
byId("accept-all").addEventListener("click", () => {
  act(() => commit(openSuggestions().map((it) => ({ from: null, to: { ...it, rest: { suggested: "accepted" } } }))).then(() => select(null)));
});
addEventListener("resize", () => now.state && showLabel());
addEventListener("frame", () => {
  showLabel();
  showPlayhead(player.timeS);
});
