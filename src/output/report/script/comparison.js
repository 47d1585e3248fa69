// The charts of a comparison.

// One series of separate strokes, each given by its two ends.
function strokes(ends, colour, width) {
  const data = ends.flatMap((pair) => [...pair, [null, null]]);
  return { type: "line", data, symbol: "none", silent: true, color: style(colour), lineStyle: { width }, z: 1 };
}

function differences(parent, { names, panels }) {
  const kinds = [
    ["better", ["lower"], "diamond", "blue"],
    ["worse", ["higher"], "rect", "vermilion"],
    ["no clear difference", ["inconclusive", "identical"], "circle", "faint"],
    ["one seed only", ["untested"], "circle", "ink"],
  ];
  const grid = parent.appendChild(element("div", { className: "panels" }));
  for (const { unit, title, rows } of panels) {
    const ends = rows.flatMap((row) => row?.ends ?? []);
    const [least, most] = [Math.min(0, ...ends), Math.max(0, ...ends)];
    const interval = unit === "seconds" && ROUND_SECONDS.find((gap) => 3 * gap >= most - least);
    const scale = interval
      ? { interval, min: Math.floor(least / interval) * interval, max: Math.ceil(most / interval) * interval }
      : {};
    const spelling =
      { seconds: spell, fraction: (size) => `${tickFormat.format(100 * size)} pt` }[unit] ?? tickFormat.format;
    const tick = (value) => (value === 0 ? "0" : (value < 0 ? "-" : "+") + spelling(Math.abs(value)));
    addChart(grid, title, 56 + 24 * names.length, () => ({
      grid: { left: 0, right: 28, top: 24, bottom: 26 },
      xAxis: axis({
        ...scale,
        splitNumber: 3,
        axisLine: { show: false },
        axisTick: { show: false },
        axisLabel: { formatter: tick },
      }),
      yAxis: { ...nameAxis(names), axisLine: { onZero: true, lineStyle: { color: style("ink") } } },
      legend: legend({ itemWidth: 11, right: 24, selectedMode: false }),
      series: kinds.flatMap(([name, findings, symbol, colour]) => {
        const own = sequence(rows.length).filter((row) => findings.includes(rows[row]?.finding));
        const points = {
          name,
          ...marker(symbol, colour),
          symbolSize: symbol === "diamond" ? 14 : 10,
          data: own.map((row) => [rows[row].value, row]),
        };
        return own.length > 0
          ? [
              strokes(
                own.map((row) => rows[row].ends.map((end) => [end, row])),
                colour,
                2,
              ),
              points,
            ]
          : [];
      }),
      tooltip: { confine: false, formatter: ({ value: [, row] }) => tooltip(names[row], rows[row].details) },
    }));
  }
}

// Dragging a slider's ends zooms. The wheel is left to the page.
function slider(more) {
  return {
    type: "slider",
    filterMode: "none",
    showDetail: false,
    showDataShadow: false,
    brushSelect: false,
    borderColor: style("rule"),
    fillerColor: "#8883",
    handleSize: "140%",
    handleStyle: { color: style("faint"), borderColor: style("faint") },
    ...more,
  };
}

const MAX_LABELLED = 25;

