import { download } from "./dom.js";

export const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

function cell(text) {
  const inert = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

// A column that holds things gets a second one for their IRIs.
function toCsv({ columns, rows }) {
  const hasIris = columns.map((_, at) => rows.some((row) => row[at]?.type === "uri"));
  const header = columns.flatMap((name, at) => (hasIris[at] ? [name, `${name} IRI`] : [name]));
  const lines = rows.map((row) =>
    row.flatMap((value, at) => [value?.label ?? "", ...(hasIris[at] ? [value?.type === "uri" ? value.value : ""] : [])]),
  );
  return [header, ...lines].map((line) => `${line.map(cell).join(",")}\r\n`).join("");
}

export function downloadCsv(table, name) {
  // The byte order mark makes Excel read the file as UTF-8.
  download(new Blob(["\ufeff", toCsv(table)], { type: "text/csv" }), name);
}
