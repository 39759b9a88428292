import { call } from "./api.js";
import { asksTheGraph } from "./context.js";
import { html } from "./dom.js";

const PAUSE_MS = 90;

// Offers the graph's names for the words before the caret. Enter still asks, unless the arrows have chosen a name.
export function offerNames(input, list) {
  let names = [];
  let chosen = -1;
  let timer;
  let turn = 0;

  const typed = () => input.value.slice(0, input.selectionStart);

  function show(found) {
    names = found;
    list.replaceChildren(
      ...names.map((name, index) =>
        html(
          "li",
          { id: `name-${index}`, role: "option", mousedown: (event) => accept(name, event) },
          html("bdi", {}, name.label),
          html("span", { class: "quiet" }, name.kind),
        ),
      ),
    );
    list.hidden = !names.length;
    input.setAttribute("aria-expanded", names.length > 0);
    choose(-1);
  }

  function choose(index) {
    chosen = index;
    [...list.children].forEach((item, at) => item.setAttribute("aria-selected", at === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  }

  function close() {
    clearTimeout(timer);
    turn += 1;
    show([]);
  }

  function accept(name, event) {
    event.preventDefault();
    const end = input.selectionStart;
    if (typed().endsWith(name.replaces)) input.setRangeText(name.label, end - name.replaces.length, end, "end");
    close();
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    const mine = ++turn;
    choose(-1);
    timer = setTimeout(async () => {
      const text = typed();
      const wanted = asksTheGraph() && !/[?？]\s*$/.test(text);
      const found = wanted ? await call(`complete?q=${encodeURIComponent(text)}`).catch(() => []) : [];
      const distinct = new Map(found.map((name) => [`${name.label}\n${name.kind}`, name]));
      if (mine === turn) show([...distinct.values()]);
    }, PAUSE_MS);
  });

  input.addEventListener("keydown", (event) => {
    if (!names.length || event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      choose(event.key === "ArrowDown" ? (chosen + 1) % names.length : (chosen > 0 ? chosen : names.length) - 1);
    } else if (event.key === "Tab" && !event.shiftKey) accept(names[Math.max(chosen, 0)], event);
    else if (event.key === "Enter" && chosen >= 0) accept(names[chosen], event);
    else if (event.key === "Escape") close();
  });

  input.addEventListener("blur", close);
  input.form.addEventListener("submit", close);
}
