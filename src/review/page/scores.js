// Shows each model's scores on the open video, or on a split of the dataset. They are those of `forelook eval`.

import { ask } from "./client.js";
import { byId, make, sentence, several, show } from "./elements.js";
import { modelLetter } from "./moment.js";

// Each row has a key, a name, and its value in a report. A row that no model has is left out.
const ROWS = [
  ["top1", "Next action right", (report) => report.conditions.clean.top1],
  ["top5", "Among the best five", (report) => report.conditions.clean.top5],
  ["verb", "Verb right", (report) => report.conditions.clean.verb.top1],
  ["noun", "Noun right", (report) => report.conditions.clean.noun?.top1],
  ["fixed", "A fixed guess", (report) => report.fixed_guess.top1],
  ["steps", "Right, over all steps", (report) => report.streaming.whole?.top1],
  ["unsure", "Steps that are unsure", (report) => report.streaming.whole?.unsure],
  ["now", "Action under way right", (report) => report.streaming.now?.accuracy],
  ["f1", "Segments, F1 at 50%", (report) => report.streaming.now?.f1_50],
  ["wait", "Wait is off by", (report) => report.streaming.wait?.error_s, " s"],
];

// These are the answers, or their promises, by route. Scoring a split may take minutes.
const answers = new Map();
let shown = [null, null];
let wantedRoute = null;

export async function showScores(video, session) {
  shown = [video, session];
  const split = byId("scope").value;
  const route = (wantedRoute = video && (split ? `videos/0/scores?split=${split}` : `${video.route}scores`));
  byId("scope").hidden = !video || session.kind !== "folder";
  for (const option of byId("scope").options) option.disabled = Boolean(option.value) && !session.videos.some((it) => it.split === option.value);
  byId("scores").hidden = true;
  if (!video) return;
  show("panel-hint", "Scoring…");
  if (!answers.has(route)) answers.set(route, ask(route).then((response) => response.json()));
  try {
    const reports = await answers.get(route);
    if (route === wantedRoute) showReports(reports, session);
  } catch (error) {
    answers.delete(route);
    if (route === wantedRoute) show("panel-hint", sentence(error.message));
  }
}

function showReports(reports, session) {
  const row = ([key, name, valueOf, unit = "%"]) => {
    const values = reports.map(valueOf);
    const cells = values.map((value) => make("td", "", value == null ? "–" : `${value.toFixed(1)}${unit}`));
    return values.some((value) => value != null) ? [make("tr", key, make("th", "", name), ...cells)] : [];
  };
  const letters = reports.map((_, index) => make("th", "", modelLetter(index, session)));
  byId("scores").replaceChildren(make("tr", "", make("th", ""), ...letters), ...ROWS.flatMap(row));
  byId("scores").hidden = false;
  const counts = [...new Set(reports.map(({ clips, videos }) => `${several(clips, "action")} in ${several(videos, "video")}`))];
  const learnt = reports.flatMap((report, index) => (report.trained_on ? [modelLetter(index, session) || "The model"] : []));
  show("panel-hint", `Of ${counts.join(", and for B ")}.${learnt.length > 0 ? ` ${learnt.join(" and ")} learnt from these, so expect less on new video.` : ""}`);
}

byId("scope").addEventListener("change", () => showScores(...shown));
