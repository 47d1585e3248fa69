// The charts that set a replay beside its record.

function recordedUse(parent, { edges, queues }) {
  addZoomBar(parent, edges);
  const weights = lengths(edges);
  addQueuePanels(parent, "record-chart", queues, edges, (queue) => [
    ["recorded", "area", "wash", mean(queue.recorded, weights)],
    ["simulated", "line", "ink", mean(queue.simulated, weights)],
  ]);
}

function jobTimes(parent, points) {
  if (points.length === 0) return parent.append(hint("No application finished both in the record and in the run."));
  const times = points.flatMap(([recorded, simulated]) => [recorded, simulated]);
  const [least, most] = [-greatest(times.map((time) => -time)) / 1.3, 1.3 * greatest(times)];
  const inRange = ROUND_SECONDS.filter((time) => time >= least && time <= most);
  const customValues = inRange.filter((_, index) => index % Math.ceil(inRange.length / 8) === 0);
  const scale = (name) =>
    axis({
      type: "log",
      name,
      min: least,
      max: most,
      splitLine: { show: false },
      axisTick: { show: true, customValues },
      axisLabel: { customValues, formatter: spell },
    });
  const diagonal = (factor) => [least, most].map((time) => [time, factor * time]);
  const description = {
    name: "Job times",
    height: 380,
    keys: [
      ["an application", "circle", "blue"],
      ["equal", "line", "ink"],
      ["10% off", "line", "faint"],
    ],
    rows: () => [["recorded (s)", "simulated (s)", "application"], ...points],
  };
  addChart(parent, description, () => ({
    grid: { left: 16, right: 24, top: 12, bottom: 44 },
    xAxis: { ...scale("recorded"), nameGap: 28 },
    yAxis: scale("simulated"),
    series: [
      strokes([diagonal(1)], "ink", 1),
      strokes([diagonal(0.9), diagonal(1.1)], "faint", 0.6),
      { name: "an application", ...marker("circle", "blue"), symbolSize: points.length > 200 ? 5 : 9, data: points },
    ],
    tooltip: {
      formatter: ({ value: [recorded, simulated, name] }) =>
        tooltip(name, [
          ["recorded", spell(recorded)],
          ["simulated", spell(simulated)],
        ]),
    },
  }));
}
