// Divides a binary's pages into labelled strips, and draws each as a grid.

/**
 * @typedef {object} Strip
 * @property {string} name
 * @property {?number} first The number of its first cell, or null if its place is not known.
 * @property {number} length
 */

/**
 * A trace has the size of a binary's code, but not where that begins.
 * @param {PageMap} map
 * @return {Strip[]}
 */
function stripsOfCode({cells, code_size, cell_bytes}) {
  const first = cells[0][0];
  const length = cells[cells.length - 1][0] + 1 - first;
  const rest = Math.ceil(code_size / cell_bytes) - length;

  return [
    {name: 'called range', first, length},
    ...(rest > 0 ? [{name: 'other code', first: null, length: rest}] : []),
  ];
}

/**
 * Small sections that follow each other share a strip. A page in two strips goes to the later one.
 * @param {PageMap} map
 * @return {Strip[]}
 */
function stripsOfSections({cells, cell_bytes, sections: {rows}}) {
  const LEAST_SHARE = 0.04;
  const LEAST_CELLS = 32;
  const bytes = rows.reduce((sum, section) => sum + section.size, 0);
  const leastSize = Math.max(LEAST_SHARE * bytes, LEAST_CELLS * cell_bytes);
  /** @type {ElfSection[][]} */
  const groups = [];

  for (const section of rows) {
    const last = groups.at(-1);

    if (last && last[0].size < leastSize && section.size < leastSize)
      last.push(section);
    else
      groups.push([section]);
  }

  const lastSection = rows[rows.length - 1];
  const edges = [
    ...groups.map(([section]) => Math.floor(section.address / cell_bytes)),
    Math.max(Math.ceil((lastSection.address + lastSection.size) / cell_bytes),
             cells[cells.length - 1][0] + 1),
  ];

  edges[0] = Math.min(edges[0], cells[0][0]);
  return groups
    .map((group, at) => {
      const largest = group.reduce((most, section) => section.size > most.size ? section : most);
      const name = text(largest.name) + (group.length > 1 ? ` +${group.length - 1}` : '');

      return {name, first: edges[at], length: edges[at + 1] - edges[at]};
    })
    .filter(strip => strip.length > 0);
}

/**
 * @param {PageMap} map
 * @param {MapKind} kind
 * @return {Strip[]}
 */
function stripsOf(map, kind) {
  if (kind === 'calls') return stripsOfCode(map);
  if (map.sections.rows.length) return stripsOfSections(map);
  return [{...stripsOfCode(map)[0], name: 'faulting range'}];
}

/**
 * @typedef {object} Grid How the strips are drawn.
 * @property {number} width In pixels.
 * @property {number} pitch From one cell to the next, in pixels.
 * @property {TimeColours} colours
 */

/**
 * @param {Strip} strip
 * @param {Map<number, Cell>} cells By number.
 * @param {Grid} grid
 * @param {(number: ?number) => Explanation} explainCell
 * @param {(number: number) => void} choose
 * @return {{element: HTMLElement, point: (number: number) => void}} `point` frames a cell.
 */
function makeStripCanvas({name, first, length}, cells, {width, pitch, colours}, explainCell,
                         choose) {
  const LEAST_PITCH_WITH_GAP = 5;
  const perRow = Math.max(Math.floor(width / pitch), 1);
  // Whole pixels of the screen keep the squares sharp at any zoom.
  const step = Math.max(Math.round(pitch * devicePixelRatio), 1);
  const side = step - (pitch < LEAST_PITCH_WITH_GAP ? 0 : Math.ceil(step / 10));
  const canvas = make('canvas', '');

  canvas.width = perRow * step;
  canvas.height = Math.ceil(length / perRow) * step;
  canvas.style.width = `${perRow * pitch}px`;

  const context = canvas.getContext('2d');

  for (let at = 0; context && at < length; at++) {
    const cell = first === null ? undefined : cells.get(first + at);

    context.fillStyle = cell ? colours.colourOf(cell[1]) : colours.blank;
    context.fillRect(at % perRow * step, Math.floor(at / perRow) * step, side, side);
  }

  const frame = make('div', 'frame');
  /** @param {MouseEvent} event */
  const indexAt = ({offsetX, offsetY}) =>
    Math.floor(offsetY / pitch) * perRow + Math.floor(offsetX / pitch);
  /** @param {number} at */
  const isInside = at => at >= 0 && at < length;
  /** @param {number} number */
  const point = number => {
    const at = first === null ? -1 : number - first;

    frame.hidden = !isInside(at);
    frame.style.left = `${at % perRow * pitch}px`;
    frame.style.top = `${Math.floor(at / perRow) * pitch}px`;
  };

  frame.hidden = true;
  frame.style.width = frame.style.height = `${pitch}px`;
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', name);
  canvas.addEventListener('click', event => {
    if (first !== null && isInside(indexAt(event))) choose(first + indexAt(event));
  });
  explained(canvas,
            event => isInside(indexAt(event))
              ? explainCell(first === null ? null : first + indexAt(event))
              : null);
  return {element: make('div', 'grid', canvas, frame), point};
}
