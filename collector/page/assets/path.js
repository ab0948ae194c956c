// The critical path on the waterfall: a lane of its own, and a line under each process on it.

/**
 * @param {Stretch[]} stretches
 * @param {Zoom} zoom
 * @param {number} width
 * @return {Stretch[]} Those in view, with those joined that would hide each other.
 */
function joinStretches(stretches, zoom, width) {
  const LEAST_WIDTH = 2;
  /** @type {{start: number, end: number, steps: number, longest: Stretch}[]} */
  const groups = [];

  for (const stretch of stretches.filter(({start, end}) => zoom.sees(start, end))) {
    const {start, end, steps} = stretch;
    const last = groups.at(-1);

    if (!last || (end - last.start) / zoom.length * width >= LEAST_WIDTH) {
      groups.push({start, end, steps, longest: stretch});
      continue;
    }
    if (end - start > last.longest.end - last.longest.start) last.longest = stretch;
    last.end = end;
    last.steps += steps;
  }
  return groups.map(({longest, ...whole}) => ({...longest, ...whole}));
}

/**
 * @param {Stretch} stretch
 * @return {Explanation}
 */
function explainStretch({exe, state, thread, call, subject, start, end, steps, is_guess}) {
  return {
    title: `${baseName(exe)}: ${steps > 1 ? 'mostly ' : ''}${STATE_WORDS[state]}` +
      (is_guess ? ' (a guess)' : ''),
    facts: [
      call !== null && ['Call', `${text(call)} ${text(subject)}`.trim()],
      ['Thread', `${thread}`],
      ...describeStretch(start, end),
      steps > 1 && ['Joins', formatAmount(steps, 'short step')],
    ],
  };
}

/**
 * @param {Stretch[]} stretches
 * @param {string} classes
 * @param {Zoom} zoom
 * @param {number} width
 */
function makeStretchBars(stretches, classes, zoom, width) {
  return joinStretches(stretches, zoom, width).map(stretch => {
    const bar =
      make('div', `${classes} state-${stretch.state}`, make('span', '', baseName(stretch.exe)));

    return explained(zoom.place(bar, stretch.start, stretch.end), () => explainStretch(stretch));
  });
}

class PathLane {
  /**
   * @param {Zoom} zoom
   * @param {(stretch: ?Stretch) => void} tell Of each selection.
   */
  constructor(zoom, tell) {
    this.zoom = zoom;
    this.tell = tell;
    /** @type {Stretch[]} */
    this.stretches = [];
    /** @type {?Stretch} */
    this.selected = null;
    this.width = 0;
    this.element = make('div', 'head path');
    this.element.tabIndex = 0;
    this.element.setAttribute('role', 'group');
    this.element.setAttribute('aria-label', 'Critical path. Use the arrow keys');
    followKeys(this.element, {
      ArrowRight: () => this.select(this.stretches[this.place + 1] ?? this.selected),
      ArrowLeft: () => this.select(this.stretches[Math.max(this.place - 1, 0)]),
      Home: () => this.select(this.stretches[0]),
      End: () => this.select(this.stretches[this.stretches.length - 1]),
      ArrowDown: () => this.stepByLength(1),
      ArrowUp: () => this.stepByLength(-1),
      Escape: () => this.select(null),
      Enter: () => this.selected && zoom.show(this.selected.start, this.selected.end),
      ...zoom.keys(),
    });
    this.element.addEventListener('click', event => {
      const {left, width} =
        this.element.querySelector('.track')?.getBoundingClientRect() ?? new DOMRect();
      const time = zoom.start + zoom.length * (event.clientX - left) / width;

      this.select(event.clientX >= left && this.stretches.find(({end}) => time < end) || null);
    });
  }

  get place() {
    return this.selected ? this.stretches.indexOf(this.selected) : -1;
  }

  /** @param {Run} run */
  showRun(run) {
    this.stretches = run.path.rows;
    this.selected = null;
    this.element.hidden = !this.stretches.length;
  }

  /** @param {number} distance In the order from the longest to the shortest. */
  stepByLength(distance) {
    const sorted = [...this.stretches].sort((a, b) => b.end - b.start - (a.end - a.start));
    const at = this.selected ? sorted.indexOf(this.selected) + distance : 0;

    this.select(sorted[at] ?? this.selected);
  }

  /** @param {?Stretch} stretch */
  select(stretch) {
    const {zoom} = this;

    this.selected = stretch;
    if (stretch && !zoom.sees(stretch.start + 1, stretch.end - 1))
      zoom.show(stretch.start, stretch.start + zoom.length);
    this.tell(stretch);
    this.draw(this.width);
  }

  /** @param {number} width */
  draw(width) {
    const {zoom, selected, stretches} = this;
    const labels = [
      make('span', 'name', 'Critical path'),
      make('span', 'amount', formatTime(stretches.at(-1)?.end ?? 0)),
    ];
    const frame = selected !== null && zoom.sees(selected.start, selected.end) &&
      zoom.place(make('div', 'bar chosen'), selected.start, selected.end);

    this.width = width;
    fill(this.element,
         stretches.length
           ? [makeLane('', 0, labels, [...makeStretchBars(stretches, 'bar', zoom, width), frame])]
           : []);
  }
}
