// The frame that the sections share, and their standard notes.

const SIDE_NAMES = ['Before', 'After'];

/**
 * @param {string} title
 * @param {Content[]} controls
 * @param {...Content} contents
 */
function makeSection(title, controls, ...contents) {
  const heading = make('header', '', make('h2', '', title), make('div', 'controls', ...controls));
  const section = make('section', '', heading, ...contents);

  section.id = title.toLowerCase().replaceAll(' ', '-');
  return section;
}

/** @param {number} index */
function makeSideBadge(index) {
  return make('span', `badge side-${index}`, SIDE_NAMES[index]);
}

/**
 * A column for each file, headed by its name if there are two.
 * @param {(side: Side, index: number) => Content[]} contentsOf
 */
function makeColumns(contentsOf) {
  const columns = report.sides.map((side, index) => {
    const heading = report.changes && make('h3', '', makeSideBadge(index), text(side.file));

    return make('div', 'column', heading, ...contentsOf(side, index));
  });

  return make('div', 'columns', ...columns);
}

/**
 * Sets what is in backquotes as code.
 * @param {string} sentence
 */
function withCode(sentence) {
  return sentence.split(/`([^`]+)`/).map((part, at) => at % 2 ? make('code', '', part) : part);
}

/**
 * An entry of a legend.
 * @param {string} classes
 * @param {string} label
 */
function makeKey(classes, label) {
  return make('span', 'key', make('span', classes), label);
}

/** @param {string} sentence */
function makeNote(sentence) {
  return make('p', 'note', ...withCode(sentence));
}

/**
 * Stands in for a part that the file has nothing for.
 * @param {string} sentence
 */
function makeAbsence(sentence) {
  return make('p', 'absence', ...withCode(sentence));
}

/**
 * @param {Side} side
 * @return {?string} Why the file has no first calls, if it has none.
 */
function whyNoCalls(side) {
  if (side.functions.total) return null;
  if (!side.runs.with_calls) return 'First calls were not recorded. Record them with `-e calls`.';
  return 'No first call was seen, although `-e calls` was on. The last section says what is missing.';
}

/**
 * @param {Side} side
 * @return {?string} Why the file has no faults, if it has none.
 */
function whyNoFaults(side) {
  if (!side.faults) return 'Page faults were not recorded. Record them with `-e faults`.';
  if (side.faults.sections.total) return null;
  return 'No page fault was sampled, although `-e faults` was on. The last section says what is ' +
    'missing.';
}

/**
 * @param {List<unknown>} list
 * @param {string} which Those that are kept, such as "earliest functions".
 * @param {string} command One that gives them all.
 */
function makeCutNote(list, which, command) {
  return list.rows.length < list.total &&
    makeNote(`This page holds the ${formatCount(list.rows.length)} ${which} of ` +
             `${formatCount(list.total)}. \`${command}\` gives them all.`);
}

/** @param {number} runs */
function makeSumNote(runs) {
  return runs > 1 && makeNote(`The figures are sums over ${formatAmount(runs, 'run')}.`);
}
