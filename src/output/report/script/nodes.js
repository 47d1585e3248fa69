// Nodes against time, with warnings and kills marked.

function nodes(parent, { edges, rows }) {
  const weights = lengths(edges);
  const names = rows.map(({ first, last }) => (first === last ? `node-${first}` : `${first}–${last}`));
  const rowHeight = Math.max(9, Math.min(24, Math.floor(360 / rows.length)));
  const title = rows[0].last === 0 ? "Nodes" : `Nodes, ${amount(rows[0].last + 1)} to a row`;
  addTimeChart(parent, title, rows.length * rowHeight + TIME_GRID.top + TIME_GRID.bottom, (width) => {
    const shown = steps(edges, plotWidth(width) / 6);
    const squares = rows.flatMap(({ held, marks }, row) =>
      shown.map((step) => ({
        row,
        step,
        held: mean(held, weights)(step),
        marks: marks.map((counts) => total(counts)(step)),
      })),
    );
    const shades = [style("panel"), style("full")];
    const renderItem = ({ dataIndex }, api) => {
      const { row, step, held } = squares[dataIndex];
      const [[left, y], [right]] = [Math.max(step.from, span.from), Math.min(step.to, span.to)].map((x) =>
        api.coord([x, row]),
      );
      const shape = {
        x: Math.round(left),
        y: y - rowHeight / 2,
        width: Math.round(right) - Math.round(left),
        height: rowHeight - 1,
      };
      return { type: "rect", shape, style: { fill: echarts.color.lerp(Math.min(held / 100, 1), shades) } };
    };
    const place = ({ step, row }) => [middle(step), row];
    const size = Math.min(rowHeight, 13);
    const kinds = [
      { name: "warnings", ...marker("diamond", "orange"), symbolSize: size },
      { name: "tasks killed", ...marker("circle", "ink"), symbolSize: size / 2 },
      { name: "AMs killed", ...marker("triangle", "vermilion"), symbolSize: size + 4 },
    ];
    const marked = kinds
      .map((kind, index) => ({
        ...kind,
        silent: true,
        z: 3 + index,
        progressive: 0,
        data: squares.filter(({ marks }) => marks[index]).map(place),
      }))
      .filter((_, index) => rows.some(({ marks }) => marks[index].length > 0));
    const formatter = ({ dataIndex }) => {
      const { row, step, held, marks } = squares[dataIndex];
      const counts = kinds.map(({ name }, index) => [name, amount(marks[index])]);
      return tooltip(`${names[row].replace(/^\d/, "nodes $&")}, ${period(step)}`, [
        ["memory held", `${Math.round(held)}%`],
        ...counts,
      ]);
    };
    return {
      series: [{ type: "custom", renderItem, progressive: 0, data: squares.map(place) }, ...marked],
      yAxis: axis({
        type: "category",
        data: names,
        inverse: true,
        axisLine: { show: false },
        axisLabel: { formatter: String },
      }),
      visualMap: {
        seriesIndex: [],
        min: 0,
        max: 100,
        inRange: { color: shades },
        text: ["full", "memory: empty"],
        textStyle: { color: style("faint") },
        orient: "horizontal",
        hoverLink: false,
        itemWidth: 11,
        itemHeight: 80,
        padding: 4,
        top: 0,
        left: TIME_GRID.left,
      },
      legend: legend({ right: 24, itemWidth: 11 }),
      tooltip: { formatter },
    };
  });
}
