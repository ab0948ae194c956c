// Flame graphs, with callers above their callees and the widest first.

/**
 * @typedef {object} Frame
 * @property {?Frame} caller
 * @property {Frame[]} callees
 * @property {number} time
 * @property {string} kind
 * @property {string} name
 * @property {?TextId} path
 */

const FRAME_HEIGHT = 18;
const FLAME_TITLES = {
  path: 'Critical path',
  cpu: 'All CPU samples'
};

/** @param {FlameRow} row */
function nameFrame([, , kindText, name, path]) {
  const kind = text(kindText);

  if (kind === 'program') return baseName(path);
  if (kind === 'function') return text(name) || `(in ${baseName(path)})`;
  if (kind === 'running') return 'running, not sampled';
  return STATE_WORDS[kind] + (name === null ? '' : `: ${text(name)} ${text(path)}`.trimEnd());
}

/**
 * @param {FlameRow[]} rows
 * @return {Frame} One that holds all programs.
 */
function linkFrames(rows) {
  /** @type {Frame} */
  const root = {caller: null, callees: [], time: 0, kind: 'program', name: 'all', path: null};
  /** @type {Frame[]} */
  const frames = [];

  for (const row of rows) {
    const [parent, time, kind, , path] = row;
    const caller = parent === null ? root : frames[parent];
    const frame = {caller, callees: [], time, kind: text(kind), name: nameFrame(row), path};

    frames.push(frame);
    caller.callees.push(frame);
    if (caller === root) root.time += time;
  }
  return root;
}

/**
 * @param {Frame} frame
 * @return {Frame[]} From the outermost down to itself.
 */
function lineageOf(frame) {
  return frame.caller ? [...lineageOf(frame.caller), frame] : [frame];
}

class FlameGraph {
  /** @param {FlameRow[]} rows */
  constructor(rows) {
    this.root = this.zoomed = this.selected = linkFrames(rows);
    /** @type {?Matcher} */
    this.matches = null;
    this.canvas = make('div', '');
    this.view = make('div', 'flame', this.canvas);
    this.details = make('div', 'details');
    this.element = make('div', '', this.view, this.details);
    this.details.setAttribute('aria-live', 'polite');
    this.view.tabIndex = 0;
    this.view.setAttribute('role', 'group');
    this.view.setAttribute('aria-label', 'Flame graph. Use the arrow keys');
    followKeys(this.view, {
      ArrowDown: () => this.select(this.selected.callees[0]),
      ArrowUp: () => this.select(this.selected.caller),
      ArrowRight: () => this.stepAside(1),
      ArrowLeft: () => this.stepAside(-1),
      Enter: () => this.zoomTo(this.selected),
      Escape: () => this.zoomTo(this.root),
    });
    followWidth(this.view, () => this.draw());
  }

  /** @param {number} distance */
  stepAside(distance) {
    const siblings = this.selected.caller?.callees ?? [];

    this.select(siblings[siblings.indexOf(this.selected) + distance]);
  }

  /** @param {?Frame|undefined} frame */
  select(frame) {
    if (!frame) return;
    this.selected = frame;
    if (!lineageOf(frame).includes(this.zoomed)) this.zoomed = frame;
    this.draw();
    this.canvas.querySelector('.chosen')?.scrollIntoView({block: 'nearest'});
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.zoomed = frame;
    this.select(frame);
  }

  /** @param {?Matcher} matches */
  search(matches) {
    this.matches = matches;
    this.draw();
  }

  /** @param {Frame} frame */
  isFound(frame) {
    return frame !== this.root && Boolean(this.matches?.(frame.name, text(frame.path)));
  }

  /**
   * @param {Frame} frame
   * @return {number} What lies within a match counts once.
   */
  timeFound(frame) {
    return this.isFound(frame) ? frame.time
                               : frame.callees.reduce((sum, each) => sum + this.timeFound(each), 0);
  }

  /** @param {number} time */
  describeTime(time) {
    return `${formatTime(time)}, ${formatPercent(time / (this.root.time || 1))}`;
  }

