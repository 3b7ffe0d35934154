// What the tests use to read the page and to act on it as a user would.

const errors = [];
addEventListener("error", (event) => errors.push(event.message));

function answer(question) {
  let value = null;
  try {
    value = question();
  } catch (error) {
    errors.push(error.stack);
  }
  const reply = Object.assign(document.createElement("script"), { id: "answer", type: "application/json" });
  reply.textContent = JSON.stringify({ value, errors }).replaceAll("<", "\\u003c");
  document.body.append(reply);
}

const select = (selector) => document.querySelector(selector);
const texts = (selector, root = document) => [...root.querySelectorAll(selector)].map((node) => node.textContent);
const cells = (id) => [...document.querySelectorAll(`#${id} tbody tr`)].map((row) => texts("td", row));

/** Where the moment `milliseconds` of the row called `name` lies on the canvas. */
function spot(name, milliseconds) {
  const row = chart.rows.find(({ track, memory }) => (track ?? memory).name === name);
  return [chart.xOf(milliseconds * 1e6), row.top + row.height / 2];
}

function send(Kind, type, [x, y], details = {}) {
  const { left, top } = chart.canvas.getBoundingClientRect();
  // The mouse is pointer 1.
  chart.canvas.dispatchEvent(new Kind(type, { clientX: left + x, clientY: top + y, pointerId: 1, ...details }));
}

function drag(from, to, details) {
  send(PointerEvent, "pointerdown", from, details);
  send(PointerEvent, "pointermove", to, details);
  send(PointerEvent, "pointerup", to, details);
}

function hover(at) {
  send(PointerEvent, "pointermove", at);
  return select("#tooltip").hidden ? null : texts("#tooltip strong, #tooltip dd");
}

function colourAt([x, y]) {
  chart.draw();
  const [red, green, blue] = chart.canvas.getContext("2d").getImageData(x, y, 1, 1).data;
  return `#${((red << 16) | (green << 8) | blue).toString(16).padStart(6, "0")}`;
}

/** The time in view, in tenths of a millisecond. */
const view = () => [chart.from, chart.to].map((time) => Math.round(time / 1e5));
