// What a question brings: pasted text and text files, or one picture or scene, and the choice of reasoner.
import { button, byId, html } from "./dom.js";

const REASONERS = {
  text: { cogqa: "Cognitive graph", nmn: "Module network" },
  picture: { nscl: "Concept learner", mac: "MAC", nsm: "State machine" },
};
const PICTURE = /\.(png|jpe?g|webp)$/i;
const HEADING = /^#{1,6} \S/m;
const MAX_QUESTION = byId("question").maxLength;

const pasted = byId("pasted");
const chooser = byId("reasoner");
let files = [];
let picture = null; // {field, file, url}; a scene has no url
let workspace = null;

export const reasonerName = (name) => ({ ...REASONERS.text, ...REASONERS.picture })[name] ?? name;

const hasText = () => files.length > 0 || !pasted.hidden;

function chip(file, preview, remove) {
  const close = button("×", () => show(remove), { "aria-label": `Remove ${file.name}` });
  return html("li", {}, preview && html("img", { src: preview, alt: "" }), html("bdi", {}, file.name), close);
}

function placeholder() {
  if (picture || hasText()) return `Ask about ${picture ? "the picture" : "the text"}`;
  const sources = [workspace?.has_graph && "graph", workspace?.documents && "documents"].filter(Boolean);
  return sources.length ? `Ask your ${sources.join(" and ")} a question` : "Add text or a picture, and ask about it";
}

// Makes a change, and shows the result.
function show(change) {
  byId("refused").hidden = true;
  change();
  byId("attached").replaceChildren(
    ...files.map((file) => chip(file, null, () => (files = files.filter((other) => other !== file)))),
    ...(picture ? [chip(picture.file, picture.url, () => (picture = null))] : []),
  );
  byId("paste").setAttribute("aria-expanded", !pasted.hidden);
  byId("paste").textContent = pasted.hidden ? "Paste text" : "Leave out the text";
  const offered = picture ? REASONERS.picture : hasText() || workspace?.documents ? REASONERS.text : {};
  const chosen = chooser.value;
  const option = ([value, name]) => html("option", { value, selected: value === chosen }, name);
  chooser.replaceChildren(...[["", "Automatic"], ...Object.entries(offered)].map(option));
  chooser.parentElement.hidden = chooser.length === 1;
  if (workspace) byId("question").placeholder = placeholder();
}

// A question is about either text or a picture, so each takes the other's place. Pasted text is only put away.
function attach(file) {
  const isScene = /\.json$/i.test(file.name);
  const isImage = file.type.startsWith("image/") || PICTURE.test(file.name);
  const most = isImage ? workspace?.limits.image_bytes : 4 * workspace?.limits.text_characters;
  if (file.size > most) {
    byId("refused").textContent = `${file.name} is larger than ${Math.round(most / 2 ** 20)} MB.`;
    byId("refused").hidden = false;
  } else if (isImage || isScene) {
    picture = { field: isImage ? "image" : "scene", file, url: isImage ? URL.createObjectURL(file) : null };
    [files, pasted.hidden] = [[], true];
  } else {
    [files, picture] = [[...files.filter((other) => other.name !== file.name), file], null];
  }
}

function attachAll(chosen) {
  show(() => [...chosen].forEach(attach));
  byId("question").focus();
}

function openText(text = pasted.value) {
  show(() => ([pasted.hidden, pasted.value, picture] = [false, text, null]));
}

// The fields of an upload and the picture to draw on, or null if the question goes to the workspace as it is.
export function brought() {
  const fields = files.map((file) => ["text", file]);
  if (!pasted.hidden && pasted.value.trim()) {
    fields.push(["text", new File([pasted.value], HEADING.test(pasted.value) ? "Your text.md" : "Your text.txt")]);
  }
  if (picture) fields.push([picture.field, picture.file]);
  if (chooser.value) fields.push(["reasoner", chooser.value]);
  return fields.length ? { fields, picture } : null;
}

export const asksTheGraph = () => workspace?.has_graph && !picture && !hasText() && !chooser.value;

export const useWorkspace = (overview) => show(() => (workspace = overview));

byId("paste").addEventListener("click", () => {
  if (pasted.hidden) openText();
  else show(() => (pasted.hidden = true));
  (pasted.hidden ? byId("question") : pasted).focus();
});
byId("attach").addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", ({ target }) => {
  attachAll(target.files);
  target.value = "";
});
addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  // Word processors put a picture of the selection beside its text.
  if (event.clipboardData.files.length && !event.clipboardData.types.includes("text/rtf")) {
    event.preventDefault();
    attachAll(event.clipboardData.files);
  } else if (event.target === byId("question") && text.length > MAX_QUESTION) {
    event.preventDefault();
    openText(pasted.hidden ? text : `${pasted.value}\n\n${text}`);
  }
});
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("ask").classList.toggle("dropping", name === "dragover");
    if (name === "drop") attachAll(event.dataTransfer.files);
  });
}
