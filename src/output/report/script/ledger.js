// The ledger as bars. They take their colours and stripes from the table below them.

function ledger(parent, { names, classes }) {
  const totals = names.map((_, bar) => sum(classes.map(({ values }) => values[bar])));
  const isSingle = names.length === 1;
  const hasNamesAbove = () => isNarrow() && !isSingle;
  const description = {
    name: "Ledger",
    heading: null,
    height: () => 44 + names.length * (isSingle || isNarrow() ? 44 : 30),
    rows: () => [
      ["class", ...names.map((name) => `${name} (GB-s)`.trim())],
      ...classes.map(({ label, values }) => [label, ...values]),
    ],
  };
  addChart(parent, description, (width) => ({
    grid: { left: isSingle || isNarrow() ? 12 : 0, right: 24, top: hasNamesAbove() ? 12 : 4, bottom: 30 },
    xAxis: axis({ max: 100, splitLine: { show: false }, axisLabel: { formatter: "{value}%" } }),
    yAxis: { ...nameAxis(names), show: !isSingle },
    series: classes.map(({ key, label, values }) => {
      const sample = document.querySelector(`.swatch.${key}`);
      const [color, slant] = [style("fill", sample), parseFloat(style("slant", sample))];
      const decal = slant
        ? { color: "#0008", dashArrayX: [1, 0], dashArrayY: [2, 4], rotation: (slant * Math.PI) / 180 }
        : undefined;
      const part = (value) => {
        const fits = (text) => (value / 100) * (width - (isSingle || isNarrow() ? 40 : 260)) > 7 * text.length + 12;
        const text = [`${label} ${amount(value)}%`, `${amount(value)}%`].find(fits);
        return { value, label: { show: text !== undefined && !slant, formatter: text } };
      };
      return {
        type: "bar",
        stack: "ledger",
        barWidth: hasNamesAbove() ? 18 : "80%",
        data: values.map((value, bar) => part((100 * value) / totals[bar] || 0)),
        itemStyle: { color, decal },
        emphasis: { disabled: true },
        label: {
          color: echarts.color.lum(color, 0) > 0.45 ? "#000" : "#fff",
          backgroundColor: color,
          padding: [2, 3],
        },
      };
    }),
    tooltip: {
      trigger: "axis",
      confine: isNarrow(),
      axisPointer: { type: "none" },
      formatter: ([{ dataIndex: bar }]) => {
        const part = (value) => `${amount(value)} GB-s, ${amount((100 * value) / totals[bar] || 0)}%`;
        return tooltip(
          names[bar],
          classes.map(({ label, values }) => [label, part(values[bar])]),
        );
      },
    },
  }));
}
