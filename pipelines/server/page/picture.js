// Draws the picture with the regions that a step attended to lit, and the rest dimmed.
import { html, styled, svg } from "./dom.js";

const MAX_LABELS = 6;
const CLEAR = 0.25; // the share of the heaviest weight from which a region is outlined

let masks = 0;

const frame = ([left, top, right, bottom]) => ({ x: left, y: top, width: right - left, height: bottom - top });

function label({ label: text, box: [left, top, right] }) {
  const side = left < 0.6 ? { left: `${100 * left}%` } : { right: `${100 * (1 - right)}%` };
  return styled(html("span", { class: "tag" }, text), { ...side, top: `max(0px, ${100 * top}% - 1.35rem)` });
}

// The largest regions, without those whose label would lie on another's.
function nameable(regions) {
  const area = ({ box }) => frame(box).width * frame(box).height;
  const collide = ({ box: a }, { box: b }) => Math.abs(a[0] - b[0]) < 0.2 && Math.abs(a[1] - b[1]) < 0.06;
  const kept = [];
  for (const region of regions.toSorted((a, b) => area(b) - area(a))) {
    if (kept.length < MAX_LABELS && !kept.some((other) => collide(region, other))) kept.push(region);
  }
  return kept;
}

function shade(regions) {
  const id = `lit-${masks++}`;
  const whole = frame([0, 0, 1, 1]);
  const lit = regions.map(({ box, share }) => svg("rect", { ...frame(box), fill: "#000", "fill-opacity": share }));
  return [
    svg("mask", { id }, svg("rect", { ...whole, fill: "#fff" }), lit),
    svg("rect", { ...whole, class: "shade", mask: `url(#${id})` }),
  ];
}

// A scene has no `url`, and is drawn as the outlines of `known`, the regions that the answer mentions anywhere.
export function drawPicture(url, attended, known, { labelled = false } = {}) {
  // Attention that is spread over a grid has small weights, so they are shown against the heaviest, up to a point.
  const heaviest = Math.max(0.2, ...attended.map(({ weight = 1 }) => weight));
  const regions = attended.map((region) => ({ ...region, share: (region.weight ?? 1) / heaviest }));
  const clear = regions.filter(({ share }) => share >= CLEAR).sort((a, b) => b.share - a.share);
  const outline = ({ box, label: text, weight, share }) => {
    const title = weight === undefined ? text : `${text}: ${Math.round(100 * weight)}%`;
    return svg("rect", { ...frame(box), class: "box", "stroke-opacity": share }, svg("title", {}, title));
  };
  const overlay = svg(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    url && (regions.length > 0 || !labelled) && shade(regions),
    !url && known.map(({ box }) => svg("rect", { ...frame(box), class: "ghost" })),
    clear.map(outline),
  );
  const described = `Looking at: ${[...new Set(clear.map((region) => region.label))].join(", ") || "nothing"}`;
  return html(
    "div",
    { class: url ? "picture" : "picture blank", role: "img", "aria-label": described },
    url && html("img", { src: url, alt: "" }),
    overlay,
    labelled && nameable(clear).map(label),
  );
}
