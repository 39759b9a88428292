import { answerCards, problem, summary } from "./answer.js";
import { call } from "./api.js";
import { offerNames } from "./completion.js";
import { brought, useWorkspace } from "./context.js";
import { button, byId, count, download, html, section } from "./dom.js";

const LISTED_TERMS = 30;

const input = byId("question");
let turn = 0;

// Shows the answer that `fetching` gives, unless something newer has been asked by then.
async function show(fetching, actions = {}) {
  const mine = ++turn;
  byId("result").setAttribute("aria-busy", true);
  let cards, status;
  try {
    const answer = await fetching;
    const choose = (other) => (other.reading ? show(otherReading(answer, other)) : actions.guess?.());
    cards = answerCards(answer, { ...actions, choose });
    status = summary(answer);
    if (mine === turn) byId("overview").hidden = answer.status === "answered" || Boolean(answer.reasoner);
  } catch (error) {
    cards = [problem("That could not be asked", error.message)];
    status = error.message;
  }
  if (mine !== turn) return;
  byId("result").replaceChildren(...cards.filter(Boolean));
  byId("result").setAttribute("aria-busy", false);
  byId("status").textContent = status;
}

async function otherReading(answer, chosen) {
  const explained = await call("run", { program: chosen.program });
  const others = [...(answer.status === "answered" ? [answer] : []), ...answer.alternatives];
  const alternatives = others.filter((other) => other !== chosen);
  return { ...explained, question: answer.question, confidence: chosen.confidence, alternatives };
}

// `context` is what the question brings, if anything.
function answer(question, context, options = {}) {
  const form = new FormData();
  for (const field of [...Object.entries({ question, ...options }), ...(context?.fields ?? [])]) form.append(...field);
  const guess = options.min_confidence === 0 ? null : () => answer(question, context, { min_confidence: 0 });
  const save = ({ target }) =>
    call("draw", form).then(
      (drawing) => download(drawing, "steps.png"),
      (error) => target.after(html("span", { class: "warning" }, `Not saved: ${error.message}`)),
    );
  const fetching = context ? call("ask/upload", form) : call("ask", { question, ...options });
  show(fetching, { guess, save, picture: context?.picture });
}

// A question to the workspace lives in the address's fragment, so it can be shared, and Back returns to it.
function followAddress() {
  const question = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
  input.value = question;
  document.title = question ? `${question} – kbqa` : "kbqa";
  if (question) {
    answer(question);
  } else {
    turn += 1;
    byId("result").replaceChildren();
    byId("overview").hidden = false;
  }
}

function ask(question, context) {
  const fragment = context ? "" : `#${new URLSearchParams({ q: question })}`;
  if (fragment !== location.hash) history.pushState(null, "", fragment || location.pathname);
  if (!context) return followAddress();
  document.title = `${question} – kbqa`;
  answer(question, context);
}

function terms(title, counts) {
  const listed = Object.entries(counts).sort((a, b) => b[1] - a[1]).slice(0, LISTED_TERMS);
  const item = ([label, number]) => html("li", {}, label, html("span", { class: "quiet" }, number.toLocaleString("en")));
  return listed.length > 0 && section(title, html("ul", { class: "terms" }, listed.map(item)));
}

function size({ has_graph: hasGraph, facts, entities, documents }) {
  const graph = hasGraph && `${count(facts, "fact")} about ${count(entities, "thing")}`;
  return [graph, documents && count(documents, "document")].filter(Boolean).join(", and ") || "No graph or documents";
}

async function showOverview() {
  const held = await call("overview");
  useWorkspace(held);
  byId("size").textContent = size(held);
  const examples = held.examples.map((question) => button(question, () => ask(question), { class: "reading" }));
  const titles = held.titles.map((title) => html("li", {}, html("bdi", {}, title)));
  const cards = [
    examples.length > 0 && section("Try asking", examples),
    terms("Kinds of thing", held.classes),
    terms("You can ask about", held.relations),
    titles.length > 0 && section("In the documents", html("ul", { class: "terms" }, titles)),
  ];
  byId("overview").replaceChildren(...cards.filter(Boolean));
}

offerNames(input, byId("names"));
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  if (input.value.trim()) ask(input.value.trim(), brought());
});
addEventListener("popstate", followAddress);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  input.focus();
  input.select();
});
showOverview().catch((error) => byId("overview").replaceChildren(problem("The workspace cannot be read", error.message)));
followAddress();
