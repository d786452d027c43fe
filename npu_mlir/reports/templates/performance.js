const body = document.querySelector("tbody");
const headings = [...document.querySelectorAll("th")];

function sortBy(heading) {
  const isWords = heading.classList.contains("words");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isWords || heading.cellIndex === 0;
  const order = (a, b) =>
    isWords
      ? a.textContent.localeCompare(b.textContent, "en", { numeric: true })
      : a.dataset.value - b.dataset.value;
  const cell = (row) => row.cells[heading.cellIndex];
  body.append(...[...body.rows].sort((a, b) => order(cell(a), cell(b)) * (ascending ? 1 : -1)));
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

function light(layer) {
  document.querySelectorAll(".lit").forEach((part) => part.classList.remove("lit"));
  document.querySelectorAll(`[data-layer="${layer}"]`).forEach((part) => part.classList.add("lit"));
}

function zoom(factor) {
  const viewport = document.getElementById("viewport");
  const centre = (viewport.scrollLeft + viewport.clientWidth / 2) / viewport.scrollWidth;
  document.getElementById("charts").style.width = `${100 * factor}%`;
  viewport.scrollLeft = centre * viewport.scrollWidth - viewport.clientWidth / 2;
}

const layerAt = (event) => event.target.closest("[data-layer]")?.dataset.layer;

headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
document.body.addEventListener("pointerover", (event) => light(layerAt(event)));
document.getElementById("zoom").addEventListener("input", (event) => zoom(2 ** event.target.value));
document.getElementById("charts").addEventListener("click", (event) => {
  if (layerAt(event)) location.hash = `layer-${layerAt(event)}`;
});
