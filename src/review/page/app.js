// The main script of the page of `forelook review`. It opens a video, joins the player to what the
// models said, and keeps the moment in the address.

import { ask, draw, nextFrame, pollState } from "./client.js";
import { byId, clock, make, sentence, setText, show } from "./elements.js";
import { goThroughFindings, showFindings } from "./findings.js";
import { showLanes } from "./lanes.js";
import { modelLetter, showModels, showMoment } from "./moment.js";
import { fetchFrame, isMoving, open, player, seek, setSpeed, step, togglePlay } from "./player.js";
import { ZOOM_KEYS, listen, setExtent, showPlayhead } from "./timeline.js";

const JUMP_S = 5;
// This keeps a time that is exactly on a step from rounding to its neighbour.
const ROUNDING_S = 1e-6;
// Browsers limit how often the address may change.
const ADDRESS_INTERVAL_MS = 400;

const get = async (route) => (await ask(route)).json();

let session = null;
// The video that is open has its `index`, its `route`, and its `overview` once that has come.
let video = null;
let addressTimer = null;

function address() {
  const query = new URLSearchParams({ video: session.videos[video.index].name, t: Math.ceil(1000 * player.timeS - 1e-3) / 1000 });
  return `${location.origin}${location.pathname}#${query}`;
}

function keepAddress() {
  addressTimer ??= setTimeout(() => {
    addressTimer = null;
    if (video.overview) history.replaceState(null, "", address());
  }, ADDRESS_INTERVAL_MS);
}

function followAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const named = session.videos.findIndex(({ name }) => name === query.get("video"));
  const isUnknown = named < 0 && query.has("video");
  show("notice", isUnknown ? `The link is to "${query.get("video")}", which is not open here.` : session.damage);
  const timeS = Number.parseFloat(query.get("t"));
  const [index, atS] = [named < 0 ? session.first_video : named, Number.isFinite(timeS) && !isUnknown ? timeS : undefined];
  if (index !== video?.index || !video.overview) return openVideo(index, atS);
  clearTimeout(addressTimer);
  addressTimer = null;
  step(() => atS ?? player.startS);
}

// Steps go by the first model's predictions, and over any gap.
function stepFrom(timeS, direction) {
  const { times_s } = video.overview.lanes.models[0];
  const found = direction > 0 ? times_s.find((it) => it > timeS + ROUNDING_S) : times_s.findLast((it) => it < timeS - ROUNDING_S);
  return found ?? timeS;
}

function sourceOf({ route, overview }) {
  const { start_s, end_s } = overview.lanes;
  const stepS = Math.min(...session.models.map((model) => model.step_s));
  const lastS = Math.max(start_s, end_s - session.models[0].step_s);
  const load = async (askedS) => {
    const timeS = Math.max(start_s, Math.min(lastS, askedS));
    // A video that cannot be read must not cost the predictions.
    const picture = overview.has_pictures ? fetchFrame(`${route}frame?`, timeS).catch((error) => ({ error })) : {};
    const [moment, frame] = await Promise.all([get(`${route}moment?t_s=${timeS}`), picture]);
    const nextS = Math.min(lastS, timeS + stepS / 4, frame.nextS > timeS ? frame.nextS : Infinity);
    return { timeS, nextS: timeS < lastS ? nextS : null, show: () => showLoaded(moment, frame) };
  };
  return { startS: start_s, load, onFailure: (error) => show("no-frame", sentence(error.message)) };
}

function showLoaded(moment, { picture, error }) {
  byId("frame").hidden = !picture;
  if (picture) draw(byId("frame"), picture);
  picture?.close();
  const bare = session.kind === "recording" ? "It was recorded without --keep-video, so there are no pictures." : "There are features of this video, and no pictures.";
  show("no-frame", !picture && (error?.message ?? bare));
  showMoment(moment, video, session);
}

async function openVideo(index, timeS) {
  const own = (video = { index, route: `videos/${index}/`, overview: null });
  byId("videos").selectedIndex = index;
  open(null);
  showOverview();
  try {
    own.overview = await get(`${own.route}overview`);
  } catch (error) {
    own.hasFailed = true;
    return own === video && show("no-frame", sentence(error.message));
  }
  if (own !== video) return;
  showOverview();
  await open(sourceOf(own), timeS);
}

