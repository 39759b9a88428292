import { answerCards, problem, summary } from "./answer.js";
import { call } from "./api.js";
import { offerNames } from "./completion.js";
import { button, byId, count, html, section } from "./dom.js";

const LISTED_TERMS = 30;

const input = byId("question");
let turn = 0;

// Shows the answer that `fetching` gives, unless something newer has been asked by then.
async function show(fetching, guess) {
  const mine = ++turn;
  byId("result").setAttribute("aria-busy", true);
  let cards, status;
  try {
    const answer = await fetching;
    cards = answerCards(answer, (other) => show(otherReading(answer, other)), guess);
    status = summary(answer);
    if (mine === turn) byId("overview").hidden = answer.status === "answered";
  } catch (error) {
    cards = [problem("Something went wrong", error.message)];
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

// The question lives in the address's fragment, so it can be shared, and Back returns to the one before.
function followAddress() {
  const question = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
  input.value = question;
  document.title = question ? `${question} – kbqa` : "kbqa";
  if (question) {
    show(call("ask", { question }), () => show(call("ask", { question, min_confidence: 0 })));
  } else {
    turn += 1;
    byId("result").replaceChildren();
    byId("overview").hidden = false;
  }
}

function ask(question) {
  const fragment = `#${new URLSearchParams({ q: question })}`;
  if (fragment !== location.hash) history.pushState(null, "", fragment);
  followAddress();
}

function terms(title, counts) {
  const listed = Object.entries(counts).sort((a, b) => b[1] - a[1]).slice(0, LISTED_TERMS);
  const item = ([label, number]) => html("li", {}, label, html("span", { class: "quiet" }, number.toLocaleString("en")));
  return listed.length > 0 && section(title, html("ul", { class: "terms" }, listed.map(item)));
}

async function showOverview() {
  const graph = await call("overview");
  byId("size").textContent = `${count(graph.facts, "fact")} about ${count(graph.entities, "thing")}`;
  const examples = graph.examples.map((question) => button(question, () => ask(question), { class: "reading" }));
  const cards = [
    examples.length > 0 && section("Try asking", examples),
    terms("Kinds of thing", graph.classes),
    terms("You can ask about", graph.relations),
  ];
  byId("overview").replaceChildren(...cards.filter(Boolean));
}

offerNames(input, byId("names"));
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  if (input.value.trim()) ask(input.value.trim());
});
addEventListener("popstate", followAddress);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  input.focus();
  input.select();
});
showOverview().catch((error) => byId("overview").replaceChildren(problem("The graph cannot be read", error.message)));
followAddress();
