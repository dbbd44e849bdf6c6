// The Label view, where a take's actions are marked, corrected and suggested. The server saves every
// edit before the page shows it.

import { draw } from "./client.js";
import { inTurn, labelsOf, notify, now, onSingleClick, post } from "./common.js";
import { actionName, byId, several, show } from "./elements.js";
import { commit, remember } from "./history.js";
import { fetchFrame, open, player, seek, settled, step, togglePlay } from "./player.js";
import { listenToSegments, showSegments } from "./segments.js";
import { ZOOM_KEYS, setExtent, showPlayhead } from "./timeline.js";

// A take opens wide enough for a short action's name.
const OPENING_PIXELS_A_SECOND = 30;
// A time just before a frame's own is on the frame before.
const JUST_BEFORE_S = 0.002;

// A saved label, one of `suggestions`, or a draft that has no name yet.
let selected = null;
// These are kept for every take, so that an undo can bring one back. A dropped one is only marked.
let suggestions = [];
let [statedLengthS, shownLengthS] = [0, null];
// Keys whose turn has not come. A held key adds no more of them.
let waiting = 0;
let isNameUnsaved = false;

const isSame = (a, b) => Boolean(a && b) && ["video", "start_s", "end_s", "verb", "noun"].every((key) => a[key] === b[key]);
const isDraft = (label) => label?.verb === "";
const isSuggestion = (label) => label?.isSuggestion === true;
const overlap = (a, b) => a.start_s < b.end_s - 0.02 && b.start_s < a.end_s - 0.02;
// An accepted one hides behind its label, and so comes back with an undo.
const openSuggestions = () =>
  suggestions.filter((it) => it.video === now.take && !it.isDropped && !labelsOf(now.take).some((label) => overlap(it, label)));
const inOrder = () => [...labelsOf(now.take), ...openSuggestions()].sort((a, b) => a.start_s - b.start_s);

function lengthS() {
  const take = now.library.takes.find(({ name }) => name === now.take);
  return Math.max(1, statedLengthS || (take?.length_s ?? 0), player.nextS ?? 0, ...labelsOf(now.take).map((it) => it.end_s));
}

async function loadFrame(take, askedS) {
  const { picture, timeS, nextS, lengthS } = await fetchFrame(`frame?take=${encodeURIComponent(take)}&`, askedS);
  const showFrame = () => {
    statedLengthS = lengthS ?? 0;
    draw(byId("frame"), picture);
    picture.close();
    show("no-frame", null);
  };
  return { timeS, nextS, show: showFrame };
}

export function openTake(name) {
  if (name === now.take) return;
  [now.take, selected, statedLengthS, shownLengthS, byId("frame").width] = [name, null, 0, null, 0];
  sessionStorage.take = name;
  open(name === null ? null : { load: (timeS) => loadFrame(name, timeS), onFailure: (error) => show("no-frame", error.message) });
  dispatchEvent(new Event("library"));
}

export const hasSelection = () => now.view === "label" && selected !== null;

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
  showSegments(drawn.map((label) => ({ label, kind: kind(label), isSelected: label === selected })));
  if (lengthS() !== shownLengthS) setExtent(0, lengthS(), shownLengthS === null ? OPENING_PIXELS_A_SECOND : undefined);
  shownLengthS = lengthS();
  showPlayhead(player.timeS);
  showControls(all);
}

function showControls(all) {
  const { timeS, isPlaying } = player;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  byId("time").textContent = `${timeS.toFixed(2)} / ${lengthS().toFixed(1)} s`;
  // The fields are never disabled: one that lost the focus would let its letters run as commands.
  byId("delete").disabled = !selected;
  for (const id of ["play", "set-start", "set-end", "suggest"]) byId(id).disabled = now.take === null;
  byId("accept-all").hidden = openSuggestions().length === 0;
  if (!byId("names").matches(":focus-within")) for (const part of ["verb", "noun"]) byId(part).value = selected?.[part] ?? "";
  const underWay = all.filter((it) => it.start_s <= timeS + 0.01 && timeS < it.end_s);
  show("under-way", underWay.map((it) => `${it.verb} ${it.noun}${isSuggestion(it) ? "?" : ""}`).join(", "));
  byId("label-hint").textContent = now.take === null ? "" : hint();
}

function hint() {
  if (isDraft(selected)) return `${selected.end_s > selected.start_s ? "Press" : "Go to its end and mark it, with O or the button. Then press"} its number, or Enter to type its name.`;
  if (isSuggestion(selected)) return `Suggested: ${selected.verb} ${selected.noun}. Press A to accept it, Del to drop it, or correct it like any label.`;
  if (selected) return `${selected.verb} ${selected.noun}, ${selected.start_s.toFixed(2)} to ${selected.end_s.toFixed(2)} s. I and O now move its ends; press Esc to start a new label.`;
  const left = openSuggestions().length;
  return left ? `${several(left, "suggestion")}. Press ↓ to go through them.` : "Go to where an action starts, and mark it, with I or the button. Every edit is saved at once.";
}

function select(label) {
  selected = label;
  showLabel();
}

const edit = (words, edits) => commit(words, post("edit", edits), (labels) => ({ labels }));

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
  const words = `${isNew ? "add" : "change"} ${actionName(isNew ? to : from)}`;
  const [made] = await edit(words, [{ from: isNew ? null : from, to: { ...to, rest } }]);
  // A suggestion that was moved would no longer hide behind its label.
  if (isSuggestion(from) && !overlap(from, made.to)) from.isDropped = true;
  // After a new label, I starts the next one.
  select(isDraft(from) ? null : { ...made.to, video: now.take });
}

