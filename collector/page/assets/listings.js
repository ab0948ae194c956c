// The sections that are tables: functions, faults, regions, programs and binaries.

/**
 * @template Row
 * @typedef {object} Listing
 * @property {Column<Row>[]} columns Those without any value are left out.
 * @property {?string} sortedBy
 * @property {(side: Side) => List<Row>|string} listOf Or why there is none.
 * @property {(side: Side, list: List<Row>) => Content[]} notesOf
 * @property {(side: Side) => Content} [totalsOf] Shown even where there is no list.
 */

/**
 * @template Row
 * @param {Listing<Row>} listing
 */
function makeListing({columns, sortedBy, listOf, notesOf, totalsOf}) {
  const lists = report.sides.map(listOf);
  const rows = lists.flatMap(list => typeof list === 'string' ? [] : list.rows);
  const group = new TableGroup(measuredColumns(columns, rows), sortedBy);
  const element = makeColumns((side, index) => {
    const list = lists[index];
    const parts = typeof list === 'string' ? [makeAbsence(list)]
                                           : [group.add(list.rows), ...notesOf(side, list)];

    return [...parts, totalsOf?.(side) ?? null];
  });

  return {group, element, hasRows: rows.length > 0};
}

/**
 * @template Row
 * @param {string} title
 * @param {Listing<Row>} listing
 */
function makeListingSection(title, listing) {
  const {group, element, hasRows} = makeListing(listing);
  const search = makeSearch(`Search ${title.toLowerCase()}`, matches => group.search(matches));

  return makeSection(title, [hasRows && search], element);
}

/** @type {Listing<FunctionRow>} */
const FUNCTION_LISTING = {
  columns: [
    {title: 'Function', value: row => text(row.name)},
    pathColumn('Binary', row => row.module),
    {
      title: 'First call',
      hint: 'The time since exec, in the trace that called it soonest',
      value: row => row.time,
      format: formatTime,
      risesFirst: true,
    },
    {
      title: 'Order',
      hint: 'Its earliest place among the first calls of a trace',
      value: row => row.position,
      format: formatCount,
      risesFirst: true,
    },
    {
      title: 'Thread',
      hint: 'The thread that called it soonest',
      value: row => row.thread ?? null,
      format: thread => thread ? String(thread) : 'main',
      risesFirst: true,
    },
    {title: 'Size', value: row => row.size, format: formatSize},
    {
      title: 'Traces',
      hint: 'How many started programs called it',
      value: row => row.traces,
      format: formatCount,
    },
  ],
  sortedBy: 'First call',
  listOf: side => whyNoCalls(side) ?? side.functions,
  notesOf: (_, list) => [makeCutNote(list, 'earliest functions',
                                     'onset export --format csv --table functions')],
};

/** @type {Record<FaultView, string>} */
const FAULT_VIEWS = {
  sections: 'Section',
  symbols: 'Symbol',
  instructions: 'Caused by',
  phases: 'Phase',
  programs: 'Program',
};

/** @param {Side} side */
function makeKernelNote({faults}) {
  if (!faults || faults.kernel_minor === null || faults.kernel_major === null) return null;

  const unknown = formatAmount(faults.uncounted, 'process', 'processes');

  return makeNote(
    `The kernel counted ${faults.uncounted ? 'at least ' : ''}` +
    `${formatCount(faults.kernel_minor)} minor and ` +
    `${formatCount(faults.kernel_major)} major faults, with those inside system calls and the ` +
    `probe's own${faults.in_probe ? ` ${formatCount(faults.in_probe)}` : ''}.` +
    (faults.uncounted ? ` Its counts are unknown for ${unknown}, where only samples count.` : ''));
}

/**
 * @param {FaultView} view
 * @return {Listing<FaultRow>}
 */
function faultListing(view) {
  /** @type {Column<FaultRow>} */
  const nameColumn = view === 'programs' ? pathColumn('Program', row => row.name)
                                         : {title: FAULT_VIEWS[view], value: row => text(row.name)};
  /** @type {Column<FaultRow>[]} */
  const places =
    view === 'programs' || view === 'phases' ? [] : [pathColumn('Binary', row => row.module)];

  return {
    columns: [
      nameColumn,
      ...places,
      {title: 'Minor', value: row => row.minor, format: formatCount, hasBars: true},
      {title: 'Major', value: row => row.major, format: formatCount, hasBars: true},
    ],
    sortedBy: view === 'phases' ? null : 'Minor',
    listOf: side => whyNoFaults(side) ?? side.faults?.[view] ?? '',
    notesOf: (side, list) => [makeCutNote(list, 'rows with the most faults', 'onset faults --json'),
                              makeSumNote(side.runs.with_faults),
  ],
    totalsOf: makeKernelNote,
  };
}

function makeFaultsSection() {
  const holder = make('div', '');
  /** @type {Matcher} */
  let matches = () => true;
  /** @type {TableGroup<FaultRow>} */
  let group;

  const choice = makeChoice(FAULT_VIEWS, 'sections', view => {
    const listing = makeListing(faultListing(view));

    group = listing.group;
    group.search(matches);
    fill(holder, [listing.element]);
  });
  const search = makeSearch('Search faults', newMatches => group.search(matches = newMatches));

  return makeSection('Faults', report.sides.every(whyNoFaults) ? [] : [search, choice], holder);
}

/** @param {RegionRow[]} rows */
function makeCountersNote(rows) {
  const counters = /** @type {const} */ (['user_ns', 'mem_bytes', 'instructions']);

  return counters.some(counter => rows.every(row => row[counter] === null)) &&
    makeNote('`--counters cpu,mem,instr` records all the columns that the machine allows.');
}

