// Lists what lies in one chosen square of a map.

/** @type {Column<FaultRow>[]} */
const FAULTED_SYMBOL_COLUMNS = [
  {title: 'Symbol', value: row => text(row.name)},
  {title: 'Minor', value: row => row.minor, format: formatCount},
  {title: 'Major', value: row => row.major, format: formatCount},
];

/**
 * @param {Side} side
 * @param {PageMap} map
 * @param {MapKind} kind
 * @param {number} number
 * @return {Content[]}
 */
function listCell(side, map, kind, number) {
  const start = number * map.cell_bytes;
  /** @param {{address?: ?number, size?: ?number}} row */
  const isInside = ({address = null, size}) =>
    address !== null && address < start + map.cell_bytes && address + (size || 1) > start;

  if (kind === 'calls') {
    const rows = side.functions.rows.filter(row => row.build === map.build && isInside(row));
    const columns = FUNCTION_LISTING.columns.filter(column => column.title !== 'Binary');

    return [
      rows.length > 0 && new TableGroup(columns, 'First call').add(rows),
      makeCutNote(side.functions, 'earliest functions',
                  'onset export --format csv --table functions'),
    ];
  }
  if (!side.faults) return [];

  const rows = side.faults.symbols.rows.filter(row => row.module === map.path && isInside(row) &&
                                                 (kind === 'faults' || row.major));

  return [
    rows.length > 0 && new TableGroup(FAULTED_SYMBOL_COLUMNS, 'Minor').add(rows),
    rows.length > 0 && makeNote('The counts are of whole symbols, also beyond this square.'),
    makeCutNote(side.faults.symbols, 'symbols with the most faults', 'onset faults --json'),
  ];
}

/**
 * A click chooses a square, and the arrow keys step through the coloured ones.
 * @param {HTMLElement} surface Holds the map's strips.
 * @param {PageMap} map
 * @param {(number: number) => void} show
 * @return {(number: number) => void} What a click must call.
 */
function followCellChoice(surface, map, show) {
  const numbers = map.cells.map(([number]) => number);
  let chosen = -1;
  /** @param {number} number */
  const choose = number => show(chosen = number);

  surface.tabIndex = 0;
  surface.setAttribute('role', 'group');
  surface.setAttribute('aria-label', `Pages of ${baseName(map.path)}. Use the arrow keys`);
  followKeys(surface, {
    ArrowRight: () => choose(numbers.find(number => number > chosen) ?? chosen),
    ArrowLeft: () => choose(numbers.filter(number => number < chosen).pop() ?? numbers[0]),
    Home: () => choose(numbers[0]),
    End: () => choose(numbers[numbers.length - 1]),
  });
  return choose;
}