async function remove() {
  if (isSuggestion(selected)) {
    const dropped = selected;
    const toggle = (isUndo) => {
      dropped.isDropped = !isUndo;
      if (now.library.takes.some(({ name }) => name === dropped.video)) openTake(dropped.video);
      go(isUndo ? dropped : null, dropped.start_s);
    };
    dropped.isDropped = true;
    remember({ words: `drop the suggestion ${actionName(dropped)}`, toggle });
    return nextSuggestion(dropped);
  }
  if (selected && !isDraft(selected)) await edit(`delete ${actionName(selected)}`, [{ from: selected, to: null }]);
  select(null);
}

// Goes to the label that an undo or a redo changed, if it was one alone.
function showReversed({ detail: change }) {
  if (change?.labels.length !== 1 || now.view !== "label") return;
  const [made] = change.labels;
  const label = made.to ?? made.from;
  // The file may spell its video otherwise than the take does.
  const take = now.library.takes.find(({ name }) => label.video.toLowerCase().replace(/\.\w+$/, "") === name.toLowerCase() || label.video === name);
  if (!take) return;
  openTake(take.name);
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
  if (!selected) throw new Error("Mark the start first, with I or the button.");
  if (player.timeS < selected.start_s - 0.01) throw new Error("That is before the label's start.");
  return change({ end_s: Math.max(player.timeS, selected.start_s) });
}

function name(verb, noun) {
  if (!selected) throw new Error("Mark the action's start first, with I or the button, or select a label.");
  // A draft that has no end yet ends here.
  const end = isDraft(selected) && selected.end_s === selected.start_s ? { end_s: Math.max(player.timeS, selected.start_s) } : {};
  return change({ verb, noun, ...end });
}

async function suggest() {
  byId("suggest").textContent = "Thinking…";
  const take = now.take;
  const found = await post("suggest", take).finally(() => (byId("suggest").textContent = "Suggest"));
  if (take !== now.take) return;
  suggestions = [...suggestions.filter((it) => it.video !== take), ...found.map((label) => ({ ...label, isSuggestion: true }))];
  notify(found.length === 0 && "Nothing to suggest: no unlabelled stretch looks like an action of the other takes.");
  go(openSuggestions()[0]);
}

async function acceptAll() {
  const edits = openSuggestions().map((it) => ({ from: null, to: { ...it, rest: { suggested: "accepted" } } }));
  await edit(`accept ${several(edits.length, "suggestion")}`, edits);
  select(null);
}

// By a second if it `isFar`, and otherwise by a frame.
function stepBy(direction, isFar) {
  if (isFar) step(() => player.timeS + direction + JUST_BEFORE_S);
  else step(() => (direction > 0 ? (player.nextS ?? player.timeS) : player.timeS - JUST_BEFORE_S));
}

// At the frame that the keys before it led to.
const act = (work) => now.take !== null && inTurn(() => settled().then(work));

export function pressHotkey(index) {
  act(() => {
    if (!now.library.hotkeys[index]) throw new Error(`Key ${(index + 1) % 10} has no action. Name one under Hot keys.`);
    return name(...now.library.hotkeys[index]);
  });
}

// Says whether the key was ours.
export function labelKey({ key, shiftKey, repeat }) {
  const work = {
    " ": () => void togglePlay(),
    arrowleft: () => stepBy(-1, shiftKey),
    arrowright: () => stepBy(1, shiftKey),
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
    ...ZOOM_KEYS,
  }[key.toLowerCase()];
  if (key === "Enter") {
    // At once, or the first letters of the name would be taken for commands.
    byId("verb").select();
    return true;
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

listenToSegments({
  // A label that has only its start so far outlasts a click, which is how the user goes to its end.
  pick: (label) => isDraft(selected) || select(label),
  move: (times) => (times ? act(() => change(times).finally(showLabel)) : showLabel()),
});

const typedNames = () => ["verb", "noun"].map((part) => byId(part).value);

byId("verb").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.value.trim()) return;
  event.preventDefault();
  byId("noun").select();
});
byId("names").addEventListener("submit", (event) => {
  event.preventDefault();
  const names = typedNames();
  isNameUnsaved = false;
  document.activeElement.blur();
  act(() => name(...names));
});
byId("names").addEventListener("input", () => (isNameUnsaved = true));
byId("names").addEventListener("keydown", ({ key }) => key === "Escape" && (isNameUnsaved = false));
byId("names").addEventListener("focusout", ({ currentTarget, relatedTarget }) => {
  if (!isNameUnsaved || currentTarget.contains(relatedTarget) || !document.hasFocus()) return;
  isNameUnsaved = false;
  notify(`"${typedNames().join(" ").trim()}" was not saved. Press Enter or Save after typing a name.`);
});
// Some browsers give a pressed button no focus, and the fields would seem to have been left.
byId("save").addEventListener("mousedown", (event) => event.preventDefault());
byId("play").addEventListener("click", togglePlay);
byId("set-start").addEventListener("click", () => act(setStart));
byId("set-end").addEventListener("click", () => act(setEnd));
byId("delete").addEventListener("click", () => act(remove));
onSingleClick(byId("suggest"), () => act(suggest));
byId("accept-all").addEventListener("click", () => act(acceptAll));
addEventListener("reversed", showReversed);
addEventListener("frame", showLabel);
