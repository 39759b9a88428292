import { call } from "./api.js";
import { button, html } from "./dom.js";

// "Right" and "Wrong" buttons. After "Wrong", the person can also type the answer that they expected.
export function feedbackBar(answer) {
  const bar = html("div", { class: "row feedback", "aria-live": "polite" });
  const note = (text) => html("span", { class: "quiet" }, text);

  async function send(verdict, ...afterwards) {
    const before = [...bar.children].filter((child) => !child.matches(".warning"));
    bar.replaceChildren(note("Saving…"));
    try {
      await call("feedback", { question: answer.question, ...verdict });
      bar.replaceChildren(...afterwards);
      bar.querySelector("input")?.focus();
    } catch (error) {
      bar.replaceChildren(...before, html("span", { class: "warning" }, `Not saved: ${error.message}`));
    }
  }

  function correction() {
    const input = html("input", { required: true, "aria-label": "The right answer", placeholder: "Right answer | another" });
    const submit = (event) => {
      event.preventDefault();
      const answers = input.value.split("|").map((text) => text.trim()).filter(Boolean);
      if (answers.length) send({ right: true, answers }, note("Saved for the next training. Thank you."));
    };
    return html("form", { class: "row", submit }, input, html("button", {}, "Save"));
  }

  const rows = answer.table?.rows.map((row) => row.map((cell) => cell?.value ?? ""));
  const judged = { answers: rows ?? answer.answers.map(({ value }) => value), sparql: answer.sparql, program: answer.program };
  bar.append(
    note("Is this answer right?"),
    button("Right", () => send({ ...judged, right: true }, note("Saved for the next training. Thank you."))),
    button("Wrong", () => send({ ...judged, right: false }, note("Saved. Do you know the answer?"), correction())),
  );
  return bar;
}
