// The player moves through a stored video in time: it plays at any speed, steps and seeks. The server
// decodes the frames, so a page can show any video that Forelook reads.

import { ask, pause, pictureOf } from "./client.js";

// A long frame is waited for in pieces, so that a pause or a seek is not held up.
const LONGEST_WAIT_S = 0.1;

// A `frame` event follows each change. `nextS` is null at the end.
export const player = { timeS: 0, nextS: null, startS: 0, speed: 1, isPlaying: false };

// This fetches what there is at a time. It gives its own time, the next one, and a function that shows it.
let load = null;
let onFailure = null;
// These say where to go, and are worked out when their turn comes.
let moves = [];
let moving = Promise.resolve();
// These count seeks and presses of Play, so that a loop that is playing learns of them.
let [seeks, plays] = [0, 0];

const announce = () => dispatchEvent(new Event("frame"));

// Gives the picture that `route` has for a time, with its own time, the next one's and the video's length.
export async function fetchFrame(route, timeS) {
  const { picture, facts } = await pictureOf(await ask(`${route}t_s=${Math.max(0, timeS)}`));
  return { picture, timeS: facts.t_s, nextS: facts.next_s, lengthS: facts.length_s };
}

async function goTo(timeS) {
  const own = load;
  if (!own) return;
  try {
    const loaded = await own(timeS);
    if (own !== load) return;
    Object.assign(player, { timeS: loaded.timeS, nextS: loaded.nextS });
    loaded.show();
  } catch (error) {
    if (own !== load) return;
    player.isPlaying = false;
    onFailure(error);
  }
  announce();
}

function move(where) {
  moves.push(where);
  moving = moving.then(() => moves.length > 0 && goTo(moves.shift()()));
  return moving;
}

// This resolves when every move that was asked for has been made.
export const settled = () => moving;
export const isMoving = () => moves.length > 0;

// Only the newest of several waiting seeks is made.
export function seek(timeS) {
  [moves, seeks] = [[], seeks + 1];
  return move(() => timeS);
}

// Pauses, and goes to where `where()` says once the moves before it are made.
export function step(where) {
  player.isPlaying = false;
  return move(where);
}

// With no source, the player has nothing to show.
export function open(source, timeS = source?.startS ?? 0) {
  [load, onFailure] = [source?.load ?? null, source?.onFailure];
  Object.assign(player, { timeS, nextS: null, startS: source?.startS ?? 0, isPlaying: false });
  return seek(timeS);
}

export function setSpeed(speed) {
  [player.speed, seeks] = [speed, seeks + 1];
}

export async function togglePlay() {
  player.isPlaying = !player.isPlaying;
  const own = ++plays;
  const isOn = () => player.isPlaying && own === plays;
  announce();
  await settled();
  if (isOn() && player.nextS === null) await seek(player.startS);
  while (isOn() && player.nextS !== null) await playOn(isOn);
  if (own === plays) player.isPlaying = false;
  announce();
}

// Plays from here until a seek, a change of speed or a stop. Frames that come too late are left out.
async function playOn(isOn) {
  await settled();
  const [fromS, sinceMs, seen] = [player.timeS, performance.now(), seeks];
  const dueS = () => fromS + (player.speed * (performance.now() - sinceMs)) / 1000;
  while (isOn() && seen === seeks && player.nextS !== null) {
    const waitS = (player.nextS - dueS()) / player.speed;
    await (waitS > 0 ? pause(1000 * Math.min(waitS, LONGEST_WAIT_S)) : move(dueS));
  }
}
