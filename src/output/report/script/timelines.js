// The queues, the nodes, fairness and preemption against time.

const lineStyle = (shape) => ({ width: shape === "dotted" ? 2 : 1.5, type: DASHES[shape] ?? "solid" });
const STARVED = ["starved", "area", "alarm"];

// `lines` gives [name, shape, colour, the value of a step] for each series, and `shaded` the periods of starvation.
function addTimeline(parent, { unit, edges, what, pixelsPerStep = 3, lines, pins, shaded, ...description }) {
  const columns = () => lines().concat(pins ? [[pins.name, "triangle", "vermilion", pins.count]] : []);
  const keys = columns().concat(shaded ? [STARVED] : []);
  const rows = () => [
    ["from (s)", "to (s)", ...columns().map(([name]) => (unit ? `${name} (${unit.trim()})` : name))],
    ...steps(edges, Infinity).map((step) => [step.from, step.to, ...columns().map(([, , , value]) => value(step))]),
  ];
  return addTimeChart(parent, { ...description, height: 170, keys, canHide: true, rows }, (width, hidden) => {
    const shown = steps(edges, plotWidth(width) / pixelsPerStep);
    const visible = lines().filter(([name]) => !hidden.has(name));
    const within = (time) => Math.max(span.from, Math.min(time, span.to));
    // An area stands on the visible areas before it, and is drawn behind them.
    const series = visible.map(([name, shape, colour], line) => {
      const stack = visible.slice(shape === "area" ? 0 : line, line + 1);
      const height = (step) => sum(stack.map(([, , , value]) => value(step)));
      const look = { lineStyle: { width: 0 }, areaStyle: { color: style(colour), opacity: 1 }, z: 4 - line };
      return {
        name,
        type: "line",
        symbol: "none",
        color: style(colour),
        silent: true,
        emphasis: { disabled: true },
        data: shown.flatMap((step) => [step.from, step.to].map((time) => [within(time), height(step)])),
        ...(shape === "area" ? look : { lineStyle: lineStyle(shape), z: 5 }),
      };
    });
    if (pins) {
      const data = shown.filter(pins.count).map((step) => [middle(step), pins.height(step)]);
      series.push({ name: pins.name, data, ...marker("triangle", "vermilion"), symbolSize: 11, symbolOffset: [0, -7], z: 6 });
    }
    const episodes = (shaded?.() ?? []).filter(([from, to]) => to > span.from && from < span.to);
    if (shaded) {
      // The border keeps a short episode in sight when the whole run is.
      const itemStyle = { color: style("alarm"), borderColor: style("alarm"), borderWidth: 2, opacity: 1 };
      const data = episodes.map((ends) => ends.map((time) => ({ xAxis: within(time) })));
      series.push({ name: STARVED[0], type: "line", data: [], markArea: { silent: true, z: 1, itemStyle, data } });
    }
    // This series carries the tooltip, so that the tooltip is about the step under the pointer and not the nearest corner.
    series.push({ type: "line", symbol: "none", lineStyle: { opacity: 0 }, data: shown.map((step) => [middle(step), 0]) });
    series.forEach((one) => (one.tooltip = { show: !one.name }));
    const formatter = ([{ dataIndex }]) => {
      const step = shown[dataIndex];
      const values = columns().map(([name, , , value]) => [name, amount(value(step)) + unit]);
      const starved = episodes.filter(([from, to]) => to > step.from && from < step.to).slice(0, 3);
      return tooltip(period(step), [...values, ...starved.map(([from, to]) => [STARVED[0], period({ from, to })])]);
    };
    const length = spell(edges[1] * greatest(shown.map((step) => step.parts.length)));
    const axisLabel = { formatter: (value) => tickFormat.format(value) + (unit === "%" ? unit : "") };
    return {
      series,
      title: subtitle((unit.startsWith(" ") ? `${unit.trim()}, ` : "") + what(length)),
      yAxis: axis({ splitNumber: 3, minInterval: unit ? 0 : 1, axisLine: { show: false }, axisLabel }),
      tooltip: { trigger: "axis", formatter },
    };
  });
}

