// The section that only two files have: what changed in causes and regions, and what joined or
// left.

/** @param {RegionChange} row */
function judgeChange({before, after, is_beyond_noise}) {
  if (before === null) return 'new';
  if (after === null) return 'gone';
  if (is_beyond_noise === null) return 'too few runs';
  if (!is_beyond_noise) return 'within the noise';
  return (after > before ? 'slower' : 'faster') + (describeFailures() ? ', but runs failed' : '');
}

/** @type {Column<RegionChange>[]} */
const REGION_CHANGE_COLUMNS = [
  {title: 'Region', value: row => text(row.name)},
  {title: 'Verdict', hint: 'At 95% confidence for all rows together', value: judgeChange},
  {title: 'Before', value: row => row.before, format: formatTime},
  {title: 'After', value: row => row.after, format: formatTime},
  {
    title: 'Change',
    value: row => (row.after ?? 0) - (row.before ?? 0),
    format: change => formatSigned(change, formatTime),
  },
];

/** @type {Column<CauseChange>[]} */
const CAUSE_CHANGE_COLUMNS = [
  {title: 'Cause', value: row => text(row.name)},
  {title: 'State', value: row => row.state},
  {title: 'Phase', value: row => text(row.phase)},
  ...REGION_CHANGE_COLUMNS.slice(1),
];

/** @type {Column<Newcomer>[]} */
const NEWCOMER_COLUMNS = [
  {title: 'Function', value: row => row.name === null ? `(the whole ${row.kind})` : text(row.name)},
  pathColumn('Binary', row => row.module),
];

/** @type {Column<Newcomer>[]} */
const DOUBTFUL_COLUMNS =
  [...NEWCOMER_COLUMNS, {title: 'The other file', value: row => text(row.doubt)}];

/**
 * @param {Changes} changes
 * @param {number} index Of the side.
 * @param {TableGroup<Newcomer>} group
 * @return {Content[]}
 */
function makeCertainParts(changes, index, group) {
  const lists = [changes.programs[index], changes.libraries[index], changes.functions[index]];
  const [programs, libraries, functions] = lists.map(list => list.total);
  const total = programs + libraries + functions;
  const rows = lists.flatMap(list => list.rows);
  const verb = index ? 'joined' : 'left';
  const isSure = changes.has_calls && !changes.is_partly_blind && !changes.doubtful[index].total;
  const amounts = [
    programs && formatAmount(programs, 'program'),
    changes.has_calls && formatAmount(functions, 'function'),
    changes.has_calls && formatAmount(libraries, 'library', 'libraries'),
  ].flatMap(amount => amount || []);

  if (!total)
    return [make('p', '', `Nothing ${isSure ? '' : 'is known to have '}${verb} start-up.`)];
  return [
    make('p', '', `${amounts.join(', ').replace(/, (?=[^ ]+ [^ ]+$)/, ' and ')} ${verb} start-up.`),
    group.add(rows),
    makeCutNote({total, rows}, 'earliest', 'onset diff --json'),
  ];
}

/**
 * @param {List<Newcomer>} list
 * @param {number} index Of the side.
 * @param {TableGroup<Newcomer>} group
 * @return {Content[]}
 */
function makeDoubtfulParts(list, index, group) {
  if (!list.total) return [];
  return [
    make('p', '',
         `${formatCount(list.total)} seen only in ${SIDE_NAMES[index]} may have run in both.`),
    group.add(list.rows),
    makeCutNote(list, 'earliest', 'onset diff --json'),
  ];
}

/**
 * @param {Changes} changes
 * @param {TableGroup<Newcomer>} certain
 * @param {TableGroup<Newcomer>} doubtful
 * @return {Content[]}
 */
function makeNewcomers(changes, certain, doubtful) {
  const {has_calls, unnamed} = changes;

  return [
    makeColumns((_, index) => [...makeCertainParts(changes, index, certain),
                               ...makeDoubtfulParts(changes.doubtful[index], index, doubtful)]),
    !has_calls &&
      makeAbsence('To see which functions joined or left, record both with `-e calls`.'),
    unnamed > 0 &&
      makeNote(`${formatAmount(unnamed, 'function has', 'functions have')} no name, and no match ` +
               'in the other file.'),
  ];
}

/** @param {Changes} changes */
function makeChangesSection(changes) {
  const causes = new TableGroup(CAUSE_CHANGE_COLUMNS, null);
  const regions = new TableGroup(REGION_CHANGE_COLUMNS, null);
  const newcomers = new TableGroup(NEWCOMER_COLUMNS, null);
  const doubtful = new TableGroup(DOUBTFUL_COLUMNS, null);
  const groups = [causes, regions, newcomers, doubtful];
  const failures = describeFailures();
  const causeParts = changes.causes.total ? [
    causes.add(changes.causes.rows),
    makeCutNote(changes.causes, 'largest changes', 'onset diff --json'),
  ] : [];
  const regionParts = changes.regions.total ? [
    regions.add(changes.regions.rows),
    makeNote('These are mean self times per run, with the largest change first.'),
    makeCutNote(changes.regions, 'largest changes', 'onset diff --json'),
  ] : [];
  const newcomerParts = makeNewcomers(changes, newcomers, doubtful);
  const search =
    makeSearch('Search changes', matches => groups.forEach(group => group.search(matches)));

  return makeSection(
    'Changes', [groups.some(group => group.tables.length) && search],
    failures && make('p', 'warning', `${failures}, which may be the cause of any difference.`),
    ...causeParts, ...regionParts, ...newcomerParts);
}
