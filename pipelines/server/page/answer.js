import { downloadCsv, NUMBER } from "./csv.js";
import { button, count, html, section } from "./dom.js";
import { drawEvidence } from "./evidence.js";
import { feedbackBar } from "./feedback.js";

const FIRST_ROWS = 24;
const INLINE_VALUES = 4;
const KEYWORDS = /("(?:[^"\\]|\\.)*"|<[^<>\s]*>|\?\w+|\b[A-Z][A-Z_]+\b)/;

const tableOf = (answer) => answer.table ?? { columns: ["answer"], rows: answer.answers.map((value) => [value]) };
const percent = (share) => `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;

function inline({ answers, complete }) {
  const shown = answers.slice(0, INLINE_VALUES).map((value) => value.label).join(", ") || "nothing";
  const rest = answers.length - INLINE_VALUES;
  return complete === false ? `${shown} and more` : rest > 0 ? `${shown} and ${rest.toLocaleString("en")} more` : shown;
}

export function summary(answer) {
  return answer.status === "answered" ? `Answer: ${inline(answer)}` : `No answer. ${answer.reason}`;
}

function term(value) {
  if (value?.type !== "uri") return html("bdi", {}, value?.label);
  const link = /^https?:\/\//i.test(value.value) && { href: value.value, target: "_blank", rel: "noreferrer" };
  return html(link ? "a" : "bdi", { class: "thing", title: value.value, dir: "auto", ...link }, value.label);
}

// Fills `list` with the first rows, and returns the button that adds the rest.
function showFirst(list, rows, render) {
  list.append(...rows.slice(0, FIRST_ROWS).map(render));
  const showRest = (event) => {
    rows.slice(FIRST_ROWS).forEach((row) => list.append(render(row)));
    event.target.remove();
  };
  return rows.length > FIRST_ROWS && button(`Show all ${rows.length.toLocaleString("en")}`, showRest, { class: "more" });
}

function table({ columns, rows }) {
  const body = html("tbody");
  const kinds = columns.map((_, at) => at > 0 && rows.every((row) => !row[at] || NUMBER.test(row[at].label)) && "number");
  const cells = (tag, contents) => html("tr", {}, contents.map((each, at) => html(tag, { class: kinds[at] }, each)));
  const more = showFirst(body, rows, (row) => cells("td", row.map(term)));
  const head = html("thead", {}, cells("th", columns));
  return [html("div", { class: "scrolls" }, html("table", {}, head, body)), more];
}

function values(answer) {
  if (answer.table?.rows.length) return table(answer.table);
  if (!answer.answers.length) return html("p", { class: "single" }, "Nothing matches.");
  if (answer.answers.length === 1) {
    return html("p", { class: answer.answers[0].label.length > 80 ? "" : "single" }, term(answer.answers[0]));
  }
  const list = html("ul", { class: "values" });
  return [list, showFirst(list, answer.answers, (value) => html("li", {}, term(value)))];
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
    html("p", { class: "quiet" }, `Read as: ${answer.reading}`),
    html(
      "div",
      { class: "row spread foot" },
      feedbackBar(answer),
      button("Export CSV", () => downloadCsv(tableOf(answer), cut ? "answer-incomplete.csv" : "answer.csv")),
    ),
  );
}

function copyButton(block) {
  return button("Copy", async ({ target }) => {
    try {
      await navigator.clipboard.writeText(block.textContent);
      target.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(block); // the clipboard is closed to pages served over plain HTTP
      target.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    }
    setTimeout(() => (target.textContent = "Copy"), 2000);
  });
}

function query(sparql) {
  const kinds = { '"': "string", "<": "iri", "?": "variable" };
  const token = (text, at) => (at % 2 ? html("span", { class: kinds[text[0]] ?? "keyword" }, text) : text);
  return html("pre", { tabindex: 0 }, sparql.split(KEYWORDS).map(token));
}

function sparqlCard(answer) {
  const block = query(answer.sparql);
  const heading = html("div", { class: "row spread" }, html("h2", {}, "SPARQL"), copyButton(block));
  const program = html("details", {}, html("summary", {}, "As a kbqa program"), html("pre", {}, answer.program));
  return html("section", { class: "card", id: "sparql" }, heading, block, program);
}

function step({ question, answers, complete, sparql }) {
  const found = html("span", { class: "outcome" }, inline({ answers, complete }));
  return html("li", {}, html("details", {}, html("summary", {}, question, found), query(sparql)));
}

function evidence(answer) {
  const { drawing, shown } = drawEvidence(answer);
  const rows = answer.evidence.map((fact) => [fact.subject, fact.predicate, fact.object]);
  const title = `${shown < rows.length ? `${shown} drawn. ` : ""}List ${count(rows.length, "fact")}`;
  const listed = table({ columns: ["Subject", "Relation", "Object"], rows });
  return section("Evidence", drawing, html("details", {}, html("summary", {}, title), listed));
}

function alternatives(answer, choose) {
  const option = (other) => {
    const label = [
      html("span", {}, other.reading, html("span", { class: "outcome" }, inline(other))),
      html("span", { class: "quiet" }, percent(other.confidence)),
    ];
    return button(label, () => choose(other), { class: "reading" });
  };
  return section(answer.status === "answered" ? "Other readings" : "Did you mean", answer.alternatives.map(option));
}

export function problem(title, text, ...actions) {
  return html("section", { class: "card problem", id: "answer" }, html("h2", {}, title), html("p", {}, text), actions);
}

// `choose` shows another reading. `guess` asks again with no threshold, unless that has been tried.
export function answerCards(answer, choose, guess) {
  const others = answer.alternatives.length > 0 && alternatives(answer, choose);
  if (answer.status !== "answered") {
    return [problem("No answer", answer.reason, guess && !others && button("Show the best guess", guess)), others];
  }
  return [
    result(answer),
    others,
    answer.steps.length > 1 && section("Steps", html("ol", { class: "steps" }, answer.steps.map(step))),
    answer.evidence.length > 0 && evidence(answer),
    sparqlCard(answer),
  ];
}
