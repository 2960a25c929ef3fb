// The list of wrong rows. The DOM holds one page of it at a time.
const PAGE_SIZE = 20;
const getElement = (id) => document.getElementById(id);
const parseRow = ([text, domain, intent, slots]) => ({ text, domain, intent, slots });
const normalizeText = (text) => text.normalize("NFC").toLowerCase();
const rows = JSON.parse(getElement("rows").textContent).map((row) => ({
  ...row,
  reference: parseRow(row.reference),
  prediction: parseRow(row.prediction),
}));
const controls = [...document.querySelectorAll("#filters input, #filters select")];
let filteredRows = rows;
let pageStart = 0;

const FILTERS = {
  search: (row, query) => {
    row.searchable ??= normalizeText(`${row.id ?? ""}\n${row.reference.text}\n${row.prediction.text}`);
    return row.searchable.includes(query);
  },
  kind: (row, kind) => row.kinds.includes(kind),
  locale: (row, locale) => row.locale === locale,
  domain: (row, domain) => row.reference.domain === domain,
  intent: (row, intent) => row.reference.intent === intent,
  slot: (row, name) =>
    [...row.reference.slots, ...row.prediction.slots].some(([label, , , wrong]) => wrong && label === name),
};

// `append` inserts strings as text, never as markup.
function createElement(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function highlightSlots({ text, slots }) {
  const characters = Array.from(text); // offsets formatCount code points, not UTF-16 units
  const cell = createElement("td", "text utterance");
  cell.dir = "auto";
  let offset = 0;
  for (const [label, start, end, wrong] of slots) {
    const mark = createElement("mark", wrong ? "wrong" : "", characters.slice(start, end).join(""));
    mark.dataset.label = label;
    cell.append(characters.slice(offset, start).join(""), mark);
    offset = end;
  }
  cell.append(characters.slice(offset).join(""));
  return cell;
}

function createTableRow(row, name, heading, score) {
  const { domain, intent } = row[name];
  const labels = createElement("td", "text");
  if (row.kinds.includes("domain")) labels.append(createElement("span", "differs", domain ?? "(none)"), " / ");
  labels.append(createElement("span", row.kinds.includes("intent") ? "differs" : "", intent ?? "(none)"));
  const cells = [createElement("td", "", heading), createElement("td", "text role", name), labels];
  return createElement("tr", "", ...cells, highlightSlots(row[name]), createElement("td", "", score));
}

function showPage(start) {
  pageStart = start;
  const page = filteredRows.slice(pageStart, pageStart + PAGE_SIZE);
  const table = document.querySelector("#wrong table");
  const bodies = page.map((row) => {
    const id = createElement("small", "", row.id === null ? "" : `id\u00a0${row.id}`);
    const score = row.score?.toFixed(2) ?? "";
    return createElement("tbody", "", createTableRow(row, "reference", row.row, ""), createTableRow(row, "prediction", id, score));
  });
  table.replaceChildren(table.tHead, ...bodies);
  const formatCount = (number) => number.toLocaleString("en");
  getElement("position").textContent = page.length
    ? `${formatCount(pageStart + 1)} to ${formatCount(pageStart + page.length)} of ${formatCount(filteredRows.length)}`
    : "No rows";
  getElement("previous").disabled = pageStart === 0;
  getElement("next").disabled = pageStart + PAGE_SIZE >= filteredRows.length;
}

function applyFilters() {
  const activeFilters = controls
    .filter((control) => control.value)
    .map(({ id, value }) => [FILTERS[id], id === "search" ? normalizeText(value) : value]);
  filteredRows = rows.filter((row) => activeFilters.every(([matches, value]) => matches(row, value)));
  showPage(0);
}

getElement("filters").addEventListener("input", applyFilters);
getElement("previous").addEventListener("click", () => showPage(pageStart - PAGE_SIZE));
getElement("next").addEventListener("click", () => showPage(pageStart + PAGE_SIZE));
for (const button of document.querySelectorAll("[data-filter]")) {
  button.addEventListener("click", () => {
    for (const control of controls) control.value = control.id === button.dataset.filter ? button.value : "";
    applyFilters();
    getElement("wrong").scrollIntoView();
  });
}
applyFilters();