const MAX_QUEUE_PANELS = 4;

const means = (length) => `means over ${length}`;

// `linesOf` gives a queue's series. With more queues than panels, each panel lets the reader choose. The first has `id`,
// and the others have that with their number.
function addQueuePanels(parent, id, queues, edges, linesOf) {
  queues.slice(0, MAX_QUEUE_PANELS).forEach((_, panel) => {
    const choice = element("select", { ariaLabel: "Queue" }, ...queues.map(({ name }) => element("option", {}, name)));
    choice.selectedIndex = panel;
    const queue = () => queues[choice.selectedIndex];
    choice.onchange = addTimeline(parent, {
      id: panel === 0 ? id : `${id}-${panel}`,
      name: () => `Memory of ${queue().name}`,
      heading: element("span", {}, "Memory of ", queues.length > MAX_QUEUE_PANELS ? choice : queue().name),
      unit: " GB",
      edges,
      what: means,
      lines: () => linesOf(queue()),
      shaded: queue().starved && (() => queue().starved),
    }).refresh;
  });
}

function addNodePanels(parent, { counts, memory }, edges) {
  const [paid, starting, draining] = counts.map((values) => mean(values, lengths(edges)));
  const nodes = [
    ["paid for", "area", "wash", paid],
    ["starting", "line", "ink", starting],
    ["draining", "dashed", "vermilion", draining],
  ];
  addTimeline(parent, { id: "size-chart", name: "Number of nodes", unit: "", edges, what: means, lines: () => nodes });
  const [used, capacity, demand] = memory.map((values) => mean(values, lengths(edges)));
  const amounts = [
    ["used", "area", "wash", used],
    ["capacity", "line", "ink", capacity],
    ["demand", "dashed", "vermilion", demand],
  ];
  addTimeline(parent, { name: "Memory of the cluster", unit: " GB", edges, what: means, lines: () => amounts });
}

function timelines(parent, { edges, nodes, queues, queues_left_out, deviations, wasted, counts }) {
  addZoomBar(parent, edges);
  if (nodes) addNodePanels(parent, nodes, edges);
  const weights = lengths(edges);
  addQueuePanels(parent, "queue-chart", queues, edges, (queue) => [
    ["used", "area", "wash", mean(queue.used, weights)],
    ["entitled", "line", "ink", mean(queue.entitled, weights)],
    ["guarantee", "dashed", "green", Array.isArray(queue.guarantee) ? mean(queue.guarantee, weights) : () => queue.guarantee],
  ]);
  if (queues_left_out > 0)
    parent.append(hint(`The lists leave out ${amount(queues_left_out)} queues that missed less.`));

  const [between, shortfall, users] = deviations.map(({ percent, weights }) => mean(percent, weights));
  const fairness = [
    ["between queues", "area", "wash", between],
    ["guarantee shortfall", "line", "ink", shortfall],
    ["between users", "dashed", "vermilion", users],
  ];
  addTimeline(parent, { id: "fairness-chart", name: "Fairness deviation", unit: "%", edges, what: means, lines: () => fairness });

  const causes = [
    ["killed tasks", "blue"],
    ["releases and checkpoints", "sky"],
    ["preempted AMs", "orange"],
  ]
    .map(([name, colour], cause) => [name, "area", colour, latest(wasted[cause])])
    .filter((_, cause) => wasted[cause].at(-1) > 0);
  if (causes.length > 0) {
    addTimeline(parent, {
      id: "waste-chart",
      name: "Wasted work",
      unit: " GB-s",
      edges,
      what: () => "running total",
      lines: () => causes,
    });
  }

  if (!counts.flat().some(Boolean)) return parent.append(hint("No container was warned or killed."));
  const [warned, killed, ams] = counts.map(total);
  addTimeline(parent, {
    name: "Preempted containers",
    unit: "",
    edges,
    what: (length) => `in each ${length}`,
    pixelsPerStep: 6,
    lines: () => [
      ["warned", "area", "orange", warned],
      ["killed", "line", "ink", killed],
    ],
    pins: counts[2].some(Boolean) && { name: "AMs killed", count: ams, height: killed },
  });
}
