// The top of the page: what ran, its main figures, what limits them, and the advice.

/**
 * @typedef {object} Figure
 * @property {string} title
 * @property {(side: Side) => ?number} value
 * @property {(value: number) => string} format
 * @property {(side: Side) => string} remark
 */

/**
 * @param {?number|undefined} total
 * @param {number} runs
 */
function perRun(total, runs) {
  return typeof total === 'number' && runs ? total / runs : null;
}

/** @param {Side} side */
function describeSpread({duration, runs}) {
  if (!duration) return 'the file has no times';
  if (runs.timed === 1) return 'while traced';
  return `median; ${formatTime(duration.least)} to ${formatTime(duration.most)}`;
}

/**
 * @param {string} title
 * @param {'minor'|'major'} kind
 * @return {Figure}
 */
function faultFigure(title, kind) {
  return {
    title,
    value: side => perRun(side.faults?.[kind], side.runs.with_faults),
    format: formatCount,
    remark: ({faults, runs}) => {
      if (!faults) return 'needs `-e faults`';
      if (faults[kind] === null) return 'could not be sampled';
      return runs.with_faults > 1 ? 'in user mode, per run' : 'in user mode';
    },
  };
}

/** @type {Figure[]} */
const FIGURES = [
  {
    title: 'Time',
    value: side => side.duration && side.duration.median,
    format: formatTime,
    remark: describeSpread,
  },
  {
    title: 'Processes',
    value: side => perRun(side.processes, side.runs.timed),
    format: formatCount,
    remark: ({runs, processes}) => {
      if (!runs.timed) return 'the file has none';
      return runs.timed > 1 ? `per run; ${formatCount(processes)} in all` : 'in one run';
    },
  },
  {
    title: 'First calls',
    value: side => perRun(side.calls, side.runs.with_calls + side.imported),
    format: formatCount,
    remark: ({calls, runs, imported, functions}) => {
      if (calls === null) return runs.with_calls ? 'nothing was probed' : 'needs `-e calls`';

      const unit = runs.with_calls && imported ? 'run or LLVM trace' : 'run';

      return (runs.with_calls + imported > 1 ? `per ${unit}; ` : '') +
        formatAmount(functions.total, 'function');
    },
  },
  faultFigure('Minor faults', 'minor'),
  faultFigure('Major faults', 'major'),
];

/** Such as "After failed in 3 of 10 runs", or empty if no run of either file failed. */
function describeFailures() {
  return report.sides
    .flatMap(
      ({runs: {failed, timed}}, index) => failed
        ? `${SIDE_NAMES[index]} failed in ${formatCount(failed)} of ${formatAmount(timed, 'run')}`
        : [])
    .join(', and ');
}

/**
 * @param {Figure} figure
 * @param {Array<?number>} values
 * @return {Content[]}
 */
function describeChange(figure, [before, after]) {
  if (before === null || after === null) {
    const index = before === null ? 0 : 1;
    const whose = before === after ? '' : `${SIDE_NAMES[index]}: `;

    return withCode(whose + figure.remark(report.sides[index]));
  }
  if (before === after) return ['unchanged'];

  const change =
    before ? formatSigned(after / before - 1, formatPercent) : formatSigned(after, figure.format);
  const verdict = figure === FIGURES[0] && report.changes?.time_ratio?.verdict;

  if (figure === FIGURES[0] && describeFailures())
    return [make('b', '', change), `, but ${describeFailures()}`];
  if (!verdict) return [make('b', '', change)];
  if (verdict === 'no difference') return [make('b', '', change), ', within the noise'];
  return [make('b', verdict, `${change}, ${verdict}`)];
}

/** @param {Figure} figure */
function makeTile(figure) {
  const values = report.sides.map(figure.value);
  const [first, second] = values.map(value => value === null ? '–' : figure.format(value));
  const shown =
    report.changes ? [make('span', 'earlier', `${first} → `), make('span', '', second)] : [first];
  const remark =
    report.changes ? describeChange(figure, values) : withCode(figure.remark(report.sides[0]));

  return make('div', 'tile', make('h3', '', figure.title), make('p', 'figure', ...shown),
              make('p', 'note', ...remark));
}

/** @param {Side} side */
function describeRecording({file, runs, imported, unix_seconds, has_other_commands}) {
  const date = new Date((unix_seconds ?? 0) * 1000).toISOString().slice(0, 16).replace('T', ' ');
  const facts = [
    text(file),
    runs.timed &&
      formatAmount(runs.timed, 'run') + (has_other_commands ? ' of several commands' : ''),
    runs.cold && `${formatCount(runs.cold)} cold`,
    runs.partly_cold && `${formatCount(runs.partly_cold)} partly cold`,
    imported && `${formatAmount(imported, 'trace')} from LLVM profiles`,
    unix_seconds && `${date} UTC`,
  ];

  return facts.filter(Boolean).join(' · ');
}

