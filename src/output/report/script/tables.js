// Sorts and exports the tables.

// Numbers start with the greatest and names with the first. Missing values always come last.
function sortBy(heading) {
  const isNumber = heading.classList.contains("number");
  const ascends = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = ascends ? "ascending" : "descending";
  const value = (row) =>
    isNumber ? row.cells[heading.cellIndex].dataset.value : row.cells[heading.cellIndex].textContent;
  const compare = isNumber ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const order = (a, b) => (a === "") - (b === "") || (ascends ? compare(a, b) : compare(b, a));
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((a, b) => order(value(a), value(b))));
}

const isExact = (cell) => "value" in cell.dataset && !cell.matches(".ranked");

// A cell shows a rounded figure, and an export has the exact one, in the unit that the ending of the text implies.
function unitOf(cell) {
  const units = [
    [/(%| pt)$/, "fraction"],
    [/GB-s$/, "GB-s"],
    [/\d[dhms]$/, "s"],
  ];
  return units.find(([ending]) => ending.test(cell.textContent))?.[1] ?? "";
}

function rowsOf(table) {
  const rows = [...table.tBodies[0].rows].map((row) => [...row.cells]);
  const value = (cell) => (isExact(cell) ? parseFloat(cell.dataset.value) : cell.textContent);
  const title = (heading, column) => {
    const figures = rows.map((row) => row[column]).filter((cell) => isExact(cell) && cell.dataset.value);
    const [unit, ...others] = new Set(figures.map(unitOf));
    return heading.querySelector("button").textContent + (unit && others.length === 0 ? ` (${unit})` : "");
  };
  return [[...table.tHead.rows[0].cells].map(title), ...rows.map((row) => row.map(value))];
}

function enableTable(holder) {
  const table = holder.querySelector("table");
  for (const heading of table.tHead.rows[0].cells) heading.querySelector("button").onclick = () => sortBy(heading);
  let above = holder;
  while (!above.matches("h2, h3")) above = above.previousElementSibling;
  const name = above.textContent;
  holder.before(exportButtons(() => name, [["CSV", () => csvOf(rowsOf(table))]]));
}
