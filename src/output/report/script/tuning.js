// The charts of a tuning.

function beforeAndAfter(parent, panels) {
  const grid = parent.appendChild(element("div", { className: "panels" }));
  for (const { title, values, texts, reading } of panels) {
    const colours = ["faint", { better: "blue", worse: "vermilion" }[reading] ?? "faint"];
    const rows = () => [["figure", "before", "after"], [title, ...values]];
    addChart(grid, { name: title, height: 64, rows }, () => ({
      grid: { left: 0, right: 150, top: 4, bottom: 4 },
      xAxis: { show: false, max: greatest(values) || 1 },
      yAxis: axis({ type: "category", data: ["before", "after"], inverse: true, axisLabel: { formatter: String } }),
      series: [
        {
          type: "bar",
          silent: true,
          data: values.map((value, row) => ({ value: value ?? 0, itemStyle: { color: style(colours[row]) } })),
          label: {
            show: true,
            position: "right",
            color: style("ink"),
            formatter: ({ dataIndex: row }) => (row === 1 && reading ? `${texts[row]}, ${reading}` : texts[row]),
          },
        },
      ],
    }));
  }
}

const TRIAL_MARKS = [
  ["misses one", "triangle", "orange", 9],
  ["meets the requirements", "circle", "blue", 9],
  ["on the front", "circle", "blue", 10],
  ["the start", "rect", "ink", 11],
  ["recommended", "diamond", "vermilion", 16],
];

// Values that span more than this ratio get a logarithmic axis, so that the good ones can be told apart. Times have
// finer ticks there, and so need less.
const wideRatio = (unit) => (unit === "seconds" ? 5 : 30);

function markAxis({ name, unit }, values, isNamed) {
  const [least, most] = [-greatest(values.map((value) => -value)), greatest(values)];
  const spelling = { seconds: spell, fraction: (part) => `${amount(100 * part)}%` }[unit] ?? tickFormat.format;
  const isWide = name !== "run" && least > 0 && most / least > wideRatio(unit);
  const label = { axisLabel: { formatter: spelling }, name: isNamed ? name : "", nameGap: 28 };
  if (isWide && unit === "seconds") {
    const inRange = ROUND_SECONDS.filter((time) => time >= least / 1.3 && time <= 1.3 * most);
    const customValues = inRange.filter((_, index) => index % Math.ceil(inRange.length / 7) === 0);
    const ticks = { axisTick: { show: true, customValues }, axisLabel: { customValues, formatter: spell } };
    return axis({ ...label, type: "log", min: least / 1.3, max: 1.3 * most, splitLine: { show: false }, ...ticks });
  }
  const interval = unit === "seconds" && most > least && ROUND_SECONDS.find((gap) => 6 * gap >= most - least);
  const ends = interval && { min: Math.floor(least / interval) * interval, max: Math.ceil(most / interval) * interval };
  return axis({ ...label, type: isWide ? "log" : "value", scale: true, ...(interval && { interval, ...ends }) });
}

function addMarks(parent, { across, up, marks }, height) {
  const [xs, ys] = [0, 1].map((side) => marks.map(({ at }) => at[side]).filter((value) => value !== null));
  const front = marks.filter(({ kind }) => kind === "on the front").map(({ at }) => at);
  const keys = TRIAL_MARKS.filter(([name]) => marks.some(({ kind }) => kind === name));
  const rows = () => [
    [across.name, up.name, "kind", "edits"],
    ...marks.map(({ at, kind, edits }) => [...at, kind, edits.map((edit) => edit.join("=")).join(" ")]),
  ];
  addChart(parent, { name: up.name, height, keys, canHide: true, rows }, () => ({
    grid: { left: 8, right: 28, top: 14, bottom: 48 },
    xAxis: markAxis(across, xs, true),
    yAxis: markAxis(up, ys, false),
    series: [
      strokes([front], "blue", 1.5),
      ...keys.map(([name, symbol, colour, symbolSize]) => ({
        name,
        ...marker(symbol, colour),
        symbolSize,
        data: marks.filter(({ kind }) => kind === name).map(({ at, edits }) => ({ value: at, edits })),
      })),
    ],
    tooltip: {
      formatter: ({ seriesName, data: { value, edits } }) =>
        tooltip(seriesName, [[across.name, amount(value[0])], [up.name, amount(value[1])], ...edits]),
    },
  }));
}

function trials(parent, panels) {
  const holder = panels.length > 1 ? parent.appendChild(element("div", { className: "panels" })) : parent;
  for (const panel of panels) addMarks(holder, panel, 320);
}

const paretoFront = (parent, chart) => addMarks(parent, chart, 400);
