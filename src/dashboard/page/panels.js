// Fills the dashboard's panels from a stream's state.

import { actionName, byId, duration, isSameName, make, percent, rows, sentence, setText, show } from "./elements.js";

const TOP_ACTIONS = 5;
// With more streams than this, each is shown by its number and colour alone.
const MOST_STREAMS_IN_WORDS = 8;
const STATUSES = {
  ready: ["Ready", "good"],
  warming: ["Warming up", "doubtful"],
  unsure: ["Unsure", "doubtful"],
  waiting: ["Waiting", ""],
  lost: ["No signal", "bad"],
  failed: ["Failed", "bad"],
  ended: ["Ended", ""],
};

const fill = (id, text) => setText(byId(id), text);
const faultName = (name) => sentence(name.replace("-", " "));

function showStatus(text, className) {
  fill("status", text);
  byId("status").className = className;
}

// The page's style dims what was last known.
export function showDisconnected(reason) {
  showStatus("Disconnected", "bad");
  show("curtain", reason);
  show("doubt", null);
  for (const control of document.querySelectorAll("main :is(button, select)")) control.disabled = true;
}

export function showState(state, stream) {
  showHeader(state, stream);
  showStreams(state, stream);
  showStage(state);
  showActions(state);
  showSteps(state);
  showTruth(state);
  showWindow(state);
  showFigures(state);
  showFaults(state);
  const event = state.events.at(-1);
  fill("event", event ? `${event.t === undefined ? "" : `${event.t.toFixed(2)} s · `}${sentence(event.message)}` : "");
}

function showHeader({ start, conditions, prediction }, stream) {
  const { streams, model, compute } = start;
  rows(byId("stream"), streams.length, () => make("option", "")).forEach((option, index) => setText(option, `${index}: ${streams[index].source}`));
  if (byId("stream").selectedIndex !== stream) byId("stream").selectedIndex = stream;
  byId("stream").hidden = streams.length === 1;
  show("source", streams.length === 1 && streams[0].source);
  const parts = [model.name.split(/[\\/]/).pop(), model.extractor, compute.device];
  fill("model", parts.filter(Boolean).join(" · "));
  fill("clock", prediction ? `${prediction.t.toFixed(1)} s` : "");
  showStatus(...STATUSES[conditions[stream]]);
}

function showStreams({ start, conditions }, stream) {
  const isBrief = conditions.length > MOST_STREAMS_IN_WORDS;
  byId("overview").hidden = conditions.length === 1;
  rows(byId("streams"), conditions.length, () => make("button", "")).forEach((button, index) => {
    const [text, className] = STATUSES[conditions[index]];
    setText(button, isBrief ? `${index}` : `${index}: ${text}`);
    Object.assign(button, { className, value: index, title: `${start.streams[index].source}: ${text}`, ariaCurrent: index === stream });
  });
  const counts = Object.entries(STATUSES).map(([name, [text]]) => [conditions.filter((it) => it === name).length, text]);
  show("counts", isBrief && counts.filter(([count]) => count).map(([count, text]) => `${count} ${text.toLowerCase()}`).join(" · "));
}

function showStage({ link, reason, has_pictures, fault, doubt, prediction }) {
  const usual = has_pictures ? null : "This stream has features, and no video.";
  show("curtain", reason ? sentence(reason) : link === "waiting" ? "Waiting for the first frame…" : usual);
  byId("video").hidden = !has_pictures;
  show("doubt", doubt);
  byId("doubt").className = prediction?.camera_fault ? "bad" : "";
  const [kind, severity] = fault?.split(":") ?? [];
  show("injected", fault && `${faultName(kind)} · ${severity}`);
}

