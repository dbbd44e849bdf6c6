// Plays a take, and steps through its frames. The server decodes them, so the page can show any video
// that Forelook reads.

import { ask, draw, pause } from "./client.js";
import { byId, show } from "./common.js";

// A time just before a frame's own is on the frame before.
const JUST_BEFORE_S = 0.002;

// `timeS` is the frame's own. A `frame` event follows each change.
export const player = { take: null, timeS: 0, nextS: null, statedLengthS: 0, isPlaying: false };

// Where to go, worked out when its turn comes.
let moves = [];
let moving = Promise.resolve();

async function fetchFrame(timeS) {
  const { take } = player;
  try {
    const response = await ask(`frame?take=${encodeURIComponent(take)}&t_s=${Math.max(0, timeS)}`);
    const facts = await draw(byId("frame"), response);
    if (take !== player.take) return;
    Object.assign(player, { timeS: facts.t_s, nextS: facts.next_s, statedLengthS: facts.length_s ?? 0 });
    show("no-frame", null);
  } catch (error) {
    show("no-frame", error.message);
    player.isPlaying = false;
  }
  dispatchEvent(new Event("frame"));
}

function move(where) {
  moves.push(where);
  moving = moving.then(() => moves.length > 0 && fetchFrame(moves.shift()()));
  return moving;
}

// When every move that was asked for has been made.
export const settled = () => moving;

// Only the newest of several waiting seeks is made.
export function seek(timeS) {
  moves = [];
  return move(() => timeS);
}

export function open(take) {
  Object.assign(player, { take, timeS: 0, nextS: null, statedLengthS: 0, isPlaying: false });
  if (take !== null) seek(0);
}

// By some seconds, or with none by a frame.
export function step(direction, seconds) {
  player.isPlaying = false;
  if (seconds) move(() => player.timeS + direction * seconds + JUST_BEFORE_S);
  else move(() => (direction > 0 ? (player.nextS ?? player.timeS) : player.timeS - JUST_BEFORE_S));
}

let plays = 0;

export async function togglePlay() {
  player.isPlaying = !player.isPlaying;
  const own = ++plays;
  if (player.isPlaying && player.nextS === null) await seek(0);
  let [fromS, since, lastS] = [player.timeS, performance.now(), player.timeS];
  while (player.isPlaying && own === plays && player.nextS !== null) {
    // After a seek it plays on from there.
    if (player.timeS !== lastS) [fromS, since] = [player.timeS, performance.now()];
    const dueS = () => fromS + (performance.now() - since) / 1000;
    const [nextS, beforeS] = [player.nextS, player.timeS];
    await pause(1000 * Math.min(0.25, nextS - dueS()));
    await settled();
    lastS = beforeS;
    if (player.isPlaying && player.timeS === beforeS) await fetchInPlay(Math.max(nextS, dueS()), (timeS) => (lastS = timeS));
  }
  if (own === plays) player.isPlaying = false;
  dispatchEvent(new Event("frame"));
}

function fetchInPlay(timeS, note) {
  moving = moving.then(() => fetchFrame(timeS)).then(() => note(player.timeS));
  return moving;
}
