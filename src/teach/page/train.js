// The Train view. It starts and cancels training, and shows how well the last model did on takes
// that were left out.

import { inTurn, notify, now, onSingleClick, post } from "./common.js";
import { byId, make, several, show } from "./elements.js";

const percent = (value) => `${Math.round(value)}%`;

function standing({ standing, accuracy, takes }) {
  if (standing === "beats_guessing") return ["It beats always guessing the most frequent action.", "good"];
  if (standing === "no_clear_lead") {
    return ["It is not clearly better than guessing. Record more takes, and check that the camera sees each action coming.", "doubtful"];
  }
  const lack = accuracy
    ? `only ${several(accuracy.guesses, "action")} could be tested, and that takes 30`
    : `there are ${several(takes, "labelled take")}, and leaving one out takes three`;
  return [`Too little data to judge: ${lack}. The model runs, but record more takes before you trust it.`, "doubtful"];
}

function showVerdict(verdict) {
  const { accuracy, confusions, actions, horizon_s, examples } = verdict;
  const [textContent, className] = standing(verdict);
  Object.assign(byId("standing"), { textContent, className });
  byId("scores").hidden = !accuracy;
  if (accuracy) {
    show("accuracy", percent(accuracy.model));
    show("commonest", percent(accuracy.commonest));
    const range = accuracy.interval.map(percent).join(" to ");
    show("accuracy-note", `right ${horizon_s} s before the action starts, of ${accuracy.guesses}; likely ${range}`);
  }
  const untested = accuracy && accuracy.guesses < examples ? `Too near the start of a take to be tested: ${several(examples - accuracy.guesses, "action")}. ` : "";
  show("caveat", `${untested}With only minutes of video, the live model's percentages are often too high.`);
  byId("confusions-title").hidden = confusions.length === 0;
  const confusion = ({ truth, said, count }) =>
    make("li", "", "Before ", make("b", "", truth.join(" ")), " it said ", make("b", "", said.join(" ")), `, ${count} times`);
  byId("confusions").replaceChildren(...confusions.map(confusion));
  const row = ({ action, examples, takes, right, guesses, needs_more, can_be_said }) => {
    const cells = [action.join(" "), examples, takes, guesses ? `${right} of ${guesses}` : "-"].map((it) => make("td", "", `${it}`));
    const advice = !can_be_said ? make("td", "bad", "not learnt") : make("td", "doubtful", needs_more ? "needs more" : "");
    return make("tr", "", ...cells, advice);
  };
  byId("actions").replaceChildren(...actions.map(row));
}

function hint({ is_training, job }, { labels: all, absent, takes, has_model, verdict, has_new_labels }) {
  if (is_training) return job?.stage ?? "Starting";
  const labels = all.filter((label) => !absent.includes(label.video));
  const labelled = new Set(labels.map((label) => label.video));
  if (labelled.size < 2) return "Label two takes or more first. Five or more give a model that can be judged.";
  const bare = takes.filter(({ name }) => !labelled.has(name)).length;
  return [
    `${several(labels.length, "label")} in ${several(labelled.size, "take")}.`,
    bare ? `Left out for having no labels: ${several(bare, "take")}.` : "",
    labels.length < all.length ? `Skipped for having no video: ${several(all.length - labels.length, "label")}.` : "",
    has_new_labels ? "They have changed since this model was trained." : "",
    has_model && !verdict ? "The folder's model was not trained here, so it has no figures." : "",
  ].join(" ");
}

function outcome({ training }, { has_model, verdict }) {
  const ending = { cancelled: "Training was cancelled.", failed: "Training failed." }[training];
  const kept = has_model ? `The earlier model is kept${verdict ? ", and the figures below are of it" : ""}.` : "There is no model yet.";
  return ending && `${ending} ${kept}`;
}

let shownVerdict = null;

export function showTrain() {
  const { state, library } = now;
  byId("train").textContent = state.is_training ? "Cancel" : library.has_model ? "Train again" : "Train";
  byId("train").classList.toggle("stop", state.is_training);
  show("train-outcome", outcome(state, library));
  show("train-hint", hint(state, library));
  Object.assign(byId("progress"), { hidden: !state.is_training, value: state.job?.percent ?? 0 });
  byId("to-live").hidden = state.is_training || !library.has_model;
  byId("verdict").hidden = !library.verdict;
  if (library.verdict && library.verdict !== shownVerdict) showVerdict((shownVerdict = library.verdict));
}

onSingleClick(byId("train"), () => {
  const isOn = !now.state.is_training;
  notify(null);
  return inTurn(() => post("train", isOn));
});
