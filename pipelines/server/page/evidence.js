// Draws the supporting facts as trees that grow to the right, from what the question names towards the answers.
import { clipped, html, svg, widthOf } from "./dom.js";

const MAX_BRANCHES = 7;
const MAX_NODES = 36;
const ROW = 40;
const HEIGHT = 28;
const BEND = 36;
const PADDING = 12;

function graphOf(facts, answers) {
  const nodes = new Map();
  const nodeFor = (value, key = value.value) => {
    if (!nodes.has(key)) nodes.set(key, { value, isAnswer: answers.has(value.value), edges: [], children: [] });
    return nodes.get(key);
  };
  const edges = facts.map((fact, index) => {
    // Equal literals are drawn apart, since sharing a value does not relate two things.
    const to = fact.object.type === "literal" ? nodeFor(fact.object, index) : nodeFor(fact.object);
    const edge = { from: nodeFor(fact.subject), to, label: clipped(fact.predicate.label, 24) };
    edge.from.edges.push(edge);
    edge.to.edges.push(edge);
    return edge;
  });
  return { nodes: [...nodes.values()], edges };
}

// Returns the nodes to draw, each with its `depth` and `children`.
function grow(nodes, question) {
  const isNamed = (node) => node.value.type !== "literal" && question.includes(node.value.label.toLowerCase());
  const rank = (node) => 2 * isNamed(node) + !node.isAnswer * (node.value.type === "literal" ? -1 : 1);
  const reached = new Set();
  const drawn = [];
  let trees = 0;
  for (const root of nodes.toSorted((a, b) => rank(b) - rank(a) || b.edges.length - a.edges.length)) {
    if (reached.has(root) || drawn.length >= MAX_NODES || trees++ >= MAX_BRANCHES) continue;
    reached.add(Object.assign(root, { depth: 0 }));
    drawn.push(root);
    const queue = [root];
    for (const node of queue) {
      const next = node.edges.map((edge) => (edge.from === node ? edge.to : edge.from));
      for (const other of next.toSorted((a, b) => b.isAnswer - a.isAnswer || b.edges.length - a.edges.length)) {
        if (reached.has(other)) continue;
        reached.add(other);
        queue.push(other);
        if (node.depth === undefined || node.children.length >= MAX_BRANCHES || drawn.length >= MAX_NODES) continue;
        node.children.push(Object.assign(other, { depth: node.depth + 1 }));
        drawn.push(other);
      }
    }
  }
  return drawn;
}

function place(nodes, edges) {
  let rows = 0;
  const stack = (node) => {
    node.children.forEach(stack);
    node.y = node.children.length ? (node.children[0].y + node.children.at(-1).y) / 2 : ROW * (rows++ + 0.5);
  };
  nodes.filter((node) => node.depth === 0).forEach(stack);
  let x = 1;
  for (let depth = 0, column; (column = nodes.filter((node) => node.depth === depth)).length; depth++) {
    const labels = edges.filter((edge) => edge.right.depth === depth).map((edge) => widthOf(edge.label, 12));
    const labelsAt = x + BEND;
    if (labels.length) x += BEND + Math.max(...labels) + 2 * PADDING;
    for (const node of column) {
      node.text = clipped(node.value.label, 30);
      Object.assign(node, { x, labelsAt, width: widthOf(node.text, 13) + 2 * PADDING });
    }
    x += Math.max(...column.map((node) => node.width));
  }
  return { width: Math.ceil(x + 1), height: rows * ROW };
}

function drawEdge({ from, left, right }) {
  const start = left.x + left.width;
  const turn = right.labelsAt - BEND;
  const middle = turn + BEND / 2;
  const curve = `C${middle} ${left.y} ${middle} ${right.y} ${right.labelsAt} ${right.y}`;
  const head = from === left ? `M${right.x} ${right.y}l-7 -4v8z` : `M${start} ${left.y}l7 -4v8z`;
  return [
    svg("path", { class: "edge", d: `M${start} ${left.y}H${turn}${curve}H${right.x}` }),
    svg("path", { class: "head", d: head }),
  ];
}

function drawNode(node, edges) {
  const labels = new Set(edges.filter((edge) => edge.right === node).map((edge) => edge.label));
  return svg(
    "g",
    { class: node.isAnswer ? "node found" : "node", transform: `translate(${node.x} ${node.y})` },
    svg("title", {}, node.value.type === "uri" ? `${node.value.label}\n${node.value.value}` : node.value.label),
    svg("rect", { y: -HEIGHT / 2, width: node.width, height: HEIGHT, rx: node.value.type === "literal" ? 4 : 14 }),
    svg("text", { x: node.width / 2 }, node.text),
    [...labels].slice(0, 2).map((label, line) => svg("text", { class: "relation", x: -PADDING, y: 19 * line - 9 }, label)),
  );
}

// Returns the drawing, and how many of the facts it shows.
export function drawEvidence(answer) {
  const graph = graphOf(answer.evidence, new Set(answer.answers.map((value) => value.value)));
  const nodes = grow(graph.nodes, answer.question.toLowerCase());
  const edges = graph.edges
    .filter(({ from, to }) => Math.abs(from.depth - to.depth) === 1)
    .map((edge) => {
      const [left, right] = [edge.from, edge.to].sort((a, b) => a.depth - b.depth);
      return { ...edge, left, right };
    });
  const { width, height } = place(nodes, edges);
  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": "The facts behind the answer, which are also listed below" },
    edges.map(drawEdge),
    nodes.map((node) => drawNode(node, edges)),
  );
  return { drawing: html("div", { class: "drawing" }, picture), shown: edges.length };
}