function showActions({ actions, prediction, truth, is_held }) {
  byId("forecast").classList.toggle("unsure", prediction?.state === "unsure");
  const build = () => make("li", "", make("span", "name"), make("span", "chance"), make("div", "bar", make("div", "")));
  rows(byId("actions"), actions?.length ?? TOP_ACTIONS, build).forEach((row, rank) => {
    const action = actions?.[rank];
    const [name, chance, bar] = row.children;
    setText(name, action ? actionName(action) : "");
    // A long name gets smaller type, so that it seldom needs a second line.
    name.style.setProperty("--letters", Math.max(1, name.textContent.length));
    setText(chance, action ? percent(action.p) : "");
    bar.firstChild.style.width = percent(action?.p ?? 0);
    row.classList.toggle("is-true", Boolean(action && truth?.next) && isSameName(actionName(action), actionName(truth.next)));
  });
  fill("held", is_held ? "Held first until another stays clearly ahead" : "");
}

export function showReset(stage, { link }) {
  const asked = link === "running" ? "Resetting…" : "Resets at the next frame";
  fill("forget", { asked, done: "Memory reset ✓" }[stage] ?? "Reset memory");
  byId("forget").className = stage ?? "";
}

function showSteps({ start, prediction, words }) {
  for (const id of ["progress", "later"]) byId(id).hidden = !start.model.has_follower;
  for (const id of ["done", "now", "wait", "then"]) fill(id, (prediction && words[id]) ?? "");
}

function showTruth({ prediction, truth }) {
  byId("truth").hidden = !truth;
  const { now, soon, next } = truth ?? {};
  fill("truth-now", [now && actionName(now), soon && `starting: ${actionName(soon)}`].filter(Boolean).join(" · ") || "–");
  fill("truth-next", next ? `${actionName(next)}, in ${(next.start_s - prediction.t).toFixed(1)} s` : "–");
}

function showWindow({ start, prediction, window: frames, history }) {
  const { window: length, step_s } = start.model;
  const build = () => make("li", "", make("div", "frame", make("img", "")), make("span", ""));
  rows(byId("window"), length, build).forEach((cell, position) => {
    const isPadded = prediction?.padded[position] ?? true;
    const thumbnail = frames?.[position].thumbnail;
    const image = Object.assign(cell.querySelector("img"), { alt: "", decoding: "sync", hidden: !thumbnail });
    if (thumbnail) image.src = thumbnail;
    const isLost = prediction && prediction.t - (length - 1 - position) * step_s > history[0].t;
    cell.className = isPadded ? "none" : frames[position].trust;
    cell.lastChild.textContent = !isPadded ? percent(prediction.reliability[position]) : isLost ? "lost" : "–";
  });
}

function showFigures({ latency_ms, stages_ms, history }) {
  fill("p50", latency_ms ? duration(latency_ms.p50) : "–");
  fill("p99", latency_ms ? duration(latency_ms.p99) : "–");
  fill("dropped", `${history.at(-1)?.dropped ?? 0}`);
  fill("padded", `${history.at(-1)?.padded ?? 0}`);
  const stages = Object.entries(stages_ms ?? {}).sort((a, b) => b[1] - a[1]);
  const total = stages.reduce((sum, [, ms]) => sum + ms, 0);
  fill("stages", stages.slice(0, 3).map(([name, ms]) => `${name} ${percent(ms / total)}`).join(" · "));
}

function showFaults({ start, faults, fault, link, is_pending }) {
  const isOver = is_pending || link === "ended" || link === "failed";
  for (const [id, onPixels] of [["camera-faults", true], ["feature-faults", false]]) {
    const group = faults.filter((it) => it.on_pixels === onPixels);
    rows(byId(id), group.length, () => make("button", "")).forEach((button, index) => {
      const { name, is_possible } = group[index];
      setText(button, faultName(name.replace("camera-", "")));
      button.dataset.fault = name;
      button.disabled = isOver || !is_possible;
      button.title = is_possible ? "" : "This stream's features are not made from pixels in this run";
      button.setAttribute("aria-pressed", fault?.split(":")[0] === name);
    });
  }
  byId("clear").disabled = byId("severity").disabled = isOver;
  Object.assign(byId("forget"), { hidden: !start.model.has_memory, disabled: isOver });
}
