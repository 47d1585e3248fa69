// What all charts share. The files of this folder are joined into one script, this one first.
// Names reach the page only through `element` and the canvas, so they cannot become markup.
"use strict";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const style = (name, of = document.documentElement) => getComputedStyle(of).getPropertyValue(`--${name}`).trim();
const hint = (text) => element("p", { className: "hint" }, text);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const greatest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const sequence = (length) => [...Array(length).keys()];

const wholeFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const shortFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const tickFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 5 });
const amount = (value) => (Math.abs(value) >= 100 ? wholeFormat : shortFormat).format(value);

// A unit between two others stays, because 1h50s is misread as 1h50m.
function spell(seconds) {
  let [rest, text] = [Math.round(seconds * 1000), ""];
  for (const [millis, unit] of [
    [86400e3, "d"],
    [3600e3, "h"],
    [60e3, "m"],
  ]) {
    if (rest >= millis || (rest > 0 && text)) text += Math.floor(rest / millis) + unit;
    rest %= millis;
  }
  return rest > 0 || !text ? `${text}${rest / 1000}s` : text;
}

// The same width as in the style sheet.
const isNarrow = () => matchMedia("screen and (max-width: 640px)").matches;

// Keeps both ends, since variants and queues can differ in either.
function shorten(name, most) {
  const letters = [...name];
  return letters.length <= most ? name : [...letters.slice(0, most / 2), "…", ...letters.slice(1 - most / 2)].join("");
}

function tooltip(title, pairs) {
  const cells = pairs.flat().map((text) => element("span", {}, text));
  return element("div", { className: "tooltip" }, element("b", {}, title), ...cells);
}

function axis({ axisLabel, ...rest }) {
  return {
    axisLine: { onZero: false, lineStyle: { color: style("faint") } },
    splitLine: { lineStyle: { color: style("rule") } },
    axisLabel: { color: style("faint"), hideOverlap: true, formatter: tickFormat.format, ...axisLabel },
    nameLocation: "middle",
    nameTextStyle: { color: style("ink") },
    ...rest,
  };
}

// On a narrow page each name stands above its row, which leaves the whole width to the marks.
function nameAxis(names) {
  const place = isNarrow()
    ? { inside: true, margin: 0, verticalAlign: "bottom", padding: [0, 2, 11, 0] }
    : { margin: 14 };
  const formatter = (name) => shorten(name, isNarrow() ? 44 : 30);
  const axisLabel = { color: style("ink"), interval: 0, hideOverlap: false, formatter, ...place };
  return axis({ type: "category", data: names, inverse: true, axisLine: { show: false }, axisLabel, z: 9 });
}

const marker = (symbol, colour) => ({
  type: "scatter",
  symbol,
  itemStyle: { color: style(colour), opacity: 1, borderColor: style("paper"), borderWidth: 0.5 },
});

function swatch(shape, colour) {
  const made = element("span", { className: `swatch ${shape}` });
  made.style.setProperty("--fill", `var(--${colour})`);
  return made;
}

// A legend is part of the page and not of the canvas, so that it wraps and takes the keyboard.
function fillLegend(chart, canHide) {
  const entry = ([name, shape, colour]) => {
    if (!canHide) return element("span", {}, swatch(shape, colour), name);
    const button = element("button", { ariaPressed: "true" }, swatch(shape, colour), name);
    button.onclick = () => {
      if (!chart.hidden.delete(name)) chart.hidden.add(name);
      button.ariaPressed = String(!chart.hidden.has(name));
      chart.refresh();
    };
    return button;
  };
  chart.legend.replaceChildren(...chart.keys.map(entry));
}

const charts = [];
const resolved = (value) => (typeof value === "function" ? value() : value);

// `heading` is what is shown above the chart, if that is not its `name`. Each of `keys` is a series' name, shape and
// colour. `rows` gives the chart's figures for an export, after a row of titles. `options` is called again whenever
// the span, the width, the colours or the hidden series have changed and the chart is in sight.
function addChart(parent, { id, name, heading = name, height, keys = [], canHide = false, rows }, options) {
  const [canvas, legend] = [element("div", { className: "plot", role: "img" }), element("div", { className: "legend" })];
  const chart = { canvas, legend, keys, name: () => resolved(name), hidden: new Set(), isStale: true, isInSight: false };
  const exports = exportButtons(chart.name, [
    ["PNG", () => pictureOf(chart)],
    ["CSV", () => csvOf(rows())],
  ]);
  const caption = element("figcaption", {}, ...(heading ? [element("h3", {}, heading)] : []), legend, exports);
  chart.figure = parent.appendChild(element("figure", id ? { id } : {}, caption, canvas));
  fillLegend(chart, canHide);
  chart.draw = () => {
    if (!chart.isStale) return;
    chart.isStale = false;
    chart.view ??= echarts.init(canvas);
    const own = options(canvas.clientWidth, chart.hidden);
    const look = { backgroundColor: style("panel"), borderColor: style("rule"), textStyle: { color: style("ink") } };
    const tooltip = { confine: true, transitionDuration: 0, ...look, ...own.tooltip };
    const series = own.series.filter(({ name }) => !chart.hidden.has(name));
    const textStyle = { fontFamily: "system-ui, sans-serif" };
    if (chart.view.getWidth() !== canvas.clientWidth || chart.view.getHeight() !== canvas.clientHeight)
      chart.view.resize();
    chart.view.setOption({ animation: false, textStyle, ...own, series, tooltip }, true);
  };
  chart.refresh = () => {
    canvas.style.height = `${resolved(height)}px`;
    canvas.ariaLabel = chart.name();
    chart.isStale = true;
    if (chart.isInSight) chart.draw();
  };
  chart.refresh();
  new IntersectionObserver((entries) => (chart.isInSight = entries.at(-1).isIntersecting) && chart.draw(), {
    rootMargin: "200px",
  }).observe(canvas);
  charts.push(chart);
  return chart;
}