function tradeOff(parent, points) {
  if (points.length === 0) return parent.append(hint("No variant has a fairness deviation."));
  const front = points.filter((point) => point.is_on_front).sort((a, b) => a.at[0] - b.at[0]);
  const twins = (at) => points.filter((point) => point.at.every((value, index) => value === at[index]));
  const kinds = [
    ["baseline", (point) => point.is_baseline, "rect", "ink"],
    ["on the front", (point) => !point.is_baseline && point.is_on_front, "diamond", "blue"],
    ["behind it", (point) => !point.is_baseline && !point.is_on_front, "circle", "orange"],
  ];
  const caption = (at) => {
    const [first, ...others] = twins(at);
    return shorten(first.name, 30) + (others.length > 0 ? ` and ${others.length} more` : "");
  };
  const isLabelled = (point) =>
    (points.length <= MAX_LABELLED || point.is_baseline || point.is_on_front) && twins(point.at)[0] === point;
  const whiskers =
    points.length > MAX_LABELLED
      ? []
      : points.flatMap(({ at, across, up }) => [across.map((x) => [x, at[1]]), up.map((y) => [at[0], y])]);
  addChart(parent, null, 440, () => ({
    grid: { left: 16, right: 260, top: 56, bottom: 76 },
    xAxis: axis({ name: "fairness deviation (%)", scale: true, nameGap: 28 }),
    yAxis: axis({ name: "wasted work (GB-s)", scale: true }),
    dataZoom: [slider({ xAxisIndex: 0, height: 14, bottom: 8 }), slider({ yAxisIndex: 0, width: 14, right: 4 })],
    legend: legend({ itemWidth: 11, right: 24 }),
    series: [
      strokes(whiskers, "faint", 0.6),
      strokes([front.map(({ at }) => at)], "blue", 2),
      ...kinds
        .filter(([, isOfKind]) => points.some(isOfKind))
        .map(([name, isOfKind, symbol, colour]) => ({
          name,
          ...marker(symbol, colour),
          symbolSize: symbol === "diamond" ? 15 : 11,
          data: points.filter(isOfKind).map((point) => ({ value: point.at, label: { show: isLabelled(point) } })),
          label: {
            position: "right",
            lineHeight: 16,
            color: style("ink"),
            backgroundColor: style("paper"),
            formatter: ({ value }) => caption(value),
          },
          labelLine: { show: true, lineStyle: { color: style("ink"), width: 0.7 } },
          labelLayout: ({ rect }) => ({ x: rect.x + 64, y: rect.y - 12, moveOverlap: "shiftY", hideOverlap: true }),
        })),
    ],
    tooltip: {
      formatter: ({ value }) =>
        tooltip(
          twins(value)
            .slice(0, 8)
            .map(({ name }) => name)
            .join(", "),
          [
            ["fairness deviation", `${amount(value[0])}%`],
            ["wasted work", `${amount(value[1])} GB-s`],
          ],
        ),
    },
  }));
}

function slowdowns(parent, variants) {
  const places = [...new Set(variants.flatMap(({ steps }) => steps.map(([slowdown]) => slowdown)))].sort(
    (a, b) => a - b,
  );
  if (places.length === 0) return parent.append(hint("No application finished with a slowdown."));
  const end = 2 ** Math.max(1, Math.ceil(Math.log2(places.at(-1))));
  const level = (steps, place) => steps.findLast(([slowdown]) => slowdown <= place)?.[1] ?? 0;
  const colours = ["ink", "blue", "orange", "green", "vermilion", "sky", "purple", "olive"];
  const dashes = ["solid", "solid", [8, 4], [2, 3]];
  addChart(parent, null, 400, () => ({
    grid: { left: 16, right: 270, top: 16, bottom: 76 },
    xAxis: axis({
      type: "log",
      logBase: 2,
      interval: 1,
      min: 1,
      max: end,
      name: "slowdown (logarithmic)",
      nameGap: 28,
      axisLabel: { formatter: (slowdown) => amount(slowdown) },
    }),
    yAxis: axis({ max: 100, name: "applications with at most this (%)" }),
    dataZoom: [slider({ xAxisIndex: 0, height: 14, bottom: 8 })],
    legend: legend({
      orient: "vertical",
      top: 12,
      itemWidth: 28,
      itemStyle: { opacity: 0 },
      formatter: (name) => shorten(name, 30),
    }),
    series: variants.map(({ name, steps }, index) => ({
      name,
      type: "line",
      step: "end",
      symbol: "none",
      color: style(colours[index]),
      lineStyle: { width: index === 0 ? 4 : 2, type: dashes[index % dashes.length] },
      data: steps.length > 0 ? [1, ...places, end].map((place) => [place, level(steps, place)]) : [],
    })),
    tooltip: {
      trigger: "axis",
      formatter: ([
        {
          value: [place],
        },
      ]) =>
        tooltip(
          `slowdown of at most ${amount(place)}`,
          variants.map(({ name, steps }) => [name, `${amount(level(steps, place))}%`]),
        ),
    },
  }));
}
