// Fills the dashboard's panels from a stream's state. Names come from users' files, so they are only
// ever set as text.

const TOP_ACTIONS = 5;
const STATUSES = {
  ready: ["Ready", "good"],
  warming: ["Warming up", "doubtful"],
  unsure: ["Unsure", "doubtful"],
  waiting: ["Waiting", ""],
  lost: ["No signal", "bad"],
  failed: ["Failed", "bad"],
  ended: ["Ended", ""],
};

export const byId = (id) => document.getElementById(id);
const setText = (id, text) => (byId(id).textContent = text);
const percent = (share) => `${Math.round(100 * share)}%`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const actionName = (action) => `${action.verb} ${action.noun}`.trim();
const faultName = (name) => sentence(name.replace("-", " "));

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// The parent's children, made afresh only when their number changes.
function rows(id, count, build) {
  const parent = byId(id);
  if (parent.children.length !== count) parent.replaceChildren(...Array.from({ length: count }, build));
  return [...parent.children];
}

export function showStatus(text, className) {
  if (byId("status").textContent !== text) Object.assign(byId("status"), { textContent: text, className });
}

export function showCurtain(text) {
  Object.assign(byId("curtain"), { textContent: text ?? "", hidden: !text });
}

export function showState(state, stream) {
  showHeader(state, stream);
  showStage(state);
  showActions(state);
  showSteps(state);
  showTruth(state);
  showWindow(state);
  showFigures(state);
  showFaults(state);
  const event = state.events.findLast((it) => (it.stream ?? `${stream}`) === `${stream}`);
  setText("event", event ? `${event.t === undefined ? "" : `${event.t.toFixed(2)} s · `}${sentence(event.message)}` : "");
}

function showHeader({ start, link, prediction }, stream) {
  const { streams, model, compute } = start;
  rows("stream", streams.length, () => make("option", "")).forEach((option, index) => {
    const label = `${index}: ${streams[index].source}`;
    if (option.textContent !== label) option.textContent = label;
  });
  byId("stream").hidden = streams.length === 1;
  Object.assign(byId("source"), { textContent: streams[stream].source, hidden: streams.length > 1 });
  const parts = [model.name.split(/[\\/]/).pop(), model.extractor, compute.device];
  setText("model", parts.filter(Boolean).join(" · "));
  setText("clock", prediction ? `${prediction.t.toFixed(1)} s` : "");
  showStatus(...STATUSES[link === "running" ? prediction.state : link]);
}

function showStage({ link, reason, has_pictures, fault, doubt, prediction }) {
  const usual = has_pictures ? null : "This stream has features, and no video.";
  showCurtain(reason ? sentence(reason) : link === "waiting" ? "Waiting for the first frame…" : usual);
  byId("video").hidden = !has_pictures;
  // Set only on a change, so that a screen reader says it once.
  if (byId("doubt").textContent !== (doubt ?? "")) setText("doubt", doubt ?? "");
  Object.assign(byId("doubt"), { hidden: !doubt, className: prediction?.camera_fault ? "bad" : "" });
  const [kind, severity] = fault?.split(":") ?? [];
  Object.assign(byId("injected"), { textContent: fault ? `${faultName(kind)} · ${severity}` : "", hidden: !fault });
}

function showActions({ actions, prediction, truth }) {
  byId("forecast").classList.toggle("unsure", prediction?.state === "unsure");
  const build = () => make("li", "", make("span", "name"), make("span", "chance"), make("div", "bar", make("div", "")));
  rows("actions", actions?.length ?? TOP_ACTIONS, build).forEach((row, rank) => {
    const action = actions?.[rank];
    const [name, chance, bar] = row.children;
    name.textContent = name.title = action ? actionName(action) : "";
    chance.textContent = action ? percent(action.p) : "";
    bar.firstChild.style.width = percent(action?.p ?? 0);
    const isTrue = action && truth?.next && actionName(action).toLowerCase() === actionName(truth.next).toLowerCase();
    row.classList.toggle("is-true", Boolean(isTrue));
  });
}

function showSteps({ start, prediction, words }) {
  for (const id of ["progress", "later"]) byId(id).hidden = !start.model.has_follower;
  for (const id of ["done", "now", "wait", "then"]) {
    byId(id).textContent = byId(id).title = (prediction && words[id]) ?? "";
  }
}

function showTruth({ prediction, truth }) {
  byId("truth").hidden = !truth;
  const { now, next } = truth ?? {};
  setText("truth-now", now ? actionName(now) : "–");
  setText("truth-next", next ? `${actionName(next)}, in ${(next.start_s - prediction.t).toFixed(1)} s` : "–");
}

function showWindow({ start, prediction, window: frames, history }) {
  const { window: length, step_s } = start.model;
  const build = () => make("li", "", make("div", "frame", make("img", "")), make("span", ""));
  rows("window", length, build).forEach((cell, position) => {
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
  const milliseconds = (ms) => (ms === undefined ? "–" : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`);
  setText("p50", milliseconds(latency_ms?.p50));
  setText("p99", milliseconds(latency_ms?.p99));
  setText("dropped", history.at(-1)?.dropped ?? 0);
  setText("padded", history.at(-1)?.padded ?? 0);
  const stages = Object.entries(stages_ms ?? {}).sort((a, b) => b[1] - a[1]);
  const total = stages.reduce((sum, [, ms]) => sum + ms, 0);
  setText("stages", stages.slice(0, 3).map(([name, ms]) => `${name} ${percent(ms / total)}`).join(" · "));
}

function showFaults({ start, faults, fault, link }) {
  const isOver = link === "ended" || link === "failed";
  for (const [id, onPixels] of [["camera-faults", true], ["feature-faults", false]]) {
    const group = faults.filter((it) => it.on_pixels === onPixels);
    rows(id, group.length, () => make("button", "")).forEach((button, index) => {
      const { name, is_possible } = group[index];
      const label = faultName(name.replace("camera-", ""));
      if (button.textContent !== label) button.textContent = label;
      button.dataset.fault = name;
      button.disabled = isOver || !is_possible;
      button.title = is_possible ? "" : "This stream's features are not made from pixels in this run";
      button.setAttribute("aria-pressed", fault?.split(":")[0] === name);
    });
  }
  byId("clear").disabled = isOver;
  Object.assign(byId("forget"), { hidden: !start.model.has_memory, disabled: isOver });
}
