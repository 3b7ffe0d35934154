// Draws the chart. Spans are first gathered into one line of pixels per lane, which is then
// stretched to the lane's height, so the canvas's work depends on its width and not on their number.

const AXIS_HEIGHT = 24;
const PATH_MARK_HEIGHT = 3;
/** With more steps of the critical path in view, the links between them would hide the tasks. */
const MOST_PATH_LINKS = 60;
/** A name cut to fewer characters says less than its colour. */
const SHORTEST_CAPTION = 8;

const keepStart = (text, count) => `${text.slice(0, count)}…`;
const keepEnd = (text, count) => `…${text.slice(-count)}`;

class Painter {
  constructor(chart) {
    this.chart = chart;
    this.context = chart.canvas.getContext("2d");
    this.line = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  }

  paint() {
    const { chart, context } = this;
    const { rows, theme, left, width, height } = chart;
    context.setTransform(chart.density, 0, 0, chart.density, 0, 0);
    context.clearRect(0, 0, width, height);
    context.textBaseline = "middle";
    context.imageSmoothingEnabled = false;
    for (const row of rows) this.label(row);

    context.save();
    context.beginPath();
    context.rect(left, 0, width - left, height);
    context.clip();
    context.fillStyle = theme.lane;
    for (const row of rows) context.fillRect(left, row.top, width - left, row.height);
    this.axis();
    for (const row of rows) {
      if (row.track) this.track(row);
      else this.memory(row);
    }
    this.pathLinks();
    this.marks();
    context.restore();
  }

  label({ track, memory, top, height }) {
    const { context, chart: { theme, left } } = this;
    if (height < 10) return;
    context.font = `${track?.kind === "path" ? 600 : 400} 12px ${theme.font}`;
    context.fillStyle = track?.kind === "transfers" ? theme.faint : theme.ink;
    context.fillText(this.fit((track ?? memory).name, left - 12, keepEnd), 0, top + height / 2 - (memory ? 7 : 0));
    if (memory) {
      context.font = `11px ${theme.font}`;
      context.fillStyle = theme.faint;
      context.fillText(this.fit(`memory, peak ${formatBytes(memory.peak)}`, left - 12), 0, top + height / 2 + 8);
    }
  }

  /** `text`, shortened by `keep` to at most `width` pixels. */
  fit(text, width, keep = keepStart) {
    // No letter is under two pixels wide, so a huge name is never measured whole.
    for (let count = Math.min(text.length, Math.ceil(width / 2)); count > 0; ) {
      const kept = count === text.length ? text : keep(text, count);
      const needed = this.context.measureText(kept).width;
      if (needed <= width) return kept;
      count = Math.min(count - 1, Math.ceil((count * width) / needed));
    }
    return "";
  }

  axis() {
    const { chart, context } = this;
    const step = roundStep(110 * chart.timePerPixel);
    context.font = `11px ${chart.theme.font}`;
    for (let tick = Math.ceil(chart.from / step); tick * step <= chart.to; tick++) {
      const x = Math.round(chart.xOf(tick * step));
      const text = formatMoment(tick * step, step, chart.to);
      context.fillStyle = chart.theme.rule;
      context.fillRect(x, 4, 1, chart.height);
      context.fillStyle = chart.theme.faint;
      if (x + 5 + context.measureText(text).width <= chart.width) context.fillText(text, x + 5, 11);
    }
  }

  track({ track, top, height }) {
    const { chart } = this;
    const { theme } = chart;
    const dimmed = rgbOf(theme.dimmed);
    const [first, last] = track.between(chart.from, chart.to);
    const body = track.kind === "worker" && height >= 12 ? height - PATH_MARK_HEIGHT - 1 : height;

    const everything = this.gather(track, first, last, () => true);
    if (chart.filtered) {
      this.stretch(everything, () => dimmed, top, body);
      const chosen = this.gather(track, first, last, (span) => chart.chooses(track, span));
      this.stretch(chosen, (span) => theme.rgbOfName[track.names[span]], top, body);
    } else {
      this.stretch(everything, (span) => theme.rgbOfName[track.names[span]], top, body);
    }
    if (body < height) {
      const ink = rgbOf(theme.ink);
      const critical = this.gather(track, first, last, (span) => track.critical[span]);
      this.stretch(critical, () => ink, top + body + 1, PATH_MARK_HEIGHT);
    }
    this.captions(track, first, last, top, body);
    this.failures(track, first, last, top, body);
  }

  /** For each device pixel: how much of it the wanted spans cover, and which covers most. */
  gather(track, first, last, wanted) {
    const { from, to, columns } = this.chart;
    const scale = columns / (to - from);
    const cover = new Float32Array(columns);
    const most = new Float32Array(columns).fill(-1);
    const owner = new Int32Array(columns).fill(-1);
    for (let span = first; span < last; span++) {
      if (!wanted(span)) continue;
      const start = Math.max((track.starts[span] - from) * scale, 0);
      const end = Math.min((track.starts[span] + track.durations[span] - from) * scale, columns);
      for (let column = Math.min(Math.floor(start), columns - 1); column <= end && column < columns; column++) {
        const part = Math.min(end, column + 1) - Math.max(start, column);
        cover[column] += part;
        if (part > most[column]) {
          most[column] = part;
          owner[column] = span;
        }
      }
    }
    return { cover, owner };
  }