  /**
   * @param {Frame} frame
   * @return {Explanation}
   */
  explain({name, time, kind, path, callees}) {
    const own = callees.reduce((rest, callee) => rest - callee.time, time);

    return {
      title: name,
      facts: [
        ['Time', this.describeTime(time)],
        kind === 'function' && ['Self', this.describeTime(own)],
        path !== null && ['File', text(path)],
      ],
    };
  }

  /**
   * @param {Frame} frame
   * @param {number} depth
   * @param {number} left
   * @param {number} share Like `left`, of the whole width.
   */
  makeBar(frame, depth, left, share) {
    const colour = frame.kind in STATE_WORDS ? `state-${frame.kind}` : frame.kind;
    const bar = make('div', `bar ${colour}`, make('span', '', frame.name));

    bar.classList.toggle('chosen', frame === this.selected);
    bar.classList.toggle('faded', this.matches !== null && !this.isFound(frame));
    bar.style.setProperty('--hue', `${(frame.path ?? 0) * GOLDEN_ANGLE % 360}`);
    Object.assign(
      bar.style,
      {top: `${depth * FRAME_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * share}%`});
    bar.addEventListener('click', () => this.zoomTo(frame));
    return explained(bar, () => this.explain(frame));
  }

  draw() {
    const LEAST_WIDTH = 2;
    const callers = lineageOf(this.zoomed).slice(0, -1);
    const kept = lineageOf(this.selected);
    const whole = this.zoomed.time || 1;
    const least = whole * LEAST_WIDTH / (this.view.clientWidth || 1);
    const bars = callers.map((frame, depth) => this.makeBar(frame, depth, 0, 1));
    const facts = this.explain(this.selected);
    let deepest = 0;

    /** @type {(frame: Frame, depth: number, before: number) => void} */
    const add = (frame, depth, before) => {
      if (frame.time < least && frame !== kept[depth]) return;
      deepest = Math.max(deepest, depth);
      bars.push(this.makeBar(frame, depth, before / whole, frame.time / whole));
      for (const callee of frame.callees) {
        add(callee, depth + 1, before);
        before += callee.time;
      }
    };

    add(this.zoomed, callers.length, 0);
    this.canvas.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    fill(this.canvas, bars);
    if (this.matches)
      facts.facts.push(['All matches', this.describeTime(this.timeFound(this.root))]);
    fill(this.details, [make('code', 'command', facts.title), makeFacts(facts)]);
  }
}

/**
 * @param {Side} side
 * @param {FlameKind} kind
 */
function whyNoFlame(side, kind) {
  if (kind === 'path') return NO_WAITS;
  return side.answer ? 'The file has no samples. They need `-e cpu`, and perf events.'
                     : 'The file has no samples. `-e cpu` or `-e time` records them.';
}

function makeFlameSection() {
  const holder = make('div', '');
  /** @type {FlameGraph[]} */
  let graphs = [];
  const search = makeSearch('Search frames', highlight);

  function highlight() {
    for (const graph of graphs) graph.search(search.value.trim() ? matcherFor(search.value) : null);
  }

  /** @param {FlameKind} kind */
  function show(kind) {
    graphs = [];
    fill(holder, [makeColumns(side => {
           const {rows, total} = side.flames[kind];

           if (!rows.length) return [makeAbsence(whyNoFlame(side, kind))];
           graphs.push(new FlameGraph(rows));
           return [
             graphs[graphs.length - 1].element,
             makeCutNote({rows, total}, 'widest frames', 'onset export --format csv --table cpu'),
           ];
         })]);
    highlight();
  }

  if (!report.sides.some(({flames}) => flames.path.total || flames.cpu.total))
    return makeSection('Flame graph', [], makeAbsence(whyNoFlame(report.sides[0], 'cpu')));

  const first = report.sides.some(side => side.flames.path.total) ? 'path' : 'cpu';

  return makeSection(
    'Flame graph', [makeChoice(FLAME_TITLES, first, show), search], holder,
    makeNote(
      'Times are per run, and a colour is a binary. Without root the kernel is not sampled. ' +
      'Click to zoom, or use the arrow keys, Enter and Escape.'));
}
