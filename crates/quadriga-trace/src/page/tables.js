// The figures at the top of the page, and the tables under the chart.

const ROWS_AT_A_TIME = 100;

const sumOf = (items, amount) => items.reduce((sum, item) => sum + amount(item), 0);

function shareBar(share, colour) {
  const fill = element("div", "fill");
  Object.assign(fill.style, { width: formatShare(share), background: colour });
  return element("div", "share", element("div", "trough", fill), element("span", "number", formatShare(share)));
}

function nameButton({ trace, theme }, name) {
  const button = element("button", "", swatch(theme.ofName[name]), trace.names[name]);
  button.title = trace.names[name];
  return button;
}

function laneColumn(title, nameOf) {
  const cell = (item) => Object.assign(element("bdi", "", nameOf(item)), { title: nameOf(item) });
  return { title, className: "lane", cell };
}

/**
 * A column is `{title, className, cell}`, where `cell` makes an item's content.
 * Rows are added as the reader scrolls, since a critical path may have a million.
 */
function fillTable(id, items, columns, choose) {
  const table = document.getElementById(id);
  const row = (tag, content) =>
    element("tr", "", ...columns.map((column) => element(tag, column.className, content(column))));
  const body = element("tbody");
  const addRows = () => {
    const first = body.rows.length;
    items.slice(first, first + ROWS_AT_A_TIME).forEach((item, offset) => {
      const added = body.appendChild(row("td", ({ cell }) => cell(item, first + offset)));
      if (!choose) return;
      added.className = "action";
      added.onclick = () => choose(item, added);
    });
  };
  table.replaceChildren(element("thead", "", row("th", ({ title }) => title)), body);
  table.hidden = items.length === 0;
  addRows();
  if (items.length <= ROWS_AT_A_TIME) return;
  const scroller = table.parentElement;
  scroller.onscroll = () => {
    if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) addRows();
  };
}

function fillFigures({ duration, workers, transfers, path, notRun }) {
  const failed = sumOf(workers, (track) => track.failures.size);
  const moved = sumOf(transfers, (track) => sumOf(track.values, (bytes) => bytes));
  const figure = (title, value, className) =>
    element("div", className, element("dt", "", title), element("dd", "", value));
  const figures = [
    figure("Elapsed", formatTime(duration)),
    figure("Tasks", formatCount(sumOf(workers, (track) => track.starts.length))),
    failed > 0 && figure("Failed", formatCount(failed), "alarm"),
    notRun > 0 && figure("Did not run", formatCount(notRun), "alarm"),
    figure("Workers busy", formatShare(ratio(sumOf(workers, (track) => track.busy), workers.length * duration))),
    figure("Critical path", formatTime(path.busy)),
    transfers.length > 0 && figure("Transferred", formatBytes(moved)),
  ];
  document.getElementById("figures").replaceChildren(...figures.filter(Boolean));
}

function fillNames(chart) {
  const { timeByName } = chart.trace;
  const work = sumOf(timeByName, ({ total }) => total);
  const pick = ({ name }, row) => {
    row.parentElement.querySelector(".picked")?.classList.remove("picked");
    chart.pickedName = chart.pickedName === name ? null : name;
    row.classList.toggle("picked", chart.pickedName === name);
    chart.requestDraw();
  };
  fillTable("names", timeByName, [
    { title: "Name", className: "text", cell: ({ name }) => nameButton(chart, name) },
    { title: "Tasks", cell: ({ count }) => formatCount(count) },
    { title: "Median", cell: ({ median }) => formatTime(median) },
    { title: "Longest", cell: ({ longest }) => formatTime(longest) },
    { title: "Total", cell: ({ total }) => formatTime(total) },
    { title: "Share of work", cell: ({ name, total }) => shareBar(ratio(total, work), chart.theme.ofName[name]) },
  ], pick);
}

function fillWorkers({ workers, duration }) {
  fillTable("workers", workers, [
    laneColumn("Worker", ({ name }) => name),
    { title: "Tasks", cell: ({ starts }) => formatCount(starts.length) },
    { title: "Busy", cell: ({ busy }) => formatTime(busy) },
    { title: "Idle", cell: ({ busy }) => formatTime(duration - busy) },
    { title: "Share idle", cell: ({ busy }) => shareBar(ratio(duration - busy, duration), "var(--other-tasks)") },
  ]);
}

function fillPath(chart) {
  const { path, duration } = chart.trace;
  const count = path.steps.length;
  document.getElementById("path-summary").textContent = count === 0
    ? "No task ran."
    : `The longest chain of dependent tasks: ${formatCount(count)} of them, ` +
      `${formatShare(ratio(path.busy, duration))} of the elapsed time.`;
  const wait = (step) => (step === 0 ? "–" : formatTime(Math.max(path.starts[step] - path.end(step - 1), 0)));
  fillTable("path", path.steps, [
    { title: "Name", className: "text", cell: (_, step) => nameButton(chart, path.names[step]) },
    { title: "Task", cell: (_, step) => `#${path.values[step]}` },
    laneColumn("Worker", ({ track }) => track.name),
    { title: "Start", cell: (_, step) => formatMoment(path.starts[step], duration / count / 100, duration) },
    { title: "Waited", cell: (_, step) => wait(step) },
    { title: "Duration", cell: (_, step) => formatTime(path.durations[step]) },
  ], ({ track, span }) => chart.reveal(track, span));
}

function fillData({ transfers, memories }) {
  const moved = (track) => sumOf(track.values, (bytes) => bytes);
  document.getElementById("data").hidden = transfers.length + memories.length === 0;
  fillTable("transfers", transfers, [
    laneColumn("Lane", ({ name }) => name),
    { title: "Transfers", cell: ({ starts }) => formatCount(starts.length) },
    { title: "Size", cell: (track) => formatBytes(moved(track)) },
    { title: "Busy", cell: ({ busy }) => formatTime(busy) },
    { title: "Rate", cell: (track) => formatRate(moved(track), track.busy) },
  ]);
  fillTable("memories", memories, [
    laneColumn("Memory", ({ name }) => name),
    { title: "Peak", cell: ({ peak }) => formatBytes(peak) },
  ]);
}

function fillTables(chart) {
  fillFigures(chart.trace);
  fillNames(chart);
  fillWorkers(chart.trace);
  fillPath(chart);
  fillData(chart.trace);
}
