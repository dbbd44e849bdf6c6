// Small helpers that the pages draw themselves with. Names come from users' files, so they are only
// ever set as text.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const several = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const actionName = ({ verb, noun }) => `${verb} ${noun}`.trim();
export const isSameName = (a, b) => a?.toLowerCase() === b?.toLowerCase();
// Text that starts with a path keeps its case.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]*(?: |$))/, (first) => first.toUpperCase());
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function clock(seconds, decimals = 0) {
  const whole = Math.floor(Math.abs(seconds) * 10 ** decimals + 1e-4) / 10 ** decimals;
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const rest = (whole % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${seconds < 0 ? "-" : ""}${hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes}:${rest}`;
}

export function duration(ms) {
  const [value, unit] = ms < 999.5 ? [ms, "ms"] : [ms / 1000, "s"];
  return `${value.toFixed(value < 9.95 ? 1 : 0)} ${unit}`;
}

export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// Text is set only on a change, so that a screen reader says it once.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Sets an element's text, and hides the element while it has none.
export function show(id, text) {
  setText(byId(id), text || "");
  byId(id).hidden = !text;
}

// Gives the parent's children, which are made afresh only when their number changes.
export function rows(parent, count, build) {
  if (parent.children.length !== count) parent.replaceChildren(...Array.from({ length: count }, build));
  return [...parent.children];
}

// Clears a canvas and gives its pen, whose units are the page's pixels however dense the screen is.
export function penOf(canvas) {
  const { width, height } = canvas.getBoundingClientRect();
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}
