// Fetches the run's state and pictures, and sends the controls.

import { drawChart } from "./chart.js";
import { byId, showCurtain, showState, showStatus } from "./panels.js";

const RETRY_MS = 1000;
const STATE_INTERVAL_MS = 40;

let stream = 0;
let state = null;

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
// A hidden tab gets no frames, so it costs the run nothing.
const nextFrame = () => new Promise(requestAnimationFrame);

async function ask(route, options) {
  const response = await fetch(`streams/${stream}/${route}`, options);
  if (!response.ok) {
    throw Object.assign(new Error(await response.text()), { status: response.status });
  }
  return response;
}

// Calls `take` for ever, with the number of the last answer that it got for this stream.
async function follow(take, onFailure) {
  let seen = { stream, number: 0 };
  for (;;) {
    const asked = stream;
    try {
      seen = { stream: asked, number: await take(seen.stream === asked ? seen.number : 0) };
      await nextFrame();
    } catch (error) {
      seen.number = 0;
      onFailure?.(error);
      await pause(RETRY_MS);
    }
  }
}

async function takeState(after) {
  const asked = stream;
  const answer = await (await ask(`state?after=${after}`)).json();
  if (asked === stream && answer.start) {
    state = answer;
    showState(state, stream);
    drawChart(byId("chart"), state);
  }
  await pause(STATE_INTERVAL_MS);
  return answer.version;
}

function loseState(error) {
  // The next run on this port may have fewer streams.
  if (error.status === 404) stream = 0;
  if (state?.has_ended && !error.status) return;
  showStatus("Disconnected", "bad");
  showCurtain(error.status ? error.message : "Forelook is not answering. This page resumes when it does.");
}

async function takePicture(after) {
  const response = await ask(`picture?after=${after}`);
  if (response.status === 204) return after;
  const picture = await createImageBitmap(await response.blob());
  const canvas = Object.assign(byId("video"), { width: picture.width, height: picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  return Number(response.headers.get("picture-number"));
}

const send = (route, request) => ask(route, request).catch((error) => (byId("event").textContent = error.message));

async function inject(kind) {
  const fault = kind ? `${kind}:${byId("severity").value}` : null;
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ fault }) };
  await send("fault", request);
}

const activeKind = () => state?.fault?.split(":")[0];

byId("faults").addEventListener("click", ({ target }) => {
  const kind = target.dataset.fault;
  if (kind || target.id === "clear") inject(kind === activeKind() ? null : kind);
});
byId("forget").addEventListener("click", () => send("forget", { method: "POST" }));
byId("severity").addEventListener("change", () => activeKind() && inject(activeKind()));
byId("stream").addEventListener("change", ({ target }) => (stream = target.selectedIndex));
addEventListener("keydown", ({ key }) => key === "Escape" && inject(null));
addEventListener("resize", () => state && drawChart(byId("chart"), state));

follow(takeState, loseState);
follow(takePicture);
