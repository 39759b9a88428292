// An answer's values: in a line, a list or a table.
import { NUMBER } from "./csv.js";
import { button, html } from "./dom.js";

const FIRST_ROWS = 24;
const INLINE_VALUES = 4;

export function inline({ answers, complete }) {
  const shown = answers.slice(0, INLINE_VALUES).map((value) => value.label).join(", ") || "nothing";
  const rest = answers.length - INLINE_VALUES;
  return complete === false ? `${shown} and more` : rest > 0 ? `${shown} and ${rest.toLocaleString("en")} more` : shown;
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

export function table({ columns, rows }) {
  const body = html("tbody");
  const kinds = columns.map((_, at) => at > 0 && rows.every((row) => !row[at] || NUMBER.test(row[at].label)) && "number");
  const cells = (tag, contents) => html("tr", {}, contents.map((each, at) => html(tag, { class: kinds[at] }, each)));
  const more = showFirst(body, rows, (row) => cells("td", row.map(term)));
  const head = html("thead", {}, cells("th", columns));
  return [html("div", { class: "scrolls" }, html("table", {}, head, body)), more];
}

export function values(answer) {
  if (answer.table?.rows.length) return table(answer.table);
  if (!answer.answers.length) return html("p", { class: "single" }, "Nothing matches.");
  if (answer.answers.length === 1) {
    return html("p", { class: answer.answers[0].label.length > 80 ? "" : "single" }, term(answer.answers[0]));
  }
  const list = html("ul", { class: "values" });
  return [list, showFirst(list, answer.answers, (value) => html("li", {}, term(value)))];
}
