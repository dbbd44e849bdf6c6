// The sidebar's list of hot keys, in which each number key is given an action.

import { heldHotkey } from "./capture.js";
import { fetchLibrary, inTurn, now, post } from "./common.js";
import { byId, make } from "./elements.js";

const KEYS = [..."1234567890"];

function hotkeyRow(key, index) {
  const button = Object.assign(make("button", "repeats", key), { type: "button", tabIndex: -1 });
  button.addEventListener("click", () => dispatchEvent(new CustomEvent("hotkey", { detail: index })));
  const inputs = ["verb", "noun"].map((part) => {
    const input = Object.assign(make("input", ""), { placeholder: part, maxLength: 100, ariaLabel: `Key ${key}'s ${part}` });
    input.setAttribute("list", `${part}s`);
    return input;
  });
  const row = make("li", "", button, ...inputs);
  row.addEventListener("change", () => {
    const names = inputs.map((input) => input.value.trim());
    // A noun is not saved until it has its verb.
    row.classList.toggle("is-half", !names[0] && Boolean(names[1]));
    if (row.classList.contains("is-half")) return;
    row.classList.add("is-saving");
    const save = () => post("hotkeys", now.library.hotkeys.with(index, names[0] ? names : null)).then(() => fetchLibrary());
    inTurn(save).then(() => row.classList.remove("is-saving"));
  });
  row.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    // The page would otherwise take this Enter too, once the field has lost the focus.
    event.stopPropagation();
    if (event.target.nextSibling) event.target.nextSibling.focus();
    else event.target.blur();
  });
  return row;
}

export function showHotkeys() {
  [...byId("hotkeys").children].forEach((row, index) => {
    const [button, ...inputs] = row.children;
    button.ariaPressed = index === heldHotkey();
    if (row.matches(":focus-within, .is-half, .is-saving")) return;
    inputs.forEach((input, part) => (input.value = now.library.hotkeys[index]?.[part] ?? ""));
  });
}

byId("hotkeys").append(...KEYS.map(hotkeyRow));
