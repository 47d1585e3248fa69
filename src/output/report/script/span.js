// The span of time that all charts against time show, and the ways to change it.

const ROUND_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => 60 * minutes))
  .concat([1, 2, 3, 6, 12, 24, 48, 120, 240, 720, 1440, 2880, 8760].map((hours) => 3600 * hours));
const span = { from: 0, to: 0, end: 0, shortest: 0, watchers: [] };

function showSpan(from, to) {
  const length = Math.min(span.end, Math.max(to - from, span.shortest));
  span.from = Math.max(0, Math.min((from + to - length) / 2, span.end - length));
  span.to = length === span.end ? span.end : span.from + length;
  span.watchers.forEach((watcher) => watcher());
}

const isWholeRun = () => span.from === 0 && span.to === span.end;

function addZoomBar(parent, edges) {
  // A replay's record may go on after its run has ended.
  const end = Math.max(span.end, edges.at(-1));
  Object.assign(span, { to: end, end, shortest: 8 * edges[1] });
  span.watchers.forEach((watcher) => watcher());
  const move = (left, right) => () => {
    const length = span.to - span.from;
    showSpan(span.from + left * length, span.to + right * length);
  };
  const actions = [
    ["Earlier", move(-0.5, -0.5), () => span.from === 0],
    ["Later", move(0.5, 0.5), () => span.to >= span.end],
    ["Zoom in", move(0.25, -0.25), () => span.to - span.from <= 1.001 * span.shortest],
    ["Zoom out", move(-0.5, 0.5), isWholeRun],
    ["Whole run", () => showSpan(0, span.end), isWholeRun],
  ];
  const buttons = actions.map(([label, onclick]) => element("button", { onclick }, label));
  const output = element("output", {});
  const tip = element("span", { className: "for-mouse" }, "Drag across a chart to zoom in.");
  const update = () => {
    const [from, to] = [span.from, span.to].map((time) => spell(span.end > 60 ? Math.round(time) : time));
    output.value = `${from} to ${to}`;
    // A button that is disabled outright would drop the keyboard's focus.
    buttons.forEach((button, index) => (button.ariaDisabled = String(actions[index][2]())));
  };
  span.watchers.push(update);
  update();
  parent.append(element("div", { className: "zoom" }, output, tip, ...buttons));
}

// The intervals in the span, merged into about `most` steps of a round length.
function steps(edges, most) {
  const [interval, count] = [edges[1], edges.length - 1];
  const suits = (length) =>
    length * most >= span.to - span.from && Math.round(1000 * length) % Math.round(1000 * interval) === 0;
  const stride = Math.max(1, Math.round((ROUND_SECONDS.find(suits) ?? interval) / interval));
  return sequence(Math.ceil(count / stride))
    .map((step) => sequence(Math.min(stride, count - step * stride)).map((offset) => step * stride + offset))
    .map((parts) => ({ parts, from: edges[parts[0]], to: edges[parts.at(-1) + 1] }))
    .filter(({ from, to }) => to > span.from && from < span.to);
}

const total = (values) => (step) => sum(step.parts.map((part) => values[part] ?? 0));
const latest = (values) => (step) => values[step.parts.at(-1)];
const mean = (values, weights) => (step) =>
  sum(step.parts.map((part) => values[part] * weights[part])) / (total(weights)(step) || 1);
const lengths = (edges) => edges.slice(1).map((edge, index) => edge - edges[index]);
const period = ({ from, to }) => `${spell(from)} to ${spell(to)}`;
const middle = ({ from, to }) => (Math.max(from, span.from) + Math.min(to, span.to)) / 2;

const timeGrid = () => ({ left: isNarrow() ? 54 : 84, right: 14, top: 22, bottom: 26, outerBoundsMode: "none" });
const plotWidth = (width) => width - timeGrid().left - timeGrid().right;

function timeAxis(from, to, pixels) {
  const gap = ROUND_SECONDS.find((gap) => gap * pixels >= 70 * (to - from)) ?? to;
  const customValues = [];
  for (let tick = Math.ceil(from / gap); tick * gap <= to; tick++) customValues.push(tick * gap);
  return axis({
    min: from,
    max: to,
    splitLine: { show: false },
    axisTick: { show: true, customValues },
    axisLabel: { customValues, formatter: spell, alignMaxLabel: customValues.at(-1) === to ? "right" : "center" },
  });
}

// Only a mouse zooms by dragging. A finger scrolls the page.
function zoomByDragging({ canvas, figure }) {
  canvas.onpointerdown = (press) => {
    if (press.pointerType !== "mouse" || press.button !== 0) return;
    const [box, dragging] = [canvas.getBoundingClientRect(), new AbortController()];
    const [left, width] = [timeGrid().left, plotWidth(box.width)];
    const place = ({ clientX }) => Math.max(0, Math.min(clientX - box.left - left, width));
    const ends = (event) => [place(press), place(event)].sort((a, b) => a - b);
    const band = figure.appendChild(element("div", { className: "band" }));
    const follow = (event) => {
      const [from, to] = ends(event);
      Object.assign(band.style, { left: `${left + from}px`, width: `${to - from}px`, height: `${box.height}px` });
    };
    const release = (event) => {
      const [from, to] = ends(event);
      dragging.abort();
      band.remove();
      if (to - from > 4) showSpan(...[from, to].map((x) => span.from + ((span.to - span.from) * x) / width));
    };
    addEventListener("pointermove", follow, { signal: dragging.signal });
    addEventListener("pointerup", release, { signal: dragging.signal });
  };
}

function addTimeChart(parent, description, options) {
  const chart = addChart(parent, description, (width, hidden) => ({
    grid: timeGrid(),
    xAxis: timeAxis(span.from, span.to, plotWidth(width)),
    ...options(width, hidden),
  }));
  zoomByDragging(chart);
  span.watchers.push(chart.refresh);
  return chart;
}

const subtitle = (subtext) => ({ subtext, left: timeGrid().left, top: 0, padding: 0, itemGap: 4, subtextStyle: { color: style("faint") } });
