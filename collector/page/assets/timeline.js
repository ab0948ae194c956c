// The section with a waterfall for each file, and the choice of its run.

/**
 * @param {Side} side
 * @param {Run} run
 */
function describeRun(side, run) {
  const {rows} = side.timelines;
  const facts = [
    `Run ${run.number}`,
    formatTime(run.duration - run.waited),
    run.is_median && 'median',
    !run.is_median && run === rows[0] && 'fastest',
    !run.is_median && run === rows.at(-1) && 'slowest',
    run.has_failed && 'failed',
    side.has_other_commands && text(run.command),
  ];

  return facts.filter(Boolean).join(' · ');
}

/**
 * @param {Side} side
 * @param {Run} first
 * @param {(run: Run) => void} choose
 */
function makeRunChoice(side, first, choose) {
  const {rows, total} = side.timelines;
  const select = make('select', '', ...rows.map(run => make('option', '', describeRun(side, run))));
  const summary = rows.length < total &&
    `${rows.length} of the ${formatCount(total)} runs can be drawn, from fastest to slowest.`;

  select.selectedIndex = rows.indexOf(first);
  select.setAttribute('aria-label', 'Run');
  select.addEventListener('change', () => choose(rows[select.selectedIndex]));
  return make('div', 'run-choice', select, summary && makeNote(summary));
}

/**
 * @param {Run} run
 * @return {Content[]} What the waterfall leaves out.
 */
function makeRunNotes(run) {
  const {rows, total} = run.images;
  const spans = rows.reduce((sum, image) => sum + image.spans.length, 0);
  const marks = rows.reduce((sum, image) => sum + image.marks.length, 0);
  const omissions = [
    rows.length < total &&
      `${formatCount(rows.length)} of the ${formatCount(total)} program images are drawn: those ` +
        'that failed, lack something or have marks or regions, then the longest. The charts ' +
        'count all.',
    spans < run.span_count &&
      `The ${formatCount(spans)} longest of ${formatCount(run.span_count)} spans are drawn. ` +
        'The tables count all.',
    run.path.rows.length < run.path.total &&
      `The ${formatCount(run.path.total)} steps of the critical path are joined into ` +
        `${formatCount(run.path.rows.length)}.`,
    marks < run.mark_count &&
      `${formatCount(marks)} of the ${formatCount(run.mark_count)} marks are drawn: the first of ` +
        'each name, and others at even steps.',
  ].filter(Boolean);

  return [
    omissions.length > 0 &&
      makeNote(
        `${omissions.join(' ')} \`onset export --format chrome --run ${run.number}\` gives ` +
        'the whole run.'),
    run.waited > 0 &&
      makeNote(`This run waited ${formatTime(run.waited)} for onset to prepare binaries. The ` +
               'bars include that, and the times beside them do not.'),
  ];
}

function makeTimelineLegend() {
  const images = report.sides.flatMap(side => side.timelines.rows.flatMap(run => run.images.rows));
  const phases = new Set(images.flatMap(image => image.phases.map(([name]) => text(name))));
  const variants = new Set(images.flatMap(image => image.spans.map(span => text(span[6]))));
  const states = Object.entries({
    running: 'running',
    runnable: 'waits for a processor',
    disk: 'disk',
    sleeping: 'asleep',
    blocked: 'waits for something else'
  });

  return images.length > 0 &&
    make('div', 'legend', ...[...phases].map(name => makeKey(`bar ${name}`, name)),
         !phases.size && makeKey('bar main', 'program'),
         images.some(image => image.is_fork) && makeKey('bar fork', 'fork'),
         images.some(image => image.unprobed !== null) && makeKey('bar unprobed', 'not probed'),
         ...states.map(([state, label]) =>
                         variants.has(state) && makeKey(`bar span ${state}`, label)),
         hasAnswer() && makeKey('on-path state-running', 'on the critical path'),
         images.some(image => image.marks.length) && makeKey('mark', 'mark'),
         make('span', 'hint',
              'Drag to zoom. In the tree: ↑ ↓ select, Enter zooms, c copies.' +
                (hasAnswer() ? ' On the path: ← → by time, ↑ ↓ by length.' : '')));
}

function makeTimelineSection() {
  /** @type {Waterfall[]} */
  const waterfalls = [];
  const runsInView = () => waterfalls.map(waterfall => waterfall.run);
  const draw = () => waterfalls.forEach(waterfall => waterfall.draw(runsInView()));
  const zoom = new Zoom(draw);
  const showWhole = () => zoom.reset(Math.max(...runsInView().map(run => run.duration)));

  const hasChoices = report.sides.some(side => side.timelines.total > 1);

  const columns = makeColumns(side => {
    const first = side.timelines.rows.find(run => run.is_median);

    if (!first) {
      return [makeAbsence(`${side.imported ? 'An LLVM profile' : 'This file'} has no processes ` +
                          'and no times. `onset record` records them.')];
    }

    const waterfall = new Waterfall(first, zoom);
    const notes = make('div', '', ...makeRunNotes(first));
    const choice = hasChoices && makeRunChoice(side, first, run => {
                     waterfall.showRun(run);
                     fill(notes, makeRunNotes(run));
                     showWhole();
                   });

    waterfalls.push(waterfall);
    return [choice, waterfall.element, notes];
  });

  const order = make('select', 'order',
                     ...Object.keys(PROCESS_ORDERS)
                       .filter(name => hasAnswer() || name !== BY_PATH)
                       .map(name => make('option', '', name)));
  const search = makeSearch('Command, pid or status', arrange);
  let hasSpans = true;
  const folder = makeButton('Processes only', () => {
    hasSpans = !hasSpans;
    folder.textContent = hasSpans ? 'Processes only' : 'All lanes';
    arrange();
  });

  function arrange() {
    for (const waterfall of waterfalls)
      waterfall.arrange(processFilter(search.value), PROCESS_ORDERS[order.value], hasSpans);
    draw();
  }

  order.setAttribute('aria-label', 'Order of the processes');
  order.addEventListener('change', arrange);
  if (!waterfalls.length) return makeSection('Timeline', [], columns);
  showWhole();
  followWidth(columns, draw);
  return makeSection(
    'Timeline',
    [search, order, runsInView().some(run => run.span_count) && folder, zoom.makeButtons()],
    columns, makeTimelineLegend());
}