/** @param {Side} side */
function titleOf(side) {
  return text(side.command) || text(side.file);
}

/**
 * @param {Side} side
 * @return {string[]} What a reader must know before trusting the figures.
 */
function findWarnings(side) {
  const {failed, partial, delayed, timed} = side.runs;
  /** @param {number} count */
  const runs = count => timed === 1 ? 'The run' : `${formatCount(count)} of the runs`;
  const warnings = describeLosses(side);

  if (partial)
    warnings.push(
      `${runs(partial)} survived only in part, so the times and counts may be too low.`);
  if (side.gaps.total) warnings.push('Some processes or binaries were not fully traced.');
  for (const gap of side.gaps.rows.filter(({kind}) => kind === 'low coverage').slice(0, 3))
    warnings.push(`${baseName(gap.path)}: ${text(gap.reason)}.`);
  if (failed) warnings.push(`${runs(failed)} failed.`);
  if (delayed)
    warnings.push(
      `${runs(delayed)} waited for onset to prepare binaries, which the times leave out.`);
  return warnings;
}

/**
 * @param {Side} side
 * @param {number} index
 */
function makeWarning(side, index) {
  const warnings = findWarnings(side);
  const link = make('a', '', 'What is missing');

  link.href = '#missing';
  return warnings.length > 0 &&
    make('p', 'warning', report.changes && makeSideBadge(index), `${warnings.join(' ')} `,
         isIncomplete(side) && link);
}

/** @param {Changes} changes */
function makeComparisonNotes({time_ratio}) {
  const [before, after] = report.sides.map(
    ({runs, answer}) => [runs.with_calls, runs.with_faults, runs.cold + runs.partly_cold, answer]
                          .map(Boolean));
  const isTimed = report.sides.every(side => side.duration);
  const bounds = time_ratio?.low && time_ratio.high &&
    [time_ratio.low, time_ratio.high].map(ratio => formatSigned(ratio - 1, formatPercent));
  const doubt = report.sides.some(side => side.runs.partial)
    ? 'Parts of runs cannot tell whether the time changed.'
    : 'One run cannot tell a change from noise: record both with `-r 10`.';
  const interval =
    bounds ? `With 95% confidence the time changed by ${bounds.join(' to ')}.` : doubt;
  const certainty = describeFailures()
    ? 'A run that failed may not have done its work, so the times give no verdict.'
    : interval;

  return [
    isTimed &&
      makeNote(`Times are medians, and counts are means per run. ${certainty} These runs were ` +
               'traced and not interleaved; `onset compare` is the better clock.'),
    isTimed && `${before}` !== `${after}` &&
      make('p', 'warning',
           ...withCode('The two were recorded with different `-e` or `--cold`, which itself ' +
                       'changes times and faults.')),
  ];
}

function makeSummary() {
  const titles = report.sides.map(
    (side, index) =>
      make('div', 'column',
           explained(make('h1', '', report.changes && makeSideBadge(index), titleOf(side)),
                     () => ({title: titleOf(side), facts: []})),
           make('p', 'note', describeRecording(side))));

  // Empty tiles would push the answer off the screen.
  const figures =
    FIGURES.filter(({value}) => !hasAnswer() || report.sides.some(side => value(side) !== null));

  return make('header', 'summary', make('div', 'columns', ...titles),
              make('div', 'tiles', ...figures.map(makeTile)),
              ...(report.changes ? makeComparisonNotes(report.changes) : []),
              ...report.sides.map(makeWarning));
}

/** @param {{text: TextId}} advice */
function makeAdviceItem(advice) {
  const [headline, ...evidence] = text(advice.text).split(/(?<=\.) /);

  const flagsQuoted = evidence.join(' ').replace(/(?<=[ (])-[\w,-]+/g, '`$&`');

  return make('li', '', make('strong', '', headline), ' ', ...withCode(flagsQuoted));
}

function makeAdviceSection() {
  return makeSection(
    'Fault advice', [], makeColumns(side => {
      const absence = whyNoFaults(side);

      if (absence || !side.faults)
        return [makeAbsence(`The advice rests on page faults. ${absence}`)];
      return [
        make('ul', 'advice', ...side.faults.advice.rows.map(makeAdviceItem)),
        makeCutNote(side.faults.advice, 'weightiest pieces of advice', 'onset faults'),
        makeSumNote(side.runs.with_faults),
        ...side.faults.notes.rows.map(note => makeNote(text(note.text))),
      ];
    }));
}
