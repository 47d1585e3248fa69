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
    const description = {
      name: title,
      height: () => 36 + (isNarrow() ? 40 : 24) * names.length,
      keys: kinds.filter(([, findings]) => rows.some((row) => findings.includes(row?.finding))).map(([name, , ...look]) => [name, ...look]),
      rows: () => [
        ["variant", "difference", "low end", "high end", "finding"],
        ...rows.map((row, index) => [names[index], row?.value, ...(row?.has_interval ? row.ends : [null, null]), row?.finding]),
      ],
    };
    addChart(grid, description, () => ({
      grid: { left: isNarrow() ? 20 : 0, right: 28, top: isNarrow() ? 8 : 4, bottom: 26 },
      xAxis: axis({
        ...scale,
        splitNumber: 3,
        axisLine: { show: false },
        axisTick: { show: false },
        axisLabel: { formatter: tick },
      }),
      yAxis: { ...nameAxis(names), axisLine: { onZero: true, lineStyle: { color: style("ink") } } },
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
      tooltip: { confine: isNarrow(), formatter: ({ value: [, row] }) => tooltip(names[row], rows[row].details) },
    }));
  }
}

// Dragging a slider's ends zooms. The wheel is left to the page, and so is a swipe, which a slider would catch.
const hasSliders = () => matchMedia("screen and (pointer: fine)").matches && !isNarrow();

function slider(more) {
  return {
    show: hasSliders(),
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
    return shorten(first.name, isNarrow() ? 20 : 30) + (others.length > 0 ? ` and ${others.length} more` : "");
  };
  const isLabelled = (point) =>
    (points.length <= MAX_LABELLED || point.is_baseline || point.is_on_front) && twins(point.at)[0] === point;
  const whiskers =
    points.length > MAX_LABELLED
      ? []
      : points.flatMap(({ at, across, up }) => [across.map((x) => [x, at[1]]), up.map((y) => [at[0], y])]);
  const present = kinds.filter(([, isOfKind]) => points.some(isOfKind));
  const description = {
    name: "Wasted work against fairness deviation",
    heading: null,
    height: () => (isNarrow() ? 340 : 420),
    keys: present.map(([name, , ...look]) => [name, ...look]),
    canHide: true,
    rows: () => [
      ["variant", "fairness deviation (%)", "wasted work (GB-s)", "place"],
      ...points.map((point) => [point.name, ...point.at, kinds.find(([, isOfKind]) => isOfKind(point))[0]]),
    ],
  };
  // On a narrow page a label goes on the side of its mark that has more room.
  const labelPlace = (width) => ({ rect, labelRect }) => {
    const beside = rect.x > width / 2 ? rect.x - labelRect.width - 14 : rect.x + 24;
    return { x: isNarrow() ? beside : rect.x + 64, y: rect.y - 12, moveOverlap: "shiftY", hideOverlap: true };
  };
  addChart(parent, description, (width) => ({
    grid: { left: isNarrow() ? 4 : 16, right: isNarrow() ? 16 : 260, top: 32, bottom: hasSliders() ? 76 : 48 },
    xAxis: axis({ name: "fairness deviation (%)", scale: true, nameGap: 28 }),
    yAxis: axis({ name: "wasted work (GB-s)", scale: true }),
    dataZoom: [slider({ xAxisIndex: 0, height: 14, bottom: 8 }), slider({ yAxisIndex: 0, width: 14, right: 4 })],
    series: [
      strokes(whiskers, "faint", 0.6),
      strokes([front.map(({ at }) => at)], "blue", 2),
      ...present.map(([name, isOfKind, symbol, colour]) => ({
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
          labelLayout: labelPlace(width),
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
  const shapes = ["line", "line", "dashed", "dotted"];
  const keys = variants.map(({ name }, index) => [name, shapes[index % shapes.length], colours[index]]);
  const rows = () => [
    ["slowdown of at most", ...variants.map(({ name }) => `${name} (%)`)],
    ...places.map((place) => [place, ...variants.map(({ steps }) => level(steps, place))]),
  ];
  addChart(parent, { name: "Slowdown", heading: null, height: 360, keys, canHide: true, rows }, () => ({
    grid: { left: isNarrow() ? 4 : 16, right: 24, top: 16, bottom: hasSliders() ? 76 : 48 },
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
    series: variants.map(({ name, steps }, index) => ({
      name,
      type: "line",
      step: "end",
      symbol: "none",
      color: style(colours[index]),
      lineStyle: { width: index === 0 ? 4 : 2, type: DASHES[keys[index][1]] ?? "solid" },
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
