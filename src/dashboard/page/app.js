// The dashboard's main script. It follows the state and pictures of the chosen stream, and sends
// the server what the viewer does with the controls.

import { drawChart } from "./chart.js";
import { NOT_ANSWERING, ask, nextFrame, pause, pollPictures, pollState, postJson } from "./client.js";
import { byId } from "./elements.js";
import { showDisconnected, showReset, showState } from "./panels.js";

const STATE_INTERVAL_MS = 40;
const CONFIRMED_FOR_MS = 3000;

// The address holds the chosen stream, so that a reload keeps it.
const streamInAddress = () => Number(/^#stream=(\d{1,4})$/.exec(location.hash)?.[1] ?? 0);

let stream = streamInAddress();
let state = null;
// While a reset is awaited, this is how many there had been before it.
let resetsBefore = null;
let confirmedUntilMs = 0;

const routeTo = (name) => `streams/${stream}/${name}`;
const runOf = (answer) => answer?.start.wall_time_s;

function clearStream() {
  [resetsBefore, confirmedUntilMs, byId("video").width] = [null, 0, 0];
}

function choose(index) {
  if (index === stream) return;
  stream = index;
  history.replaceState(null, "", `#stream=${index}`);
  clearStream();
  // Nothing of the stream before may stay while the new one's state is on its way.
  if (state && index < state.conditions.length) {
    const { start, conditions, faults, has_ended } = state;
    state = { start, conditions, faults, has_ended, is_pending: true, events: [], history: [], has_pictures: true };
    showAll();
    if (document.body.classList.contains("is-away")) showDisconnected(NOT_ANSWERING);
  }
}

function showAll() {
  showState(state, stream);
  drawChart(byId("chart"), state);
  showReset(resetsBefore !== null ? "asked" : performance.now() < confirmedUntilMs ? "done" : null, state);
}

function takeState(answer) {
  if (!answer.start) return;
  if (runOf(answer) !== runOf(state)) clearStream();
  if (resetsBefore !== null && answer.resets > resetsBefore) [resetsBefore, confirmedUntilMs] = [null, performance.now() + CONFIRMED_FOR_MS];
  state = answer;
  document.body.classList.remove("is-away");
  showAll();
}

function loseState(error) {
  // The next run on this port may have fewer streams.
  if (error.status === 404 && stream !== 0) return choose(0);
  if (state?.has_ended && !state.is_pending && !error.status) return;
  document.body.classList.add("is-away");
  showDisconnected(error.message);
}

const showFailure = (error) => (byId("event").textContent = error.message);

function inject(kind) {
  const fault = kind ? `${kind}:${byId("severity").value}` : null;
  postJson(routeTo("fault"), { fault }).catch(showFailure);
}

function reset() {
  resetsBefore = state.resets;
  showAll();
  ask(routeTo("forget"), { method: "POST" }).catch((error) => {
    resetsBefore = null;
    showFailure(error);
  });
}

const activeKind = () => state?.fault?.split(":")[0];

byId("faults").addEventListener("click", ({ target }) => {
  const kind = target.dataset.fault;
  if (kind || target.id === "clear") inject(kind === activeKind() ? null : kind);
});
byId("forget").addEventListener("click", reset);
byId("severity").addEventListener("change", () => activeKind() && inject(activeKind()));
byId("stream").addEventListener("change", ({ target }) => choose(target.selectedIndex));
byId("streams").addEventListener("click", ({ target }) => target.value && choose(Number(target.value)));
addEventListener("hashchange", () => choose(streamInAddress()));
addEventListener("keydown", ({ key }) => key === "Escape" && !byId("clear").disabled && inject(null));
new ResizeObserver(() => state && drawChart(byId("chart"), state)).observe(byId("chart"));

pollState({
  route: () => routeTo("state"),
  onState: takeState,
  onFailure: loseState,
  rest: () => pause(STATE_INTERVAL_MS).then(nextFrame),
});
// The run is in the route, so that no picture of the run before can be drawn late.
pollPictures({ route: () => state && `${routeTo("picture")}?run=${runOf(state)}`, canvas: byId("video") });
