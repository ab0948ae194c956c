// The section with a map of each binary's pages.

/** @type {Record<MapKind, string>} */
const MAP_TITLES = {
  calls: 'First call',
  faults: 'First fault',
  major: 'First major fault',
};

/** @type {Record<MapKind, {verb: string, counted: string, meaning: string}>} */
const MAP_WORDS = {
  calls: {
    verb: 'hold a called function',
    counted: 'Called functions',
    meaning: 'A coloured page holds part of a function that was called. The fewer they are and ' +
      'the closer together, the less a cold start reads.',
  },
  faults: {
    verb: 'took a fault',
    counted: 'Faults',
    meaning: 'A coloured page took a fault. That is not every page that was used: the kernel ' +
      'maps the neighbours of a faulting page too.',
  },
  major: {
    verb: 'took a major fault',
    counted: 'Major faults',
    meaning: 'A coloured page took a fault that waited for the disk. That is not every page that ' +
      'was read or used: the kernel reads far ahead of it.',
  },
};

const PAGE_BYTES = 4096;
const FIRST_MAP_COUNT = 3;

/**
 * @param {PageMap} map
 * @param {MapKind} kind
 * @param {?number} number
 * @param {Cell|undefined} cell
 * @return {Explanation}
 */
function explainCell(map, kind, number, cell) {
  if (number === null)
    return {title: 'Code before the first or after the last called function', facts: []};

  const start = number * map.cell_bytes;
  const sections = map.sections.rows.filter(({address, size}) => address < start + map.cell_bytes &&
                                              address + size > start);

  return {
    title: `${baseName(map.path)} at 0x${start.toString(16)}`,
    facts: [
      sections.length > 0 && ['Section', sections.map(section => text(section.name)).join(' ')],
      [MAP_WORDS[kind].counted, formatCount(cell ? cell[2] : 0)],
      cell ? [MAP_TITLES[kind], `${formatTime(cell[1])} after exec`] : false,
      cell && cell[3] !== null ? ['In', text(cell[3])] : false,
    ],
  };
}

/** @param {Strip[]} strips */
function countCells(strips) {
  return strips.reduce((sum, strip) => sum + strip.length, 0);
}

/**
 * @param {Side} side
 * @param {PageMap} map
 * @param {MapKind} kind
 * @param {Grid} grid
 */
function makeMap(side, map, kind, grid) {
  const cells = new Map(map.cells.map(cell => [cell[0], cell]));
  const strips = stripsOf(map, kind);
  const all = countCells(strips);
  const unit = map.cell_bytes === PAGE_BYTES ? 'pages' : `blocks of ${formatSize(map.cell_bytes)}`;
  const amount =
    `${formatCount(cells.size)} of ${formatCount(all)} ${unit} ${MAP_WORDS[kind].verb}`;
  const name =
    explained(make('strong', '', baseName(map.path)), () => ({title: text(map.path), facts: []}));
  const surface = make('div', '');
  const details = make('div', 'details');
  /** @param {?number} number */
  const explain = number => explainCell(map, kind, number, cells.get(number ?? -1));
  const choose = followCellChoice(surface, map, number => {
    const explanation = explain(number);

    canvases.forEach(canvas => canvas.point(number));
    fill(details, [
      make('strong', '', explanation.title), makeFacts(explanation),
      ...listCell(side, map, kind, number)
    ]);
  });
  const canvases = strips.map(strip => makeStripCanvas(strip, cells, grid, explain, choose));

  details.setAttribute('aria-live', 'polite');
  fill(surface, strips.map((strip, at) => {
    const label = make('div', 'label', make('span', 'name', strip.name),
                       make('span', 'amount', formatSize(strip.length * map.cell_bytes)));

    return make('div', 'strip', label, canvases[at].element);
  }));
  return make('figure', 'map', make('figcaption', '', name, ` ${amount}`), surface, details);
}

/**
 * @param {Side} side
 * @param {MapKind} kind
 */
function whyNoMaps(side, kind) {
  if (kind === 'calls') {
    return whyNoCalls(side) ??
      'An LLVM profile has no addresses, so there is no map. `onset record` records them.';
  }
  return whyNoFaults(side) ??
    (kind === 'major' ? 'No binary took a major fault. `--cold` records a start from the disk.'
                      : 'No fault fell in a binary.');
}

/**
 * Every map has squares of one size, so that areas can be compared. The largest map sets it.
 * @param {PageMap[]} maps
 * @param {MapKind} kind
 * @param {number} width
 */
function choosePitch(maps, kind, width) {
  const HEIGHT = 330;
  const LEAST = 2;
  const MOST = 14;
  const cellCount = Math.max(1, ...maps.map(map => countCells(stripsOf(map, kind))));

  return Math.max(LEAST, Math.min(Math.round(Math.sqrt(width * HEIGHT / cellCount)), MOST));
}

/**
 * The style sheet decides how wide a strip's grid may be.
 * @param {HTMLElement} holder
 */
function measureGridWidth(holder) {
  const room = make('div', '');

  holder.append(make('div', 'strip', make('div', 'label'), room));
  return room.clientWidth;
}

function makePagesSection() {
  const holders = report.sides.map(() => make('div', ''));
  const columns = makeColumns((_, index) => [holders[index]]);
  const legend = make('div', 'map-legend');
  const hasAny = /** @param {MapKind} kind */ kind =>
    report.sides.some(side => side.maps[kind].total);
  /** @type {MapKind} */
  let kind = !hasAny('calls') && hasAny('faults') ? 'faults' : 'calls';
  let showsAll = false;

  /**
   * @param {Side} side
   * @param {Grid} grid
   */
  function makeMaps(side, grid) {
    const list = side.maps[kind];
    const shown = showsAll ? list.rows : list.rows.slice(0, FIRST_MAP_COUNT);
    const more = formatAmount(list.rows.length - shown.length, 'more binary', 'more binaries');
    const toggle = makeButton(showsAll ? 'Show fewer' : `Show ${more}`, () => {
      showsAll = !showsAll;
      draw();
    });

    if (!list.total) return [makeAbsence(whyNoMaps(side, kind))];
    return [
      ...shown.map(map => makeMap(side, map, kind, grid)),
      list.rows.length > FIRST_MAP_COUNT && toggle,
      makeCutNote(list, 'maps', 'onset export --format csv'),
    ];
  }

  function draw() {
    if (!columns.isConnected) return;

    const maps = report.sides.flatMap(side => side.maps[kind].rows);
    const width = measureGridWidth(holders[0]);
    const grid = {width, pitch: choosePitch(maps, kind, width), colours: new TimeColours(maps)};
    const meaning =
      makeNote(`Each square is a page, in order of address. ${MAP_WORDS[kind].meaning} ` +
               'All runs count, and the colour is the earliest time since exec. Click a ' +
               'square to list what is in it.');

    report.sides.forEach((side, index) => fill(holders[index], makeMaps(side, grid)));
    fill(legend, maps.length ? [meaning, grid.colours.makeLegend()] : []);
  }

  const choice = makeChoice(MAP_TITLES, kind, chosen => {
    kind = chosen;
    draw();
  });

  followWidth(columns, draw);
  addEventListener(THEME_EVENT, draw);
  return makeSection('Pages', [choice], legend, columns);
}
