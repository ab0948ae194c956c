// The rows of the waterfall: one for each program image, and below it those of its spans.

/**
 * @typedef {object} Lane
 * @property {ProgramImage} image That it belongs to.
 * @property {boolean} [isOwn] It is the image's own row, which can be selected.
 * @property {boolean} [isOfSpans]
 * @property {(zoom: Zoom, width: number) => HTMLElement} draw
 */

const MOST_INDENTS = 10;
const GOLDEN_ANGLE = 137.5;

/**
 * @param {string} classes
 * @param {number} depth
 * @param {Content[]} labels
 * @param {Content[]} shapes
 */
function makeLane(classes, depth, labels, shapes) {
  const label = make('div', 'label', ...labels);

  label.style.setProperty('--depth', `${Math.min(depth, MOST_INDENTS)}`);
  return make('div', `lane ${classes}`, label, make('div', 'track', ...shapes));
}

/**
 * @param {number} start
 * @param {number} end
 * @return {Array<[string, string]>}
 */
function describeStretch(start, end) {
  return [
    ['Start', formatTime(start, Math.min(start, end - start))],
    ['Time', formatTime(end - start)],
  ];
}

/**
 * @param {ProgramImage} image
 * @return {Explanation}
 */
function explainImage(image) {
  /** @type {Map<TextId, number>} A wait for onset cuts a phase in two. */
  const times = new Map();

  for (const [name, start, end] of image.phases)
    times.set(name, (times.get(name) ?? 0) + end - start);

  /** @type {Explanation['facts']} */
  const phases = [...times].map(([name, time]) => [`– ${text(name)}`, formatTime(time)]);

  return {
    title: text(image.name),
    facts: [
      image.exe !== null && ['Program', text(image.exe)],
      ['Process', `${image.pid}`],
      ...describeStretch(image.start, image.end - image.delay),
      image.delay > 0 && ['Not counted', `${formatTime(image.delay)} of waiting for onset`],
      ...phases,
      image.on_path !== null && ['On the critical path', formatTime(image.on_path)],
      ['End', text(image.ending)],
      image.cpu !== null && ['CPU time', formatUsage(image.cpu, formatTime)],
      image.peak !== null && ['Peak memory', formatUsage(image.peak, formatSize)],
      image.calls !== null && ['First calls', formatCount(image.calls)],
      image.minor !== null && ['Minor faults', formatCount(image.minor)],
      image.major !== null && ['Major faults', formatCount(image.major)],
      image.lost > 0 && ['Lost events', formatCount(image.lost)],
      image.unprobed !== null && ['Not probed', text(image.unprobed)],
    ],
  };
}

/**
 * @param {Mark[]} marks
 * @param {Zoom} zoom
 * @param {number} width
 * @return {Mark[][]} Those in view, with those together that would hide each other.
 */
function groupMarks(marks, zoom, width) {
  const MARK_WIDTH = 6;
  /** @type {Mark[][]} */
  const groups = [];

  for (const mark of marks.filter(([, time]) => zoom.sees(time)).sort((a, b) => a[1] - b[1])) {
    const last = groups.at(-1);

    if (last && (mark[1] - last[0][1]) / zoom.length * width < MARK_WIDTH)
      last.push(mark);
    else
      groups.push([mark]);
  }
  return groups;
}

/**
 * @param {Mark[]} group
 * @param {Zoom} zoom
 */
function makeMark(group, zoom) {
  const MOST_LISTED = 8;

  const title = formatAmount(group.length, 'mark');
  /** @type {(mark: Mark) => [string, string]} */
  const describe = ([name, time]) => [formatTime(time, zoom.length / 100), text(name)];

  return explained(zoom.place(make('div', 'mark'), group[0][1]),
                   () => ({title, facts: group.slice(0, MOST_LISTED).map(describe)}));
}

/**
 * @param {ProgramImage} image
 * @param {Zoom} zoom
 */
function makeImageBars(image, zoom) {
  const kind = image.unprobed !== null ? 'unprobed' : image.is_fork ? 'fork' : 'main';
  /** @type {Array<[string, string, number, number]>} */
  const bars = image.phases.length
    ? image.phases.map(([name, start, end]) => [text(name), text(name), start, end])
    : [[kind, '', image.start, image.end]];

  return bars.filter(([, , start, end]) => zoom.sees(start, end))
    .map(([classes, label, start, end]) =>
           explained(zoom.place(make('div', `bar ${classes}`, make('span', '', label)), start, end),
                     () => explainImage(image)));
}

/**
 * @param {ProgramImage} image
 * @param {?ProgramImage} fork One that did nothing but exec this image, and shares its row.
 * @param {Stretch[]} stretches Of the critical path, in either.
 * @return {Lane}
 */
function imageLane(image, fork, stretches) {
  /** @type {Lane['draw']} */
  const draw = (zoom, width) => {
    const isChild = image.depth > 0 && !(fork ?? image).follows_exec;
    const labels = [
      make('span', 'branch',
           isChild                ? '└'
             : image.follows_exec ? '↳'
                                  : ''),
      make('span', 'name', text(image.name)),
      image.has_failed && make('span', 'badge bad', text(image.ending)),
      image.unprobed !== null && make('span', 'badge doubtful', 'not probed'),
      image.lost + (fork?.lost ?? 0) > 0 && make('span', 'badge doubtful', 'lost events'),
      image.delay > 0 && make('span', 'badge doubtful', `+${formatTime(image.delay)} onset`),
      make('span', 'amount', formatTime(image.end - image.start - image.delay)),
    ];
    const shapes = [
      ...(fork ? makeImageBars(fork, zoom) : []),
      ...makeImageBars(image, zoom),
      ...makeStretchBars(stretches, 'on-path', zoom, width),
      ...groupMarks(image.marks, zoom, width).map(group => makeMark(group, zoom)),
    ];
    const lane = makeLane('image', image.depth, labels, shapes);

    explained(lane.children[0], () => explainImage(image));
    return lane;
  };

  return {image, draw, isOwn: true};
}

