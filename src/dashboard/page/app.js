// The dashboard's main script. It follows the state and pictures of the chosen stream, and sends
// the server what the viewer does with the controls.

import { drawChart } from "./chart.js";
import { NOT_ANSWERING, ask, nextFrame, pause, pollPictures, pollState, postJson } from "./client.js";
import { byId, showCurtain, showState, showStatus } from "./panels.js";

const STATE_INTERVAL_MS = 40;

let stream = 0;
let state = null;

const routeTo = (name) => `streams/${stream}/${name}`;

function takeState(answer) {
  if (!answer.start) return;
  state = answer;
  showState(state, stream);
  drawChart(byId("chart"), state);
}

function loseState(error) {
  // The next run on this port may have fewer streams.
  if (error.status === 404) stream = 0;
  if (state?.has_ended && !error.status) return;
  showStatus("Disconnected", "bad");
  showCurtain(error.status ? error.message : NOT_ANSWERING);
}

const showFailure = (error) => (byId("event").textContent = error.message);

function inject(kind) {
  const fault = kind ? `${kind}:${byId("severity").value}` : null;
  postJson(routeTo("fault"), { fault }).catch(showFailure);
}

const activeKind = () => state?.fault?.split(":")[0];

byId("faults").addEventListener("click", ({ target }) => {
  const kind = target.dataset.fault;
  if (kind || target.id === "clear") inject(kind === activeKind() ? null : kind);
});
byId("forget").addEventListener("click", () => ask(routeTo("forget"), { method: "POST" }).catch(showFailure));
byId("severity").addEventListener("change", () => activeKind() && inject(activeKind()));
byId("stream").addEventListener("change", ({ target }) => (stream = target.selectedIndex));
addEventListener("keydown", ({ key }) => key === "Escape" && inject(null));
addEventListener("resize", () => state && drawChart(byId("chart"), state));

pollState({
  route: () => routeTo("state"),
  onState: takeState,
  onFailure: loseState,
  rest: () => pause(STATE_INTERVAL_MS).then(nextFrame),
});
pollPictures({ route: () => routeTo("picture"), canvas: byId("video") });
