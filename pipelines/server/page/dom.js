// Every element is built here, and text only ever becomes a text node, so a label cannot be read as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The page's policy forbids style attributes, but not setting properties.
export function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

export const byId = (id) => document.getElementById(id);

export const button = (label, click, attributes = {}) => html("button", { type: "button", click, ...attributes }, label);

export const section = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), children);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const clipped = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

const ruler = document.createElement("canvas").getContext("2d");

export function widthOf(text, pixels) {
  ruler.font = `500 ${pixels}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

export function download(blob, name) {
  const url = URL.createObjectURL(blob);
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
