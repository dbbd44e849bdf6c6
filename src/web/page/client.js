// How every page talks to Forelook's server. A page asks for the next state or picture when it is
// ready for one, and the server answers when it has one. After a failure the page waits, and starts afresh.

const RETRY_MS = 1000;
const WATCH_MS = 100;
// The server answers a poll within a second even if nothing has changed, so this is a silence.
const SILENT_AFTER_MS = 2200;
// A connection that was cut without a word may never fail by itself.
const ABANDONED_AFTER_MS = 10_000;

export const NOT_ANSWERING = "Forelook is not answering. This page resumes when it does.";

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
// A hidden tab gets no frames, so a loop that waits for one costs the server nothing meanwhile.
export const nextFrame = () => new Promise(requestAnimationFrame);

// Throws unless the request succeeds. The error has a `status` only if the server answered.
export async function ask(route, options) {
  const response = await fetch(route, options).catch(() => {
    throw new Error(NOT_ANSWERING);
  });
  // The page that loads in this one's place asks for the new token.
  if (response.status === 401) location.reload();
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

export const postJson = (route, value) =>
  ask(route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(value) });

// Gives a response's picture, and the facts that came with it, or null if none did.
export async function pictureOf(response) {
  return { picture: await createImageBitmap(await response.blob()), facts: JSON.parse(response.headers.get("picture")) };
}

export function draw(canvas, picture) {
  Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
}

// Asks for `route`, and reads the answer. It gives null if the page has come to want another route.
async function askWhileWanted(route, after, { wanted, read, onFailure }) {
  const [request, startMs] = [new AbortController(), performance.now()];
  let isSilent = false;
  const watch = setInterval(() => {
    const waitedMs = performance.now() - startMs;
    if (wanted() !== route || waitedMs > ABANDONED_AFTER_MS) request.abort();
    if (waitedMs > SILENT_AFTER_MS && !isSilent) onFailure?.(new Error(NOT_ANSWERING));
    isSilent = waitedMs > SILENT_AFTER_MS;
  }, WATCH_MS);
  try {
    const answer = await read(await ask(`${route}${route.includes("?") ? "&" : "?"}after=${after}`, { signal: request.signal }));
    return wanted() === route ? answer : null;
  } catch (error) {
    if (wanted() !== route) return null;
    throw error.status ? error : new Error(NOT_ANSWERING);
  } finally {
    clearInterval(watch);
  }
}

// Polls for ever. `wanted()` says where to ask, or gives null while the page wants nothing. `read`
// turns a response into an answer, and `take` uses that and gives its number.
async function poll({ wanted, read, take, onFailure }) {
  let [asked, after] = [null, 0];
  for (;;) {
    // Each route numbers its own answers.
    if (wanted() !== asked) [asked, after] = [wanted(), 0];
    try {
      const answer = asked === null ? await pause(WATCH_MS) : await askWhileWanted(asked, after, { wanted, read, onFailure });
      if (answer) after = await take(answer);
    } catch (error) {
      after = 0;
      onFailure?.(error);
      if (wanted() === asked) await pause(RETRY_MS);
    }
  }
}

// Hands each state to `onState`, and each failure or silence to `onFailure`. `rest` is awaited between requests.
export function pollState({ route, onState, onFailure, rest }) {
  const take = async (state) => {
    await onState(state);
    await rest();
    return state.version;
  };
  return poll({ wanted: route, read: (response) => response.json(), take, onFailure });
}

// Draws each picture on `canvas`, and hands its facts to `onDrawn`.
// Failures pass in silence, since the state's loop says when the server is away.
export function pollPictures({ route, canvas, onDrawn }) {
  const read = async (response) =>
    response.status === 204 ? nextFrame().then(() => null) : { ...(await pictureOf(response)), number: response.headers.get("picture-number") };
  const take = async ({ picture, facts, number }) => {
    draw(canvas, picture);
    picture.close();
    onDrawn?.(facts);
    await nextFrame();
    return number;
  };
  return poll({ wanted: route, read, take });
}
