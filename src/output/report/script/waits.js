// What one application waited for, from its submission to its end.

function waits(parent, { name, life, rules, titles, stretches }) {
  const description = {
    name: `Waits of ${name}`,
    heading: null,
    height: 60,
    keys: [...rules.map(([label, colour]) => [label, "area", colour]), ["not waiting", "area", "shade-0"]],
    rows: () => [
      ["from (s)", "to (s)", "waited (s)", "mostly"],
      ...stretches.map(([from, to, waited, rule]) => [from, to, waited, titles[rule]]),
    ],
  };
  addChart(parent, description, (width) => {
    const grid = { left: 14, right: 14, top: 4, bottom: 26, outerBoundsMode: "none" };
    const renderItem = ({ dataIndex }, api) => {
      const [from, to, waited, rule] = stretches[dataIndex];
      const [[left, top], [right, bottom]] = [api.coord([from, waited / (to - from)]), api.coord([to, 0])];
      const shape = { x: left, y: top, width: Math.max(1, right - left), height: bottom - top };
      return { type: "rect", shape, style: { fill: style(rules[rule][1]) }, emphasisDisabled: true };
    };
    const formatter = ({ dataIndex }) => {
      const [from, to, waited, rule] = stretches[dataIndex];
      return tooltip(period({ from, to }), [[`waited ${titles[rule]}`, spell(waited)]]);
    };
    return {
      grid: { ...grid, show: true, backgroundColor: style("shade-0"), borderWidth: 0 },
      xAxis: timeAxis(...life, width - grid.left - grid.right),
      yAxis: { show: false, min: 0, max: 1 },
      series: [{ type: "custom", renderItem, data: stretches.map(([from, to]) => [(from + to) / 2, 0]) }],
      tooltip: { formatter },
    };
  });
}