/** @type {Listing<RegionRow>} */
const REGION_LISTING = {
  columns: [
    {title: 'Region', value: row => text(row.name), detail: row => text(row.description)},
    {
      title: 'Self',
      hint: 'Without the regions inside it. An activity is a part of its region\'s',
      value: row => row.self,
      format: formatTime,
      hasBars: true,
    },
    {title: 'Total', value: row => row.wall, format: formatTime},
    {title: 'Count', value: row => row.count, format: formatCount},
    {title: 'User', value: row => row.user_ns, format: formatTime},
    {title: 'System', value: row => row.sys_ns, format: formatTime},
    {title: 'Minor', hint: 'Minor faults', value: row => row.minor_faults, format: formatCount},
    {title: 'Major', hint: 'Major faults', value: row => row.major_faults, format: formatCount},
    {
      title: 'Memory',
      value: row => row.mem_bytes,
      format: bytes => formatSigned(bytes, formatSize)
    },
    {title: 'Instructions', value: row => row.instructions, format: formatCount},
  ],
  sortedBy: 'Self',
  listOf: side => side.regions.total
    ? side.regions
    : 'The file has no regions. They need no flag: put `ONSET_REGION` in the program, or ' +
      '`onset span NAME -- COMMAND` in a script.',
  notesOf:
    (side,
     list) => [makeCutNote(list, 'rows with the most self time', 'onset timers --format json'),
               makeSumNote(side.runs.timed),
               list.rows.some(row => row.left_open) &&
                 makeNote(
                   'Some regions never ended, and count up to the end of what was around them.'),
               makeCountersNote(list.rows),
],
};

/** @type {Listing<ImportRow>} */
const IMPORT_LISTING = {
  columns: [
    {
      title: 'Import',
      value: row => shortImportName(row.name),
      detail: row => text(row.name),
      isPath: true
    },
    pathColumn('Program', row => row.program),
    {
      title: 'Self',
      hint: 'Without the imports inside it',
      value: row => row.self,
      format: formatTime,
      hasBars: true
    },
    {title: 'Total', value: row => row.wall, format: formatTime},
    {title: 'Count', value: row => row.count, format: formatCount},
    {title: 'Failed', value: row => row.failures, format: formatCount},
  ],
  sortedBy: 'Self',
  listOf: side => side.imports.total
    ? side.imports
    : 'The file has no imports. `-e imports` records those of Python and Node.',
  notesOf: (side, list) => [makeCutNote(list, 'imports with the most self time',
                                        'onset export --format csv --table imports'),
                            makeSumNote(side.runs.timed)],
};

/** @type {Listing<MarkRow>} */
const MARK_LISTING = {
  columns: [
    {title: 'Mark', value: row => text(row.name)},
    {
      title: 'Reached',
      hint: 'When a run first reached it: the median of the runs',
      value: row => row.median,
      format: formatTime,
      risesFirst: true,
    },
    {title: 'Earliest', value: row => row.least, format: formatTime, risesFirst: true},
    {title: 'Latest', value: row => row.most, format: formatTime},
    {title: 'Runs', hint: 'How many reached it', value: row => row.runs, format: formatCount},
    {title: 'Count', hint: 'In all runs', value: row => row.count, format: formatCount},
  ],
  sortedBy: 'Reached',
  listOf: side => side.marks.total
    ? side.marks
    : 'The file has no marks. They need no flag: call `onset_mark` in the program, or ' +
      '`onset mark NAME` in a script.',
  notesOf:
    (_, list) => [makeCutNote(list, 'earliest marks', 'onset export --format csv --table marks')],
};

/** @type {Listing<ProgramRow>} */
const PROGRAM_LISTING = {
  columns: [
    pathColumn('Program', row => row.exe),
    {title: 'Execs', value: row => row.execs, format: formatCount, hasBars: true},
    {title: 'Forks', value: row => row.forks, format: formatCount},
    {title: 'Failed', value: row => row.failures, format: formatCount},
    {
      title: 'Median',
      hint: 'The median time of an exec',
      value: row => row.median,
      format: formatTime
    },
    {title: 'p99', hint: 'Its 99th percentile', value: row => row.p99, format: formatTime},
    {
      title: 'Calls',
      hint: 'The median of its first calls',
      value: row => row.calls,
      format: formatCount
    },
  ],
  sortedBy: 'Execs',
  listOf: side =>
    side.runs.timed ? side.programs : 'The file has no processes. `onset record` records them.',
  notesOf: (_, list) => [makeCutNote(list, 'most started programs', 'onset show --programs')],
};

/** @type {Listing<ModuleRow>} */
const MODULE_LISTING = {
  columns: [
    pathColumn('Binary', row => row.path),
    {title: 'Called', value: row => row.called, format: formatCount, hasBars: true},
    {
      title: 'Armed',
      hint: 'Functions whose first call would be seen',
      value: row => row.armed,
      format: formatCount
    },
    {
      title: 'Skipped',
      hint: 'Functions that were unsafe to arm',
      value: row => row.skipped,
      format: formatCount
    },
    {title: 'Code', value: row => row.code_size, format: formatSize},
    {
      title: 'Covered',
      hint: 'The share of its code that lies in armed functions',
      value: row => row.covered_size === null ? null : row.covered_size / (row.code_size || 1),
      format: formatPercent,
      risesFirst: true,
    },
  ],
  sortedBy: 'Called',
  listOf: side => side.modules.total ? side.modules : whyNoCalls(side) ?? '',
  notesOf: (_, list) => [makeCutNote(list, 'first binaries', 'onset show')],
};
