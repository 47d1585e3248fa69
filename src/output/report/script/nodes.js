// Nodes against time. One measure is shown at a time, in a few shades that can be told apart.

const MARK_NAMES = ["warnings", "tasks killed", "AMs killed"];
const ABSENT = ["not in the cluster", "area", "paper"];

// Each band is its name, its colour, and the least value that it has.
const MEMORY_BANDS = [
  ["empty", "shade-0", 0],
  ["under 25%", "shade-1", 0.01],
  ["25% to 60%", "shade-2", 25],
  ["60% to 90%", "shade-3", 60],
  ["over 90%", "shade-4", 90],
];
const COUNT_BANDS = [
  ["none", "shade-0", 0],
  ["1 or 2", "heat-1", 1],
  ["3 to 9", "heat-2", 3],
  ["10 to 99", "heat-3", 10],
  ["100 or more", "heat-4", 100],
];

function nodes(parent, { edges, rows }) {
  const weights = lengths(edges);
  const names = rows.map(({ first, last }) => (first === last ? `node-${first}` : `${first}–${last}`));
  const rowHeight = Math.max(7, Math.min(24, Math.floor(400 / rows.length)));
  const square = (row, step) => {
    const { held, present, marks } = rows[row];
    const part = present.length > 0 ? mean(present, weights)(step) : 100;
    const memory = Math.min(100, (100 * mean(held, weights)(step)) / (part || 100));
    return { row, step, isAbsent: part === 0 && memory === 0, memory, marks: marks.map((counts) => total(counts)(step)) };
  };
  const squaresOf = (shown) => rows.flatMap((_, row) => shown.map((step) => square(row, step)));
  const measures = [["memory held", MEMORY_BANDS, ({ memory }) => memory]].concat(
    MARK_NAMES.map((name, mark) => [name, COUNT_BANDS, ({ marks }) => marks[mark]]).filter((_, mark) =>
      rows.some(({ marks }) => marks[mark].length > 0),
    ),
  );
  const choice = element("select", { ariaLabel: "Measure" }, ...measures.map(([name]) => element("option", {}, name)));
  const measure = () => measures[choice.selectedIndex];
  const keys = () => [
    ...(rows.some(({ present }) => present.length > 0) ? [ABSENT] : []),
    ...measure()[1].map(([name, colour]) => [name, "area", colour]),
  ];
  const description = {
    id: "node-map",
    name: () => `Nodes: ${measure()[0]}`,
    heading: element("span", {}, "Nodes: ", measures.length > 1 ? choice : measure()[0]),
    height: () => rows.length * rowHeight + timeGrid().top + timeGrid().bottom,
    keys: keys(),
    rows: () => [
      ["nodes", "from (s)", "to (s)", "memory held (%)", ...MARK_NAMES],
      ...squaresOf(steps(edges, Infinity)).map(({ row, step, isAbsent, memory, marks }) => [
        names[row].replace(/^\d/, "nodes $&"),
        step.from,
        step.to,
        isAbsent ? null : memory,
        ...marks,
      ]),
    ],
  };
  const chart = addTimeChart(parent, description, (width) => {
    const shown = steps(edges, plotWidth(width) / 10);
    const [squares, [, bands, valueOf]] = [squaresOf(shown), measure()];
    const [fills, paper] = [bands.map(([, colour]) => style(colour)), style(ABSENT[2])];
    const renderItem = ({ dataIndex }, api) => {
      const one = squares[dataIndex];
      const ends = [Math.max(one.step.from, span.from), Math.min(one.step.to, span.to)];
      const [[left, y], [right]] = ends.map((time) => api.coord([time, one.row]).map(Math.round));
      const fill = one.isAbsent ? paper : fills[bands.findLastIndex(([, , least]) => valueOf(one) >= least)];
      const shape = { x: left, y: y - Math.floor(rowHeight / 2), width: right - left, height: rowHeight - 1 };
      return { type: "rect", shape, style: { fill }, emphasisDisabled: true };
    };
    const formatter = ({ dataIndex }) => {
      const { row, step, isAbsent, memory, marks } = squares[dataIndex];
      return tooltip(`${names[row].replace(/^\d/, "nodes $&")}, ${period(step)}`, [
        ["memory held", isAbsent ? ABSENT[0] : `${Math.round(memory)}%`],
        ...MARK_NAMES.map((name, mark) => [name, amount(marks[mark])]),
      ]);
    };
    const [perRow, length] = [rows[0].last + 1, spell(edges[1] * greatest(shown.map((step) => step.parts.length)))];
    const label = (row) => (isNarrow() ? "" : "node-") + rows[row].first;
    return {
      series: [{ type: "custom", renderItem, progressive: 0, data: squares.map(({ step, row }) => [middle(step), row]) }],
      title: subtitle(`${perRow === 1 ? "a node" : `${amount(perRow)} nodes`} to a row, ${length} to a column`),
      yAxis: axis({
        type: "category",
        data: sequence(rows.length),
        inverse: true,
        axisLine: { show: false },
        axisLabel: { interval: Math.ceil(24 / rowHeight) - 1, formatter: label },
      }),
      tooltip: { formatter },
    };
  });
  choice.onchange = () => {
    chart.keys = keys();
    fillLegend(chart, false);
    chart.refresh();
  };
}
