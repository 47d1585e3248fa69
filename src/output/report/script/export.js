// Takes a chart or a table away as a file.

// A spreadsheet would run such a text. The rule is that of `looks_like_a_formula` in the program.
const FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;

// Numbers stay numbers, and text stays text.
function csvOf(rows) {
  const cell = (value) => {
    if (typeof value !== "string") return Number.isFinite(value) ? String(+value.toPrecision(12)) : "";
    return `"${(FORMULA.test(value) ? "'" : "") + value.replaceAll('"', '""')}"`;
  };
  // Without the byte order mark, Excel takes the file for another encoding.
  return new Blob(["\ufeff", ...rows.map((row) => row.map(cell).join(",") + "\r\n")], { type: "text/csv" });
}

// The chart under its name and its legend, at twice its size on the page.
function pictureOf(chart) {
  chart.draw();
  const [scale, margin, line] = [2, 12, 22];
  const plot = chart.view.renderToCanvas({ pixelRatio: scale });
  const [width, picture] = [plot.width / scale, element("canvas", {})];
  const pen = picture.getContext("2d");
  const font = "13px system-ui, sans-serif";
  pen.font = font;
  let [x, y] = [0, line];
  const keys = chart.keys
    .filter(([name]) => !chart.hidden.has(name))
    .map((key) => {
      const room = 44 + pen.measureText(key[0]).width;
      if (x > 0 && x + room > width) [x, y] = [0, y + line];
      x += room;
      return [key, x - room, y];
    });
  Object.assign(picture, { width: plot.width + 2 * scale * margin, height: plot.height + scale * (y + line + 2 * margin) });
  pen.fillStyle = style("paper");
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.setTransform(scale, 0, 0, scale, scale * margin, scale * margin);
  pen.drawImage(plot, 0, y + line, width, plot.height / scale);
  Object.assign(pen, { fillStyle: style("ink"), textBaseline: "middle", font: `bold ${font}`, lineWidth: 2 });
  pen.fillText(`${document.querySelector("h1").textContent}: ${chart.name()}`, 0, line / 2, width);
  pen.font = font;
  for (const [[name, shape, colour], left, top] of keys) {
    pen.fillStyle = pen.strokeStyle = style(colour);
    pen.setLineDash(DASHES[shape] ?? []);
    const [outline, middle] = [new Path2D(), top + line / 2];
    outline.addPath(new Path2D(OUTLINES[shape] ?? "M0 0h22"), new DOMMatrix().translate(left, middle));
    if (shape in OUTLINES) pen.fill(outline);
    else pen.stroke(outline);
    pen.fillStyle = style("ink");
    pen.fillText(name, left + 28, middle);
  }
  return new Promise((deliver) => picture.toBlob(deliver));
}

const OUTLINES = {
  area: "M0 -6h22v12h-22z",
  rect: "M6 -5h10v10h-10z",
  circle: "M6 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0",
  diamond: "M5 0l6 -6l6 6l-6 6z",
  triangle: "M5 5l6 -11l6 11z",
};
const DASHES = { dashed: [5, 3], dotted: [2, 3] };

// Each of `formats` is a file's ending, and a function that makes the file.
function exportButtons(nameOf, formats) {
  const button = ([ending, make]) => {
    const onclick = async () => {
      const words = `${document.querySelector("h1").textContent} ${nameOf()}`.toLowerCase().match(/[\p{L}\p{N}]+/gu);
      const download = `${words.join("-").slice(0, 100)}.${ending.toLowerCase()}`;
      element("a", { download, href: URL.createObjectURL(await make()) }).click();
    };
    return element("button", { onclick, title: `Save as ${ending}` }, ending);
  };
  return element("div", { className: "exports" }, ...formats.map(button));
}
