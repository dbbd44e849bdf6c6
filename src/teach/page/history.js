// The history of all that the user can undo: edits, renames, discarded takes and dropped suggestions.
// A step leaves its list only once it has been reversed, so a failure never costs its place.

import { fetchLibrary, inTurn, notify, post } from "./common.js";
import { byId } from "./elements.js";

// Each step has its `words`, and either the server's `change` or a function to `toggle` it on the page.
const [done, undone] = [[], []];

function showHistory() {
  for (const [id, steps] of [["undo", done], ["redo", undone]]) {
    Object.assign(byId(id), { disabled: steps.length === 0, title: steps.at(-1)?.words ?? "" });
  }
}

export function remember(step) {
  done.push(step);
  undone.length = 0;
  showHistory();
}

// Asks the server for a change, and remembers it. `toChange` finds the change in the answer.
export async function commit(words, request, toChange = (answer) => answer) {
  try {
    const answer = await request;
    const change = toChange(answer);
    const isSomething = change.moved || [change.labels, change.discarded_labels, change.hotkeys].some((list) => list?.length > 0);
    if (isSomething) remember({ words, change });
    notify(null);
    return answer;
  } finally {
    await fetchLibrary();
  }
}

async function reverse(from, to) {
  const [step, is_undo] = [from.at(-1), from === done];
  if (!step) return;
  try {
    if (step.toggle) step.toggle(is_undo);
    else step.change = await post("reverse", { change: step.change, is_undo });
  } catch (error) {
    if (!error.status) throw error;
    // The server will never take this step, which must not block those before it.
    from.pop();
    throw new Error(`"${step.words}" cannot be ${is_undo ? "undone" : "redone"}: ${error.message}`);
  } finally {
    showHistory();
  }
  to.push(from.pop());
  showHistory();
  await fetchLibrary();
  notify(`${is_undo ? "Undone" : "Redone"}: ${step.words}`, true);
  dispatchEvent(new CustomEvent("reversed", { detail: step.change }));
}

export const undo = () => inTurn(() => reverse(done, undone));
export const redo = () => inTurn(() => reverse(undone, done));

byId("undo").addEventListener("click", undo);
byId("redo").addEventListener("click", redo);