  /** A partly idle pixel is paler, but never so pale that a lone short span is lost. */
  stretch({ cover, owner }, rgbOfSpan, top, height) {
    const { columns, left, width } = this.chart;
    if (this.pixels?.width !== columns) {
      Object.assign(this.line.canvas, { width: columns, height: 1 });
      this.pixels = this.line.createImageData(columns, 1);
    }
    const pixels = new DataView(this.pixels.data.fill(0).buffer);
    for (let column = 0; column < columns; column++) {
      if (owner[column] < 0) continue;
      const opacity = Math.round(255 * (0.3 + 0.7 * Math.min(Math.max(cover[column], 0), 1)));
      pixels.setUint32(4 * column, (rgbOfSpan(owner[column]) << 8) | opacity);
    }
    this.line.putImageData(this.pixels, 0, 0);
    this.context.drawImage(this.line.canvas, left, top, width - left, height);
  }

  /** Parts each span that is wide enough from its neighbour, and writes its name on it. */
  captions(track, first, last, top, height) {
    const { chart, context } = this;
    const narrowest = 4 * chart.timePerPixel;
    context.font = `11px ${chart.theme.font}`;
    for (let span = first; span < last; span++) {
      if (track.durations[span] < narrowest) continue;
      const [x, width] = chart.boxOf(track, span);
      context.fillStyle = chart.theme.lane;
      context.fillRect(Math.ceil((x + width) * chart.density) / chart.density - 1, top, 1, height);
      if (width < 30 || height < 12) continue;
      const name = chart.trace.names[track.names[span]];
      const caption = this.fit(name, width - 8);
      if (caption !== name && caption.length < SHORTEST_CAPTION) continue;
      context.fillStyle = chart.chooses(track, span) ? chart.theme.spanText : chart.theme.faint;
      context.fillText(caption, x + 4, top + height / 2 + 0.5);
    }
  }

  /** A failure is at least a few pixels wide, however far out the view is. */
  failures(track, first, last, top, height) {
    const { chart, context } = this;
    let covered = -Infinity;
    context.strokeStyle = chart.theme.failure;
    context.lineWidth = 3;
    for (const span of track.failures) {
      if (span < first || span >= last) continue;
      const [x, width] = chart.boxOf(track, span);
      if (x + width < covered) continue;
      context.strokeRect(x, top + 1.5, Math.max(width, 1), height - 3);
      covered = x + width + 2;
    }
  }

  /** Each pixel shows the most that was held during it, so that no peak is lost. */
  memory({ memory: { times, bytes, peak }, top, height }) {
    const { chart, context } = this;
    const bottom = top + height;
    const outline = new Path2D();
    let next = countBelow(times, chart.from);
    let level;
    for (let x = chart.left; x < chart.width; x++) {
      let most = bytes[next - 1] ?? 0;
      for (const until = chart.timeAt(x + 1); times[next] <= until; next++) most = Math.max(most, bytes[next]);
      const y = bottom - 0.5 - (height - 5) * ratio(most, peak);
      if (y === level) continue;
      outline.lineTo(x, level ?? y);
      outline.lineTo(x, (level = y));
    }
    outline.lineTo(chart.width, level);
    context.strokeStyle = context.fillStyle = chart.theme.accent;
    context.lineWidth = 1;
    context.stroke(outline);
    outline.lineTo(chart.width, bottom);
    outline.lineTo(chart.left, bottom);
    context.globalAlpha = 0.18;
    context.fill(outline);
    context.globalAlpha = 1;
  }

  pathLinks() {
    const { chart, context } = this;
    const { path } = chart.trace;
    const [first, last] = path.between(chart.from, chart.to);
    if (last - first > MOST_PATH_LINKS || !chart.pathOnly) return;
    const level = (track) => chart.rowOf(track).top + chart.rowOf(track).height - PATH_MARK_HEIGHT / 2;
    context.beginPath();
    for (let step = Math.max(first, 1); step <= Math.min(last, path.steps.length - 1); step++) {
      context.moveTo(chart.xOf(path.end(step - 1)), level(path.steps[step - 1].track));
      context.lineTo(chart.xOf(path.starts[step]), level(path.steps[step].track));
    }
    context.strokeStyle = chart.theme.ink;
    context.lineWidth = 1;
    context.stroke();
  }

  /** The span under the pointer, and the range being chosen. */
  marks() {
    const { chart, context } = this;
    if (chart.marked) {
      const { top, height } = chart.rowOf(chart.marked.track);
      const [x, width] = chart.boxOf(chart.marked.track, chart.marked.span);
      context.strokeStyle = chart.theme.ink;
      context.lineWidth = 1.5;
      context.strokeRect(x, top, Math.max(width, 1), height);
    }
    if (chart.range) {
      const [from, to] = chart.range.map((time) => chart.xOf(time));
      context.fillStyle = `${chart.theme.accent}40`;
      context.fillRect(from, AXIS_HEIGHT, to - from, chart.height);
    }
  }
}
