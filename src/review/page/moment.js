// Shows one moment: the truth, what each model and each of its parts said, and the window's ten frames.

import { draw } from "./client.js";
import { actionName, byId, isSameName, make, percent, rows, setText, show } from "./elements.js";
import { fetchFrame } from "./player.js";

const ACTIONS_SHOWN = 3;
const THUMBNAILS_KEPT = 200;
const PARTS = [
  ["memory", "Memory", "What the memory of the whole stream expects, by itself"],
  ["follower", "Follower", "What the place in the task leads to, with the memory's help"],
  ["encoder", "Encoder", "What the ten frames suggest, by themselves"],
  ["rvg", "RVG", "The encoder's answer, steered toward verbs and nouns that go together"],
];

// These are pictures by their route and time, the oldest first. One that could not be read is null.
const thumbnails = new Map();
// These are the window's thumbnails that are on show or wanted, each with its route and time.
let wanted = [];
let isFetching = false;

// A lone model needs no letter.
export const modelLetter = (index, { models }) => (models.length > 1 ? "AB"[index] : "");

export function showModels(session) {
  const fileOf = (model) => model.name.split(/[\\/]/).pop();
  const areFilesDistinct = new Set(session.models.map(fileOf)).size === session.models.length;
  const card = (model, index) => {
    const has = { memory: model.has_memory, follower: model.has_follower, encoder: model.has_encoder, rvg: model.has_encoder };
    const row = ([key, name, title]) => Object.assign(make("tr", key, make("th", "", name)), { title });
    const parts = [["blend", "Together", "The prediction, which blends the parts"], ...PARTS.filter(([key]) => has[key] ?? true)];
    const name = Object.assign(make("span", "model-name", areFilesDistinct ? fileOf(model) : model.name), { title: model.name });
    const title = make("h2", "", make("b", "letter", modelLetter(index, session)), name, make("small", "state"));
    const next = make("p", "next", make("b", "leading"), " ", make("small", "wait"));
    return make("article", "card", title, next, make("p", "now hint"), make("table", "", ...parts.map(row)));
  };
  byId("models").replaceChildren(...session.models.map(card));
}

export function showMoment(moment, video, session) {
  const { true_now, true_soon, true_next, true_start_s, models } = moment;
  const atS = models[0]?.prediction.t;
  const wait = atS === undefined || !true_next ? "" : `, in ${(true_start_s - atS).toFixed(1)} s`;
  show("truth", video.overview.lanes.truth.length > 0 && `True now: ${true_now ?? "–"}${true_soon ? ` · starting: ${true_soon}` : ""} · next: ${true_next ?? "–"}${wait}`);
  models.forEach((said, index) => showModel(byId("models").children[index], said));
  showWindow(models, video, session);
}

function showModel(card, said) {
  const fill = (name, text) => setText(card.querySelector(`.${name}`), text ?? "");
  const { prediction, opinions, true_next, doubt, is_held } = said ?? {};
  const verdict = (action) => (!true_next ? "" : isSameName(actionName(action), true_next) ? "right" : "wrong");
  card.classList.toggle("is-unsure", !said || prediction.state === "unsure");
  const notes = [doubt && `Unsure: ${doubt.toLowerCase()}`, prediction?.state === "warming" && "Warming up", is_held && "Held, though another is higher"];
  fill("state", said ? notes.filter(Boolean).join(" · ") : "No prediction at this step");
  fill("leading", said ? `${actionName(prediction.leading)} ${percent(prediction.leading.p)}` : "–");
  card.querySelector(".leading").className = `leading ${said ? verdict(prediction.leading) : ""}`;
  fill("wait", said?.wait);
  fill("now", said?.now && `Now: ${said.now}`);
  for (const row of card.querySelectorAll("tr")) {
    const actions = (row.className === "blend" ? prediction?.actions : opinions?.[row.className]) ?? [];
    const cell = (_, rank) => {
      const action = actions[rank];
      return action ? make("td", verdict(action), `${actionName(action)} `, make("small", "", percent(action.p))) : make("td", "");
    };
    row.replaceChildren(row.firstChild, ...Array.from({ length: ACTIONS_SHOWN }, cell));
  }
}

// The frames are the first model's. A second model's reliabilities stand under them if it has the same steps.
function showWindow(models, { route, overview }, session) {
  const [{ window: length, step_s }, first] = [session.models[0], models[0]];
  const alike = models.filter((_, index) => session.models[index].step_s === step_s);
  const build = () => make("li", "", make("div", "frame", make("canvas", "")), make("span", ""));
  byId("frames").classList.toggle("is-bare", !overview.has_pictures);
  wanted = rows(byId("window"), length, build).map((cell, position) => {
    const timeS = first?.prediction.t - (length - 1 - position) * step_s;
    const isPadded = first?.prediction.padded[position] ?? true;
    const shares = alike.map((said) => (said ? percent(said.prediction.reliability[position]) : "–"));
    cell.className = isPadded ? "none" : first.trust[position];
    cell.title = isPadded ? "" : `The reliability of the frame at ${timeS.toFixed(2)} s${alike.length > 1 ? ", for A and for B" : ""}`;
    setText(cell.lastChild, !isPadded ? shares.join(" · ") : timeS > overview.lanes.start_s ? "lost" : "–");
    return isPadded || !overview.has_pictures ? null : { route, timeS, key: `${route} ${timeS.toFixed(3)}` };
  });
  showThumbnails();
  fetchThumbnails();
}

function showThumbnails() {
  byId("window").querySelectorAll("canvas").forEach((canvas, position) => {
    const picture = thumbnails.get(wanted[position]?.key);
    canvas.hidden = !picture;
    if (picture) draw(canvas, picture);
  });
}

// They are fetched in order and one at a time, so that the server reads on and never seeks back.
async function fetchThumbnails() {
  if (isFetching) return;
  isFetching = true;
  for (let next; (next = wanted.find((it) => it && !thumbnails.has(it.key))); ) {
    const frame = await fetchFrame(`${next.route}thumbnail?`, next.timeS).catch((error) => (error.status ? { picture: null } : null));
    if (!frame) break;
    thumbnails.set(next.key, frame.picture);
    for (const [key, picture] of [...thumbnails].slice(0, -THUMBNAILS_KEPT)) {
      picture?.close();
      thumbnails.delete(key);
    }
    showThumbnails();
  }
  isFetching = false;
}
