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

function spell(seconds) {
  let [rest, text] = [Math.round(seconds * 1000), ""];
  for (const [millis, unit] of [
    [86400e3, "d"],
    [3600e3, "h"],
    [60e3, "m"],
  ]) {
    if (rest >= millis) text += Math.floor(rest / millis) + unit;
    rest %= millis;
  }
  return rest > 0 || !text ? `${text}${rest / 1000}s` : text;
}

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

function nameAxis(names) {
  const axisLabel = { color: style("ink"), interval: 0, margin: 14, formatter: (name) => shorten(name, 30) };
  return axis({ type: "category", data: names, inverse: true, axisLine: { show: false }, axisLabel });
}

const legend = (more) => ({
  top: 0,
  right: 0,
  itemWidth: 20,
  itemHeight: 11,
  textStyle: { color: style("ink") },
  ...more,
});

const charts = [];

// `options` is called again whenever the span, the width or the colours have changed and the chart is in sight.
function addChart(parent, title, height, options) {
  const canvas = element("div", { role: "img", ariaLabel: title?.textContent ?? title ?? "Chart" });
  canvas.style.height = `${height}px`;
  parent.append(element("figure", {}, ...(title ? [element("h3", {}, title)] : []), canvas));
  const chart = { canvas, view: echarts.init(canvas), isStale: true, isInSight: false };
  chart.draw = () => {
    if (!chart.isStale) return;
    chart.isStale = false;
    const own = options(canvas.clientWidth);
    const look = { backgroundColor: style("panel"), borderColor: style("rule"), textStyle: { color: style("ink") } };
    const tooltip = { confine: true, transitionDuration: 0, ...look, ...own.tooltip };
    const { selected } = chart.view.getOption()?.legend?.[0] ?? {};
    if (own.legend) own.legend.selected = selected ?? {};
    if (chart.view.getWidth() !== canvas.clientWidth) chart.view.resize();
    chart.view.setOption(
      { animation: false, textStyle: { fontFamily: "system-ui, sans-serif" }, ...own, tooltip },
      true,
    );
    if (own.brush)
      chart.view.dispatchAction({ type: "takeGlobalCursor", key: "brush", brushOption: { brushType: "lineX" } });
  };
  chart.refresh = () => {
    chart.isStale = true;
    if (chart.isInSight) chart.draw();
  };
  new IntersectionObserver((entries) => (chart.isInSight = entries.at(-1).isIntersecting) && chart.draw(), {
    rootMargin: "200px",
  }).observe(canvas);
  charts.push(chart);
  return chart;
}
