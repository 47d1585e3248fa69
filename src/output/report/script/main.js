// Turns each <script data-chart> into charts, and brings the rest of the page to life.

document.querySelectorAll(".table").forEach(enableTable);

for (const data of document.querySelectorAll("script[data-chart]")) {
  const ofRun = { timelines, nodes, waits, ledger, recordedUse, jobTimes };
  const kinds = { ...ofRun, differences, tradeOff, slowdowns, beforeAndAfter, trials, paretoFront };
  const draw = kinds[data.dataset.chart];
  const holder = element("div", {});
  data.after(holder);
  // So that the zoom bar stays in sight over the whole section, the holder has no box of its own.
  holder.style.display = "contents";
  draw(holder, JSON.parse(data.textContent));
}

explainTerms();
keepAddress();

// The first picture of the page, as a thumbnail or a screenshot takes it, comes before any observer is called.
for (const chart of charts) {
  const { top, bottom } = chart.canvas.getBoundingClientRect();
  if (top < innerHeight && bottom > 0) chart.draw();
}

const refreshAll = () => charts.forEach((chart) => chart.refresh());
addEventListener("resize", refreshAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refreshAll);
matchMedia("print").addEventListener("change", () => charts.forEach((chart) => (chart.refresh(), chart.draw())));
