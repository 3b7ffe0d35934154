// The mouse, touch and keys on the chart, and its tooltip.

/** Strings among `children` become text nodes, so no name can become markup. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function swatch(colour) {
  const node = element("i", "swatch");
  node.style.background = colour;
  return node;
}

function describeSpan({ trace, theme, timePerPixel }, { track, span }) {
  const [name, duration, value] = [track.names[span], track.durations[span], track.values[span]];
  const start = formatMoment(track.starts[span], Math.min(duration / 10, timePerPixel));
  const times = [["Start", start], ["Duration", formatTime(duration)]];
  const facts = track.kind === "transfers"
    ? [["Lane", track.name], ...times, ["Size", formatBytes(value)], ["Rate", formatRate(value, duration)]]
    : [["Task", `#${value}`], ["Worker", track.name], ...times];
  if (track.critical[span]) facts.push(["Path", "critical"]);
  if (track.failures.has(span)) facts.push(["Outcome", "failed"]);
  return { title: [swatch(theme.ofName[name]), trace.names[name]], facts };
}

function describeMemory({ timePerPixel }, { name, times, bytes, peak }, time) {
  const held = bytes[countBelow(times, time) - 1] ?? 0;
  const facts = [["At", formatMoment(time, timePerPixel)], ["In use", formatBytes(held)], ["Peak", formatBytes(peak)]];
  return { title: [name], facts };
}

class Gestures {
  /** The x of each pointer that is down. */
  #pointers = new Map();

  constructor(chart, tooltip) {
    Object.assign(this, { chart, tooltip });
    const listen = (type, handle) => chart.canvas.addEventListener(type, handle, { passive: false });
    listen("pointerdown", (event) => this.#press(event));
    listen("pointermove", (event) => (this.#pointers.has(event.pointerId) ? this.#drag(event) : this.#hover(event)));
    listen("pointerup", (event) => this.#release(event));
    listen("pointercancel", (event) => this.#release(event));
    listen("pointerleave", () => this.#hideTooltip());
    listen("dblclick", (event) => chart.zoom(event.shiftKey ? 1 / 4 : 4, this.#position(event).x));
    listen("wheel", (event) => this.#scroll(event));
    listen("keydown", (event) => this.#type(event));
  }

  #position({ clientX, clientY }) {
    const { left, top } = this.chart.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  #press(event) {
    if (event.button !== 0) return;
    const { x } = this.#position(event);
    this.#pointers.set(event.pointerId, x);
    if (event.shiftKey) this.chart.range = [this.chart.timeAt(x), this.chart.timeAt(x)];
    this.chart.canvas.setPointerCapture(event.pointerId);
  }

  #drag(event) {
    const { chart } = this;
    const [before, now] = [this.#pointers.get(event.pointerId), this.#position(event).x];
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    this.#pointers.set(event.pointerId, now);
    this.#hideTooltip();
    if (chart.range) chart.range[1] = chart.timeAt(now);
    else if (other === undefined) chart.pan(before - now);
    else chart.zoom(Math.max(Math.abs(now - other), 10) / Math.max(Math.abs(before - other), 10), other);
  }

  #release(event) {
    const { chart } = this;
    this.#pointers.delete(event.pointerId);
    if (!chart.range) return;
    const length = Math.abs(chart.range[1] - chart.range[0]);
    if (length > 3 * chart.timePerPixel) chart.show(Math.min(...chart.range), length);
    chart.range = null;
    chart.requestDraw();
  }

  /** A plain turn of the wheel is left to scroll the page. A touchpad's pinch arrives with Ctrl. */
  #scroll(event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    this.#hideTooltip();
    if (event.ctrlKey || event.metaKey) {
      const turn = Math.max(-40, Math.min(event.deltaY * pixels, 40));
      this.chart.zoom(Math.exp(-turn / 100), this.#position(event).x);
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.chart.pan((event.deltaX || event.deltaY) * pixels);
    } else {
      return;
    }
    event.preventDefault();
  }

  #type(event) {
    const { chart } = this;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    switch (event.key) {
      case "ArrowLeft": case "a": chart.pan(-120); break;
      case "ArrowRight": case "d": chart.pan(120); break;
      case "+": case "=": case "w": chart.zoom(1.5); break;
      case "-": case "s": chart.zoom(1 / 1.5); break;
      case "0": chart.show(0, Infinity); break;
      default: return;
    }
    this.#hideTooltip();
    event.preventDefault();
  }

  #hover(event) {
    const { chart } = this;
    const { x, y } = this.#position(event);
    const { track, memory } = chart.rowAt(y) ?? {};
    const span = track?.nearest(chart.timeAt(x), 3 * chart.timePerPixel) ?? -1;
    this.#hideTooltip();
    if (x < chart.left) {
      if (track ?? memory) this.#showTooltip(event, { title: [(track ?? memory).name], facts: [] });
    } else if (memory) {
      this.#showTooltip(event, describeMemory(chart, memory, chart.timeAt(x)));
    } else if (span >= 0) {
      chart.marked = track.steps?.[span] ?? { track, span };
      this.#showTooltip(event, describeSpan(chart, chart.marked));
    }
  }

  #showTooltip({ clientX, clientY }, { title, facts }) {
    const { tooltip } = this;
    const terms = facts.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]);
    tooltip.replaceChildren(element("strong", "", ...title), element("dl", "", ...terms));
    tooltip.hidden = false;
    const beside = (at, size, room) => (at + size + 32 < room ? at + 16 : Math.max(at - size - 16, 0));
    const x = beside(clientX, tooltip.offsetWidth, innerWidth);
    const y = beside(clientY, tooltip.offsetHeight, innerHeight);
    tooltip.style.transform = `translate(${x}px, ${y}px)`;
  }

  #hideTooltip() {
    this.tooltip.hidden = true;
    this.chart.marked = null;
    this.chart.requestDraw();
  }
}
