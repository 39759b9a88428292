// Draws a cognitive graph in rows: the question, the passages that it led to, and the answers that were weighed.
import { clipped, html, svg, widthOf } from "./dom.js";

const ROW = 84;
const HEIGHT = 30;
const GAP = 20;
const PADDING = 14;
const KINDS = { question: "Question", passage: "Passage read", candidate: "Answer weighed", answer: "Answer" };

const isAnswer = (node) => node.kind === "answer" || node.kind === "candidate";

// Each node goes below all that lead to it. Where passages lead to each other, the one with the answer goes lower.
function assignRows(nodes, edges) {
  const down = [];
  const hosts = new Set(edges.filter((edge) => edge.target.kind === "answer").map((edge) => edge.source));
  const reaches = (from, to) => from === to || down.some((edge) => edge.upper === from && reaches(edge.lower, to));
  for (const edge of edges.toSorted((a, b) => hosts.has(a.source) - hosts.has(b.source))) {
    const [upper, lower] = reaches(edge.target, edge.source) ? [edge.target, edge.source] : [edge.source, edge.target];
    down.push(Object.assign(edge, { upper, lower }));
  }
  const rowOf = (node) =>
    (node.row ??= Math.max(0, ...edges.filter((edge) => edge.lower === node).map((edge) => rowOf(edge.upper) + 1)));
  nodes.forEach(rowOf);
  const last = Math.max(...nodes.filter((node) => !isAnswer(node)).map((node) => node.row)) + 1;
  nodes.filter(isAnswer).forEach((node) => (node.row = last));
}

// An edge that passes a row gets a place of its own there, so that it crosses no node.
function place(nodes, edges) {
  const places = [...nodes];
  for (const edge of edges) {
    edge.route = [edge.upper];
    for (let row = edge.upper.row + 1; row < edge.lower.row; row++) {
      places.push({ row, width: 8, above: [edge.route.at(-1)] });
      edge.route.push(places.at(-1));
    }
    edge.lower.above.push(edge.route.at(-1));
    edge.route.push(edge.lower);
  }
  const wanted = (each) => each.above.reduce((sum, other) => sum + other.x, 0) / (each.above.length || 1);
  for (let number = 0, row; (row = places.filter((each) => each.row === number)).length; number++) {
    let edge = -Infinity;
    for (const each of row.sort((a, b) => wanted(a) - wanted(b))) {
      each.x = Math.max(wanted(each), edge + GAP + each.width / 2);
      each.y = number * ROW + HEIGHT / 2;
      edge = each.x + each.width / 2;
    }
    const pushed = row.reduce((sum, each) => sum + each.x - wanted(each), 0) / row.length;
    row.forEach((each) => (each.x -= pushed));
  }
  const left = Math.min(...places.map((each) => each.x - each.width / 2)) - PADDING;
  const width = Math.max(...places.map((each) => each.x + each.width / 2)) + PADDING - left;
  return { left, width, height: Math.max(...places.map((each) => each.y)) + HEIGHT / 2 + 4 };
}

// Edges meet a node on the side that they come from, so that their heads stay apart.
const towards = (node, other) => node.x + Math.max(-node.width / 4, Math.min(node.width / 4, (other.x - node.x) / 4));

function drawEdge({ route, upper, lower, source, clue }, clues) {
  const crowdedRight = lower.above.some((other) => other.x > route.at(-2).x);
  const shift = upper === source ? 0 : crowdedRight ? -22 : 22; // an edge that points up runs beside its twin
  const legs = route.slice(1).map((to, at) => {
    const from = route[at];
    const [start, end] = [from.kind ? towards(from, to) : from.x, to.kind ? towards(to, from) : to.x];
    return { start: start + shift, end: end + shift, top: from.y + HEIGHT / 2, bottom: to.y - HEIGHT / 2 };
  });
  const curve = ({ start, end, top, bottom }) => {
    const middle = (top + bottom) / 2;
    return `${start} ${top}C${start} ${middle} ${end} ${middle} ${end} ${bottom}`;
  };
  const [first, last] = [legs[0], legs.at(-1)];
  const head = shift ? `M${first.start} ${first.top}l-4 7h8z` : `M${last.end} ${last.bottom}l-4 -7h8z`;
  const middle = `translate(${(last.start + last.end) / 2} ${(last.top + last.bottom) / 2 - 2})`;
  const number = [svg("title", {}, clue), svg("circle", { r: 9 }), svg("text", {}, String(clues.indexOf(clue) + 1))];
  return [
    svg("path", { class: "edge", d: `M${legs.map(curve).join("L")}` }),
    svg("path", { class: "head", d: head }),
    clue && svg("g", { class: "clue", transform: middle }, number),
  ];
}

function drawNode({ kind, label, text, x, y, width }) {
  return svg(
    "g",
    { class: `node ${kind === "answer" ? "found" : kind}`, transform: `translate(${x} ${y})` },
    svg("title", {}, `${KINDS[kind]}: ${label}`),
    svg("rect", { x: -width / 2, y: -HEIGHT / 2, width, height: HEIGHT, rx: kind === "passage" ? 4 : HEIGHT / 2 }),
    svg("text", {}, text),
  );
}

export function drawCognitiveGraph(graph) {
  const nodes = graph.nodes.map((node) => {
    const name = node.kind === "passage" ? node.label.replace(/(?<=\S) \(.*\)$/, "") : node.label;
    const text = clipped(name, node.kind === "question" ? Math.min(90, Math.floor(innerWidth / 10)) : 28);
    return { ...node, text, width: widthOf(text, 13) + 2 * PADDING, above: [] };
  });
  const edges = graph.edges
    .filter(({ from, to }) => from !== to)
    .map(({ from, to, clue }) => ({ source: nodes[from], target: nodes[to], clue }));
  assignRows(nodes, edges);
  const { left, width, height } = place(nodes, edges);
  const inOrder = edges.toSorted((a, b) => a.lower.row - b.lower.row || a.source.row - b.source.row);
  const clues = [...new Set(inOrder.map((edge) => edge.clue))].filter(Boolean);
  const described = edges.map(({ source, target }) => `${source.text} leads to ${target.text}`).join(". ");
  const picture = svg(
    "svg",
    { width, height, viewBox: `${left} -2 ${width} ${height}`, role: "img", "aria-label": described },
    edges.map((edge) => drawEdge(edge, clues)),
    nodes.map(drawNode),
  );
  return [
    html("div", { class: "drawing cognitive" }, picture),
    html("ol", { class: "clues" }, clues.map((clue) => html("li", { dir: "auto" }, clue))),
  ];
}
