// The trace as typed columns, and its colours.

function runningSum(steps) {
  let sum = 0;
  return Float64Array.from(steps, (step) => (sum += step));
}

/** How many of the ascending `values` are less than `limit`. */
function countBelow(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The spans of one lane, by ascending start. */
class Track {
  constructor({ name, kind, busy, startSteps, durations, names, values, failures }) {
    Object.assign(this, { name, kind, busy, durations, names, values });
    this.starts = runningSum(startSteps);
    this.failures = new Set(failures);
    this.critical = new Uint8Array(durations.length);
    // The latest end so far ascends even where spans overlap, so it can be searched.
    let latest = 0;
    this.reaches = this.starts.map((start, span) => (latest = Math.max(latest, start + durations[span])));
  }

  end(span) {
    return this.starts[span] + this.durations[span];
  }

  /** The half-open range of the spans that touch the time `from` to `to`. */
  between(from, to) {
    return [countBelow(this.reaches, from), countBelow(this.starts, to + 0.5)];
  }

  /** The span nearest to `time` and at most `slack` from it, or -1. */
  nearest(time, slack) {
    const [first, last] = this.between(time - slack, time + slack);
    let [best, least] = [-1, slack];
    for (let span = first; span < last; span++) {
      const distance = Math.max(this.starts[span] - time, time - this.end(span), 0);
      if (distance <= least) [best, least] = [span, distance];
    }
    return best;
  }
}

/** The critical path as a lane of its own; `steps` says where each of its spans ran. */
function pathTrack(steps) {
  const column = (pick) => steps.map(({ track, span }) => pick(track, span));
  const starts = column((track, span) => track.starts[span]);
  const durations = column((track, span) => track.durations[span]);
  const path = new Track({
    name: "Critical path",
    kind: "path",
    busy: durations.reduce((sum, duration) => sum + duration, 0),
    startSteps: starts.map((start, step) => start - (starts[step - 1] ?? 0)),
    durations,
    names: column((track, span) => track.names[span]),
    values: column((track, span) => track.values[span]),
    failures: [],
  });
  path.critical.fill(1);
  return Object.assign(path, { steps });
}

function loadTrace(json) {
  const contents = JSON.parse(json);
  const tracks = contents.tracks.map((columns) => new Track(columns));
  const steps = contents.criticalPath.map(({ track, span }) => ({ track: tracks[track], span }));
  for (const { track, span } of steps) track.critical[span] = 1;
  return {
    duration: contents.duration,
    names: contents.names,
    timeByName: contents.timeByName,
    notRun: contents.notRun,
    workers: tracks.filter((track) => track.kind === "worker"),
    transfers: tracks.filter((track) => track.kind === "transfers" && track.starts.length > 0),
    path: pathTrack(steps),
    memories: contents.memories.map(({ device, timeSteps, bytes }) => ({
      name: device,
      times: runningSum(timeSteps),
      bytes,
      peak: bytes.reduce((most, held) => Math.max(most, held), 0),
    })),
  };
}

/** The style sheet's colours. The names that took longest get colours of their own. */
function loadTheme(trace) {
  const style = getComputedStyle(document.body);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const [tasks, transfers] = [read("tasks").split(/\s+/), read("transfers").split(/\s+/)];
  const others = read("other-tasks");
  const ofName = new Array(trace.names.length);
  trace.timeByName.forEach(({ name }, rank) => (ofName[name] = tasks[rank] ?? others));
  let used = 0;
  for (let name = 0; name < ofName.length; name++) ofName[name] ??= transfers[used++ % transfers.length];
  const plain = ["card", "lane", "rule", "ink", "faint", "dimmed", "accent", "failure"];
  return {
    ...Object.fromEntries(plain.map((name) => [name, read(name)])),
    spanText: read("span-text"),
    font: style.fontFamily,
    ofName,
    rgbOfName: Uint32Array.from(ofName, rgbOf),
  };
}

function rgbOf(colour) {
  return parseInt(colour.slice(1), 16);
}
