// How every page talks to Forelook's server. A page asks for the next state or picture when it is
// ready for one, and the server answers when it has one. After a failure the page waits, and starts afresh.

const RETRY_MS = 1000;
const IDLE_MS = 200;

export const NOT_ANSWERING = "Forelook is not answering. This page resumes when it does.";

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
// A hidden tab gets no frames, so a loop that waits for one costs the server nothing meanwhile.
export const nextFrame = () => new Promise(requestAnimationFrame);

// Throws unless the request succeeds. The error has a `status` only if the server answered.
export async function ask(route, options) {
  const response = await fetch(route, options).catch(() => {
    throw new Error(NOT_ANSWERING);
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

export const postJson = (route, value) =>
  ask(route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(value) });

// Draws a response's picture, and gives the facts that came with it, or null if none did.
export async function draw(canvas, response) {
  const picture = await createImageBitmap(await response.blob());
  Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  return JSON.parse(response.headers.get("picture"));
}

// Polls for ever. `route()` says where to ask, or gives null while the page wants nothing.
// `take` gets each response and its route, and gives the answer's number, or null if it has none.
async function poll(route, take, onFailure) {
  let [asked, after] = [null, 0];
  for (;;) {
    const wanted = route();
    if (wanted === null) {
      await pause(IDLE_MS);
      continue;
    }
    // Each route numbers its own answers.
    if (wanted !== asked) [asked, after] = [wanted, 0];
    try {
      after = (await take(await ask(`${asked}?after=${after}`), asked)) ?? after;
    } catch (error) {
      after = 0;
      onFailure?.(error);
      await pause(RETRY_MS);
    }
  }
}

// Hands each state to `onState`, unless the route changed while it came. `rest` is awaited between requests.
export function pollState({ route, onState, onFailure, rest }) {
  const take = async (response, asked) => {
    const state = await response.json();
    if (asked === route()) await onState(state);
    await rest();
    return state.version;
  };
  return poll(route, take, onFailure);
}

// Draws each picture on `canvas`, and hands its facts to `onDrawn`.
// Failures pass in silence, since the state's loop says when the server is away.
export function pollPictures({ route, canvas, onDrawn }) {
  return poll(route, async (response) => {
    const hasPicture = response.status !== 204;
    if (hasPicture) {
      const facts = await draw(canvas, response);
      onDrawn?.(facts);
    }
    await nextFrame();
    return hasPicture ? Number(response.headers.get("picture-number")) : null;
  });
}
