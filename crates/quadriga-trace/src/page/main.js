// Puts the page together.

const trace = loadTrace(document.getElementById("trace").textContent);
const chart = new Chart(document.getElementById("chart"), trace, loadTheme(trace));
new Gestures(chart, document.getElementById("tooltip"));
fillTables(chart);

document.getElementById("zoom-in").onclick = () => chart.zoom(2);
document.getElementById("zoom-out").onclick = () => chart.zoom(1 / 2);
document.getElementById("zoom-fit").onclick = () => chart.show(0, Infinity);
document.getElementById("isolate-path").onclick = ({ currentTarget }) => {
  chart.pathOnly = !chart.pathOnly;
  currentTarget.setAttribute("aria-pressed", chart.pathOnly);
  chart.requestDraw();
};

new ResizeObserver(() => chart.resize()).observe(document.getElementById("timeline"));
matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  chart.theme = loadTheme(trace);
  chart.pickedName = null;
  fillTables(chart);
  chart.requestDraw();
};