/**
 * @param {Span[]} group
 * @param {Zoom} zoom
 */
function makeSpanBar(group, zoom) {
  const [name, start, , thread, , , variant, wasLeftOpen, , , description] = group[0];
  const end = group[group.length - 1][2];
  const label = text(variant).endsWith('import') ? shortImportName(name) : text(name);
  const isOne = group.length === 1;
  const classes = `bar span ${text(variant)}${wasLeftOpen ? ' open' : ''}`;
  const bar = zoom.place(make('div', classes, isOne && make('span', '', label)), start, end);

  // One name has one hue in every run and file, and names that follow each other are far apart.
  bar.style.setProperty('--hue', `${name * GOLDEN_ANGLE % 360}`);
  return explained(
    bar, () => ({
           title: (text(name) || text(variant)) +
             (isOne ? '' : ` and ${formatCount(group.length - 1)} more; zoom in`),
           facts: [
             ['Kind', text(variant)],
             description !== null && ['About', text(description)],
             ['Thread', `${thread}`],
             ...describeStretch(start, end),
             wasLeftOpen &&
               ['Left open', 'it never ended, and counts up to the end of what is around it'],
           ],
         }));
}

/**
 * @param {ProgramImage} image
 * @param {Span[]} spans Of one thread, track and level.
 * @return {Lane}
 */
function spanLane(image, spans) {
  const LEAST_WIDTH = 3;
  const [, , , thread, track, level] = spans[0];
  const kinds = new Set(spans.map(([, , , , , , , , kind]) => text(kind)));
  const name = [...kinds].join(', ') + (thread === image.pid ? '' : ` of ${thread}`);
  /** @type {Lane['draw']} */
  const draw = (zoom, width) => {
    /** @type {Span[][]} */
    const groups = [];

    for (const span of spans.filter(([, start, end]) => zoom.sees(start, end))) {
      const last = groups.at(-1);

      if (last && (span[2] - last[0][1]) / zoom.length * width < LEAST_WIDTH)
        last.push(span);
      else
        groups.push([span]);
    }
    return makeLane('spans', image.depth + 1,
                    [!level && make('span', 'name', track ? `${name}, overlapping` : name)],
                    groups.map(group => makeSpanBar(group, zoom)));
  };

  return {image, draw, isOfSpans: true};
}

/** @param {ProgramImage} image */
function spanLanes(image) {
  /** @type {Map<string, Span[]>} */
  const rows = new Map();
  /** @param {Span[]} spans */
  const placeOf = ([
    [, , , thread, track, level, , , kind, hasOwnTracks]
  ]) => [thread === image.pid ? 0 : thread, hasOwnTracks ? kind : -1, track, level];

  for (const span of image.spans) {
    const key = `${placeOf([span])}`;
    const row = rows.get(key) ?? [];

    rows.set(key, row);
    row.push(span);
  }
  return [...rows.values()]
    .sort((a, b) => placeOf(a).map((part, at) => part - placeOf(b)[at]).find(Boolean) ?? 0)
    .map(spans => spanLane(image, spans));
}

/**
 * @param {ProgramImage} image
 * @return {Lane[]} One that stands for its descendants that are not drawn, if it has any.
 */
function hiddenLanes(image) {
  if (!image.hidden) return [];

  const {count, start, end} = image.hidden;
  const name = `${formatCount(count)} more, not drawn`;
  /** @type {Lane['draw']} */
  const draw = zoom => explained(
    makeLane('hidden', image.depth + 1, [make('span', 'name', name)],
             [zoom.sees(start, end) && zoom.place(make('div', 'bar summarised'), start, end)]),
    () => ({title: name, facts: describeStretch(start, end)}));

  return [{image, draw}];
}

/**
 * @param {ProgramImage} image
 * @param {ProgramImage|undefined} next
 */
function onlyExecs(image, next) {
  const BRIEF = 1e6;
  // Every fork has thread states, which are worth no rows if it is over at once.
  const isPlain = image.spans.every(([, , , , , , , , , hasOwnTracks]) =>
                                      hasOwnTracks && image.end - image.start < BRIEF);

  return image.is_fork && next?.follows_exec && next.pid === image.pid && !image.marks.length &&
    isPlain && !image.hidden;
}

/** @param {Run} run */
function lanesOf({images: {rows: images}, path}) {
  /** @type {Map<number, Stretch[]>} */
  const stretches = new Map(images.map(image => [image.number, []]));
  /** @param {?ProgramImage} image */
  const stretchesOf = image => image && stretches.get(image.number) || [];

  for (const stretch of path.rows) stretches.get(stretch.image)?.push(stretch);
  return images.flatMap((image, at) => {
    const fork = at > 0 && onlyExecs(images[at - 1], image) ? images[at - 1] : null;

    if (onlyExecs(image, images[at + 1])) return [];
    return [
      imageLane(image, fork, [...stretchesOf(fork), ...stretchesOf(image)]), ...spanLanes(image),
      ...hiddenLanes(image)
    ];
  });
}
