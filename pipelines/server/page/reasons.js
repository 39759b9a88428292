// The cards that say why: steps, evidence, the cognitive graph, and the query or program.
import { drawCognitiveGraph } from "./cognitive.js";
import { button, count, html, section, styled } from "./dom.js";
import { drawEvidence } from "./evidence.js";
import { drawPicture } from "./picture.js";
import { inline, table } from "./values.js";

const KEYWORDS = /("(?:[^"\\]|\\.)*"|<[^<>\s]*>|\?\w+|\b[A-Z][A-Z_]+\b)/;
const MAX_ATTENDED = 12;

const having = (field, items = []) => items.filter((item) => field in item);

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
  const title = answer.program ? "SPARQL" : "SPARQL of the graph's part";
  const heading = html("div", { class: "row spread" }, html("h2", {}, title), copyButton(block));
  const program = answer.program && html("details", {}, html("summary", {}, "As a kbqa program"), html("pre", {}, answer.program));
  return html("section", { class: "card", id: "sparql" }, heading, block, program);
}

function attendedWords(step) {
  const words = having("text", step.attention);
  const shown = new Set(words.toSorted((a, b) => b.weight - a.weight).slice(0, MAX_ATTENDED));
  const item = ({ text, weight }) => {
    const share = `${Math.round(100 * weight)}%`;
    return styled(html("li", { title: `Attention: ${share}`, dir: "auto" }, text), { "--weight": share });
  };
  const rest = words.length > shown.size && html("li", { class: "quiet" }, `and ${words.length - shown.size} more`);
  const items = [words.filter((each) => shown.has(each)).map(item), rest];
  return words.length > 0 && html("ul", { class: "attended", "aria-label": "Attended words" }, items);
}

// A step that finds words has them as its answers too, and they are shown once.
function outcome(step) {
  const words = new Set(having("text", step.attention).map(({ text }) => text));
  const adds = !step.attention || step.answers.some(({ label }) => !words.has(label));
  return adds && html("span", { class: "outcome" }, inline(step));
}

function step(each) {
  const line = [each.question, outcome(each)];
  const said = each.sparql ? html("details", {}, html("summary", {}, line), query(each.sparql)) : html("p", {}, line);
  return html("li", {}, said, attendedWords(each));
}

function steps(answer, draw) {
  if (draw) {
    const caption = (each, at) => html("p", {}, html("span", { class: "quiet" }, `${at + 1}. `), each.question, outcome(each));
    const panel = (each, at) => html("li", {}, draw(having("box", each.attention)), caption(each, at), attendedWords(each));
    return answer.steps.length > 0 && section("Steps", html("ol", { class: "panels" }, answer.steps.map(panel)));
  }
  const telling = answer.steps.length > 1 || answer.steps[0]?.attention;
  return telling && section("Steps", html("ol", { class: "steps" }, answer.steps.map(step)));
}

function facts(answer) {
  const stated = having("subject", answer.evidence);
  if (!stated.length) return null;
  const { drawing, shown } = drawEvidence({ ...answer, evidence: stated });
  const rows = stated.map((fact) => [fact.subject, fact.predicate, fact.object]);
  const title = `${shown < rows.length ? `${shown} drawn. ` : ""}List ${count(rows.length, "fact")}`;
  const listed = table({ columns: ["Subject", "Relation", "Object"], rows });
  return [drawing, html("details", {}, html("summary", {}, title), listed)];
}

// Marks where the sentence holds one of the answers as whole words.
function marked(text, answers) {
  const escaped = answers.map(({ label }) => label.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).filter(Boolean);
  if (!escaped.length) return text;
  const edge = "[\\p{Script=Latin}\\p{N}]";
  const parts = text.split(new RegExp(`(?<!${edge})(${escaped.join("|")})(?!${edge})`, "u"));
  return parts.map((part, at) => (at % 2 ? html("mark", {}, part) : part));
}

function sentences(answer) {
  // A count or a "no" is worked out, so finding the same word in a sentence would be chance.
  const quoted = answer.answers.slice(0, 50).filter(({ label }) => !/^(yes|no|\d)$/.test(label));
  const quote = ({ title, sentence, text }) => {
    const source = html("cite", { class: "quiet" }, title && [html("bdi", {}, title), ", "], `sentence ${sentence + 1}`);
    return html("blockquote", {}, html("p", { dir: "auto" }, marked(text, quoted)), source);
  };
  return having("sentence", answer.evidence).map(quote);
}

function evidence(answer, draw, saving) {
  const regions = having("box", answer.evidence);
  const pictured = draw && [draw(regions, { labelled: true }), html("div", { class: "row" }, saving)];
  const shown = answer.evidence.length > 0 || draw;
  return shown && section("Evidence", pictured, facts(answer), sentences(answer));
}

// `picture` is the one that the question brought, and `saving` the button that downloads its drawing.
export function reasonCards(answer, picture, saving) {
  const known = having("box", [...answer.evidence, ...answer.steps.flatMap((each) => each.attention ?? [])]);
  const distinct = [...new Map(known.map((region) => [region.object, region])).values()];
  const draw = picture && ((regions, options) => drawPicture(picture.url, regions, distinct, options));
  return [
    steps(answer, draw),
    evidence(answer, draw, saving),
    answer.graph && section("Cognitive graph", drawCognitiveGraph(answer.graph)),
    answer.sparql ? sparqlCard(answer) : answer.program && section("Program", html("pre", {}, answer.program)),
  ];
}
