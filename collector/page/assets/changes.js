// The section that only two files have: what changed in the regions, and what joined or left.

/** @param {RegionChange} row */
function judgeChange({before, after, is_beyond_noise}) {
  if (before === null) return 'new';
  if (after === null) return 'gone';
  if (is_beyond_noise === null) return 'too few runs';
  if (!is_beyond_noise) return 'within the noise';
  return after > before ? 'slower' : 'faster';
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

/** @type {Column<Newcomer>[]} */
const NEWCOMER_COLUMNS = [
  {title: 'Function', value: row => row.name === null ? '(the whole library)' : text(row.name)},
  pathColumn('Binary', row => row.module),
];

/**
 * @param {Changes} changes
 * @param {TableGroup<Newcomer>} group
 * @return {Content[]}
 */
function makeNewcomers({has_calls, functions, libraries, unnamed}, group) {
  if (!has_calls)
    return [makeAbsence('To see which functions joined or left, record both with `-e calls`.')];

  const columns = makeColumns((_, index) => {
    const rows = [...libraries[index].rows, ...functions[index].rows];
    const total = libraries[index].total + functions[index].total;
    const amount = `${formatAmount(functions[index].total, 'function')} and ` +
      formatAmount(libraries[index].total, 'library', 'libraries');

    if (!total) return [make('p', '', `Nothing ${index ? 'joined' : 'left'} start-up.`)];
    return [
      make('p', '', `${amount} ${index ? 'joined' : 'left'} start-up.`),
      group.add(rows),
      makeCutNote({total, rows}, 'earliest', 'onset diff --json'),
    ];
  });

  return [
    columns,
    unnamed > 0 &&
      makeNote(`${formatAmount(unnamed, 'function has', 'functions have')} no name, and no match ` +
               'in the other file.'),
  ];
}

/** @param {Changes} changes */
function makeChangesSection(changes) {
  const regions = new TableGroup(REGION_CHANGE_COLUMNS, null);
  const newcomers = new TableGroup(NEWCOMER_COLUMNS, null);
  const regionParts = changes.regions.total ? [
    regions.add(changes.regions.rows),
    makeNote('These are mean self times per run, with the largest change first.'),
    makeCutNote(changes.regions, 'largest changes', 'onset diff --json'),
  ] : [];
  const newcomerParts = makeNewcomers(changes, newcomers);
  const search = makeSearch('Search changes', matches => {
    regions.search(matches);
    newcomers.search(matches);
  });

  return makeSection('Changes', [regions.tables.length + newcomers.tables.length > 0 && search],
                     ...regionParts, ...newcomerParts);
}
