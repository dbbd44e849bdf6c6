// The panel beside the player. It lists mistakes or disagreements, each of which leads to its moment,
// or else shows the scores.

import { actionName, byId, clock, isSameName, make, percent, setText, show } from "./elements.js";
import { modelLetter } from "./moment.js";
import { showScores } from "./scores.js";

const NO_LABELS = "There are no labels for this video. Start Forelook again with --labels FILE.";
const tabs = [...document.querySelectorAll("aside nav button")];

let shown = null;
let tab = null;

export function showFindings(video, session, goTo) {
  shown = { video, session, goTo };
  const { overview } = video;
  const hasLabels = overview?.lanes.truth.length > 0;
  if (overview) tab ??= hasLabels || !overview.disagreements ? "mistakes" : "disagreements";
  for (const button of tabs) button.ariaPressed = button.value === tab;
  setText(tabs[0], `Mistakes${hasLabels ? ` ${overview.mistakes.count}` : ""}`);
  setText(tabs[1], `Disagreements ${overview?.disagreements?.count ?? ""}`);
  tabs[1].hidden = session.models.length === 1;

  const findings = overview?.[tab];
  byId("findings").replaceChildren(...(findings?.listed ?? []).map(row));
  const lacksLabels = overview && !hasLabels && tab !== "disagreements";
  show("panel-hint", lacksLabels ? NO_LABELS : findings && hint(findings, session));
  showScores(tab === "scores" && hasLabels ? video : null, session);
}

function hint({ count, listed }, { models }) {
  if (count === 0) return "There are none.";
  const horizon = models.every((it) => it.horizon_s === models[0].horizon_s) ? `${models[0].horizon_s} s` : "a horizon";
  const what = tab === "mistakes" ? `The wrong action, ${horizon} before a labelled one starts.` : "Where the two lead with different actions.";
  return `${what} The most confident come first${listed.length < count ? `, and ${listed.length} are listed` : ""}.`;
}

function row({ t_s, said, truth }) {
  const line = ([model, action]) => {
    const verdict = truth && isSameName(actionName(action), truth) ? "right" : "";
    return make("span", verdict, make("b", "letter", modelLetter(model, shown.session)), `${actionName(action)} `, make("small", "", percent(action.p)));
  };
  const lines = [...said.map(line), ...(truth ? [make("small", "", `true: ${truth}`)] : [])];
  const button = Object.assign(make("button", "", make("time", "", clock(t_s, 2)), make("div", "", ...lines)), { type: "button" });
  button.addEventListener("click", () => {
    for (const other of byId("findings").querySelectorAll("[aria-current]")) other.ariaCurrent = null;
    button.ariaCurrent = "true";
    shown.goTo(t_s);
    // On a phone the list is below the player.
    byId("screen").scrollIntoView({ block: "nearest" });
  });
  return make("li", "", button);
}

export function goThroughFindings(direction) {
  const buttons = [...byId("findings").querySelectorAll("button")];
  const next = buttons[buttons.findIndex((button) => button.ariaCurrent) + direction];
  next?.scrollIntoView({ block: "nearest" });
  next?.click();
}

for (const button of tabs) {
  button.addEventListener("click", () => {
    tab = button.value;
    if (shown) showFindings(shown.video, shown.session, shown.goTo);
  });
}
