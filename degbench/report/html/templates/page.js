"use strict";

const collator = new Intl.Collator("en", { numeric: true });
const formatInteger = (value) => value.toLocaleString("en-GB");
const parseNumber = (text) => parseFloat(text.replaceAll(",", "").replace("∞", "Infinity"));

async function decodeCells(encodedCells) {
  const bytes = Uint8Array.from(atob(encodedCells), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

// Return the rows that contain any term of `query`, exact matches first.
function searchRows(textColumns, rowCount, query) {
  const terms = query.toLowerCase().split(/[\s,;]+/).filter(Boolean);
  const allRows = Array.from({ length: rowCount }, (_, row) => row);
  if (!terms.length) return allRows;
  const exact = [], partial = [];
  for (const row of allRows) {
    const cells = textColumns.map((column) => column[row].toLowerCase());
    if (!cells.some((cell) => terms.some((term) => cell.includes(term)))) continue;
    const names = cells.flatMap((cell) => cell.split(/\s*\/\/\/\s*/));
    (names.some((name) => terms.includes(name)) ? exact : partial).push(row);
  }
  return exact.concat(partial);
}

// Missing cells sort last in both directions. Ties keep their rank order.
function sortRows(rows, cells, isNumeric, direction) {
  const keys = isNumeric ? cells.map(parseNumber) : cells;
  const isMissing = (row) => (isNumeric ? Number.isNaN(keys[row]) : keys[row] === "");
  const compare = isNumeric ? (a, b) => a - b : collator.compare;
  rows.sort((a, b) => isMissing(a) - isMissing(b) || direction * compare(keys[a], keys[b]) || a - b);
}

function initializeTable(container) {
  container.prepend(document.getElementById("gene-controls").content.cloneNode(true));
  const input = container.querySelector("input");
  input.placeholder = `Find symbols or ${container.dataset.idName}s`;
  input.ariaLabel = `${input.placeholder}, separated by spaces or commas`;
  const status = container.querySelector("[role=status]");
  const [previous, next] = container.querySelectorAll(".pager button");
  const headings = [...container.querySelectorAll("th")];
  const body = container.querySelector("tbody");
  const rowCount = Number(container.dataset.count), pageSize = body.rows.length;
  const isNumeric = (column) => headings[column].classList.contains("number");
  let columnsPromise, rows, start = 0, sortColumn = -1, direction = 1;

  function updateStatus(total) {
    const end = Math.min(start + pageSize, total);
    status.textContent = total
      ? `${formatInteger(start + 1)}–${formatInteger(end)} of ${formatInteger(total)}`
      : `No match among ${formatInteger(rowCount)} ${container.dataset.rowName}s`;
    previous.disabled = start === 0;
    next.disabled = end === total;
  }

  // Move by `pageDelta` pages; 0 reapplies the search and sort and returns to the first page.
  async function updateTable(pageDelta = 0) {
    const columns = await (columnsPromise ??= decodeCells(container.dataset.rows));
    if (!pageDelta || !rows) {
      rows = searchRows(columns.filter((_, column) => !isNumeric(column)), rowCount, input.value);
      if (sortColumn >= 0) sortRows(rows, columns[sortColumn], isNumeric(sortColumn), direction);
      start = 0;
    }
    const nextStart = start + pageDelta * pageSize;
    if (nextStart >= 0 && nextStart < rows.length) start = nextStart;
    body.replaceChildren();
    for (const row of rows.slice(start, start + pageSize)) {
      const tableRow = body.insertRow();
      columns.forEach((cells, column) => {
        const className = headings[column].className;
        Object.assign(tableRow.insertCell(), { textContent: cells[row], className });
      });
    }
    updateStatus(rows.length);
  }

  headings.forEach((heading, column) => {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...heading.childNodes);
    heading.append(button);
    button.onclick = () => {
      direction = sortColumn === column ? -direction : 1;
      headings[sortColumn]?.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      sortColumn = column;
      updateTable();
    };
  });
  input.oninput = () => updateTable();
  for (const button of [previous, next]) button.onclick = () => updateTable(Number(button.value));
  updateStatus(rowCount);
}

function expandHashTarget() {
  document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");
}

for (const container of document.querySelectorAll(".genes")) {
  const details = container.closest("details");
  if (details) details.addEventListener("toggle", () => initializeTable(container), { once: true });
  else initializeTable(container);
}
for (const image of document.querySelectorAll("figure img")) {
  image.title = "Click to change size";
  image.onclick = () => image.parentNode.classList.toggle("enlarged");
}
addEventListener("hashchange", expandHashTarget);
expandHashTarget();
