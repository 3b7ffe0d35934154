// What the chart shows: its rows, the time in view, and which spans stand out.

const SHORTEST_VIEW = 100;
/** Browsers refuse a canvas much taller, in device pixels. */
const TALLEST_CANVAS = 16000;

class Chart {
  from = 0;
  /** Only tasks with this name keep their colour. */
  pickedName = null;
  pathOnly = false;
  /** The outlined `{track, span}`. */
  marked = null;
  /** The two times of a range being dragged out. */
  range = null;
  #rowsByTrack = new Map();
  #drawRequested = false;

  constructor(canvas, trace, theme) {
    Object.assign(this, { canvas, trace, theme });
    this.to = this.duration = Math.max(trace.duration, SHORTEST_VIEW);
    this.painter = new Painter(this);
    this.#placeRows();
    this.resize();
  }

  #placeRows() {
    const { path, workers, transfers, memories } = this.trace;
    const lane = Math.max(14, Math.min(34, Math.floor(480 / (workers.length + transfers.length))));
    const groups = [
      [{ track: path, height: 22 }],
      workers.map((track) => ({ track, height: lane })),
      transfers.map((track) => ({ track, height: Math.min(lane, 18) })),
      memories.map((memory) => ({ memory, height: 44 })),
    ];
    let top = AXIS_HEIGHT;
    for (const group of groups.filter((rows) => rows.length > 0)) {
      for (const row of group) {
        row.top = top;
        top += row.height + 3;
        this.#rowsByTrack.set(row.track, row);
      }
      top += 9;
    }
    this.rows = groups.flat();
    this.height = top - 11;
  }

  resize() {
    const { canvas, painter: { context } } = this;
    canvas.style.height = `${this.height}px`;
    this.width = Math.max(canvas.clientWidth, 100);
    this.density = Math.min(devicePixelRatio, TALLEST_CANVAS / this.height);
    canvas.width = Math.round(this.width * this.density);
    canvas.height = Math.round(this.height * this.density);
    context.font = `12px ${this.theme.font}`;
    const labels = this.rows.map((row) => context.measureText((row.track ?? row.memory).name).width);
    this.left = Math.ceil(Math.min(Math.max(136, ...labels) + 16, 280, this.width / 3));
    this.columns = Math.round((this.width - this.left) * this.density);
    this.draw();
  }

  get timePerPixel() {
    return (this.to - this.from) / (this.width - this.left);
  }

  get filtered() {
    return this.pathOnly || this.pickedName !== null;
  }

  xOf(time) {
    return this.left + (time - this.from) / this.timePerPixel;
  }

  timeAt(x) {
    return this.from + (x - this.left) * this.timePerPixel;
  }

  rowOf(track) {
    return this.#rowsByTrack.get(track);
  }

  rowAt(y) {
    return this.rows.find(({ top, height }) => y >= top - 1 && y < top + height + 2);
  }

  /** The left edge and the width of the part of a span that is in view. */
  boxOf(track, span) {
    const start = Math.max(this.xOf(track.starts[span]), this.left - 2);
    return [start, Math.min(this.xOf(track.end(span)), this.width + 2) - start];
  }

  chooses(track, span) {
    const named = this.pickedName === null || track.names[span] === this.pickedName;
    return named && (!this.pathOnly || track.critical[span] === 1);
  }

  /** Shows `length` of time from `from`, or the nearest to that within the run. */
  show(from, length) {
    length = this.#allowed(length);
    this.from = Math.max(0, Math.min(from, this.duration - length));
    this.to = this.from + length;
    this.requestDraw();
  }

  /** Magnifies by `factor`, keeping the time at `x` where it is. */
  zoom(factor, x = (this.left + this.width) / 2) {
    const length = this.#allowed((this.to - this.from) / factor);
    this.show(this.timeAt(x) - (length * (x - this.left)) / (this.width - this.left), length);
  }

  pan(pixels) {
    this.show(this.from + pixels * this.timePerPixel, this.to - this.from);
  }

  /** Centres a span and outlines it. */
  reveal(track, span) {
    const length = this.#allowed(8 * track.durations[span]);
    this.marked = { track, span };
    this.show(track.starts[span] + (track.durations[span] - length) / 2, length);
    this.canvas.scrollIntoView({ block: "nearest" });
  }

  #allowed(length) {
    return Math.max(SHORTEST_VIEW, Math.min(length, this.duration));
  }

  requestDraw() {
    if (this.#drawRequested) return;
    this.#drawRequested = true;
    requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.#drawRequested = false;
    this.painter.paint();
  }
}
