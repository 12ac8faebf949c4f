// On a narrow screen, a table that does not fit becomes a list of cards, one for each row.
const narrow = matchMedia("(max-width: 1023px)");
const LONG_TEXT = 20;

function labelCells(table) {
  const header = table.rows[0];
  if (!header?.querySelector("th:not([scope=row])")) return;
  header.classList.add("cf-header");
  const labels = [...header.cells].flatMap((cell) => Array(cell.colSpan).fill(cell.innerText.replace(/\s+/g, " ").trim()));
  for (const row of [...table.rows].slice(1)) {
    let column = 0;
    for (const cell of row.cells) {
      if (cell.colSpan === 1 && labels[column]) cell.dataset.label ??= labels[column];
      cell.classList.toggle("cf-wide", cell.colSpan > 1 || cell.innerText.length > LONG_TEXT);
      column += cell.colSpan;
    }
  }
}

function fit(table) {
  table.classList.remove("cf-stacked");
  const area = table.parentElement;
  if (narrow.matches && table.getBoundingClientRect().right > area.getBoundingClientRect().right - parseFloat(getComputedStyle(area).paddingRight) + 1) {
    labelCells(table);
    table.classList.add("cf-stacked");
  }
}

const fitAll = () => document.querySelectorAll(".cf-table").forEach(fit);
let width = innerWidth;
fitAll();
document.fonts.ready.then(fitAll);
document.addEventListener("toggle", fitAll, true);
new MutationObserver(fitAll).observe(document.getElementById("content"), { childList: true, subtree: true });
// A phone also resizes the window when its address bar slides away, which changes no table.
addEventListener("resize", () => {
  if (width !== innerWidth) fitAll();
  width = innerWidth;
});
