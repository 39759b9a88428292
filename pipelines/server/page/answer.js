import { reasonerName } from "./context.js";
import { downloadCsv } from "./csv.js";
import { button, count, html, section } from "./dom.js";
import { feedbackBar } from "./feedback.js";
import { reasonCards } from "./reasons.js";
import { inline, values } from "./values.js";

const tableOf = (answer) => answer.table ?? { columns: ["answer"], rows: answer.answers.map((value) => [value]) };
const percent = (share) => `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;

export function summary(answer) {
  return answer.status === "answered" ? `Answer: ${inline(answer)}` : `No answer. ${answer.reason}`;
}

// Only an answer that the graph gave alone has a reading. Feedback on any other would mislead the graph's training.
function origin(answer) {
  if (answer.reading) return feedbackBar(answer);
  const source = answer.reasoner ? `Reasoner: ${reasonerName(answer.reasoner)}` : "Found with the documents";
  return html("span", { class: "quiet" }, source);
}

function result(answer) {
  const { rows } = tableOf(answer);
  const warning = (text) => html("p", { class: "warning" }, text);
  const cut = answer.complete === false;
  const level = answer.confidence >= 0.8 ? "sure" : "unsure";
  return html(
    "section",
    { class: "card", id: "answer" },
    html(
      "div",
      { class: "row spread" },
      html("h2", {}, rows.length > 1 ? count(rows.length, "answer") : "Answer"),
      html("span", { class: `badge ${level}` }, `${percent(answer.confidence)} confident`),
    ),
    values(answer),
    cut && warning("This list is incomplete: there are more results than were fetched."),
    answer.unreadable > 0 && warning(`Left out as unreadable numbers or dates: ${count(answer.unreadable, "value")}.`),
    answer.reading && html("p", { class: "quiet" }, `Read as: ${answer.reading}`),
    html(
      "div",
      { class: "row spread foot" },
      origin(answer),
      button("Export CSV", () => downloadCsv(tableOf(answer), cut ? "answer-incomplete.csv" : "answer.csv")),
    ),
  );
}

// A reading of the graph can be run. A reasoner's rivals are only listed, but its declined best guess can be shown.
function alternatives(answer, choose) {
  const answered = answer.status === "answered";
  const option = (other, at) => {
    const isGuess = !other.reading && !answered && at === 0;
    const name = other.reading ?? (isGuess && "The best guess");
    const label = [
      html("span", {}, name, html("span", { class: name && "outcome" }, inline(other))),
      html("span", { class: "quiet" }, percent(other.confidence)),
    ];
    return name ? button(label, () => choose(other), { class: "reading" }) : html("p", { class: "row spread" }, label);
  };
  const titles = answer.alternatives[0].reading ? ["Did you mean", "Other readings"] : ["Too unsure to give", "Less likely"];
  return section(titles[Number(answered)], answer.alternatives.map(option));
}

export function problem(title, text, ...actions) {
  return html("section", { class: "card problem", id: "answer" }, html("h2", {}, title), html("p", {}, text), actions);
}

// `choose` shows another reading, `guess` asks again with no threshold, and `save` downloads the picture's drawing.
export function answerCards(answer, { choose, guess, picture, save }) {
  const others = answer.alternatives.length > 0 && alternatives(answer, choose);
  if (answer.status !== "answered") {
    const mayGuess = guess && !others && !answer.reasoner;
    return [problem("No answer", answer.reason, mayGuess && button("Show the best guess", guess)), others];
  }
  return [result(answer), others, ...reasonCards(answer, picture, button("Save the steps as PNG", save))];
}