function showOverview() {
  const { overview } = video;
  document.body.classList.toggle("is-opening", !overview);
  show("no-frame", "Opening…");
  const learnt = overview?.learnt_from.flatMap((has, at) => (has ? [modelLetter(at, session) || "The model"] : [])) ?? [];
  show("caveat", learnt.length > 0 && `${learnt.join(" and ")} learnt from this video, which flatters ${learnt.length > 1 ? "them" : "it"}.`);
  if (overview) setExtent(overview.lanes.start_s, overview.lanes.end_s, 0);
  showLanes(overview?.lanes, session);
  showFindings(video, session, (timeS) => step(() => timeS));
  showControls();
}

function showControls() {
  const lanes = video.overview?.lanes;
  setText(byId("play"), player.isPlaying ? "Pause" : "Play");
  setText(byId("time"), lanes ? `${clock(player.timeS, 2)} / ${clock(lanes.end_s)}` : "");
  for (const control of document.querySelectorAll(".controls > *, #copy")) control.disabled = !lanes || document.body.classList.contains("is-away");
}

function changeSpeed(places) {
  const speeds = byId("speed");
  speeds.selectedIndex = Math.max(0, Math.min(speeds.length - 1, speeds.selectedIndex + places));
  setSpeed(Number(speeds.value));
}

const stepBy = (direction, isFar) => step(() => (isFar ? player.timeS + direction * JUMP_S : stepFrom(player.timeS, direction)));

function onKey(event) {
  const { key, shiftKey, repeat, target } = event;
  const worksControl = target.matches("select") || (target.matches("button") && [" ", "Enter"].includes(key));
  // A layout that needs AltGr for a bracket reports Ctrl and Alt together.
  if (!video?.overview || worksControl || event.metaKey || event.ctrlKey !== event.altKey) return;
  const work = {
    " ": () => repeat || togglePlay(),
    arrowleft: () => stepBy(-1, shiftKey),
    arrowright: () => stepBy(1, shiftKey),
    home: () => seek(player.startS),
    end: () => seek(Infinity),
    arrowup: () => goThroughFindings(-1),
    arrowdown: () => goThroughFindings(1),
    "[": () => changeSpeed(-1),
    "]": () => changeSpeed(1),
    ...ZOOM_KEYS,
  }[key.toLowerCase()];
  if (!work) return;
  event.preventDefault();
  if (!(repeat && isMoving())) work();
}

async function start(id) {
  session = { ...(await get("session")), id };
  document.title = `Review ${session.source}`;
  show("source", session.source);
  const option = ({ name, split }) => make("option", "", split ? `${name} (${split})` : name);
  byId("videos").replaceChildren(...session.videos.map(option));
  byId("videos").hidden = session.videos.length === 1;
  showModels(session);
  followAddress();
}

async function takeState({ id, percent_played }) {
  // The program has been started again, perhaps on something else.
  if (session && session.id !== id) return location.reload();
  const wasAway = document.body.classList.contains("is-away");
  document.body.classList.remove("is-away");
  if (!session) return start(id);
  if (wasAway) {
    show("notice", session.damage);
    if (video.overview) seek(player.timeS);
    else if (video.hasFailed) openVideo(video.index);
  }
  if (!video.overview && !video.hasFailed && percent_played > 0) show("no-frame", `Running the model through it: ${percent_played}%`);
}

function loseState(error) {
  document.body.classList.add("is-away");
  show("notice", `Disconnected. ${error.message}`);
  player.isPlaying = false;
  if (video) showControls();
}

async function copyLink() {
  await navigator.clipboard.writeText(address());
  setText(byId("copy"), "Copied ✓");
}

listen({ seek });
byId("play").addEventListener("click", togglePlay);
byId("back").addEventListener("click", ({ shiftKey }) => stepBy(-1, shiftKey));
byId("forward").addEventListener("click", ({ shiftKey }) => stepBy(1, shiftKey));
byId("speed").addEventListener("change", () => changeSpeed(0));
byId("videos").addEventListener("change", ({ target }) => openVideo(target.selectedIndex));
// A page that is not secure has no clipboard, and its address is the link all the same.
byId("copy").hidden = !navigator.clipboard;
byId("copy").addEventListener("click", () => copyLink().catch(() => show("notice", "Copy the link from the address bar.")));
// A control that was used with the mouse would keep the focus, and take the keys for itself.
addEventListener("click", ({ target, detail }) => detail > 0 && target.closest("button")?.blur(), true);
addEventListener("change", ({ target }) => target.blur());
addEventListener("keydown", onKey);
addEventListener("hashchange", () => session && followAddress());
addEventListener("frame", () => {
  showControls();
  showPlayhead(player.timeS);
  setText(byId("copy"), "Copy link");
  keepAddress();
});

pollState({ route: () => "state", onState: takeState, onFailure: loseState, rest: nextFrame });
