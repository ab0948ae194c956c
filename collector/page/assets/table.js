// Sortable, searchable tables. Those of before and after are sorted and searched together.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string|number|null} value What it sorts by.
 * @property {(value: number) => string} [format] For a column of numbers.
 * @property {(row: Row) => string} [detail] A longer form, for the tooltip and the search.
 * @property {boolean} [isPath] Its detail is searched only for a word with a slash.
 * @property {string} [hint] What the title means.
 * @property {boolean} [hasBars]
 * @property {boolean} [risesFirst] The first click on a column of numbers puts the least first.
 */

const FIRST_ROW_COUNT = 10;
const MORE_ROW_COUNT = 100;

/**
 * What was not measured comes last either way.
 * @param {string|number|null} left
 * @param {string|number|null} right
 * @param {number} direction
 */
function compareValues(left, right, direction) {
  if (left === null || right === null) return Number(left === null) - Number(right === null);
  return direction * (left < right ? -1 : Number(left > right));
}

/** @template Row */
class TableGroup {
  /**
   * @param {Column<Row>[]} columns The first takes the width that is left.
   * @param {?string} sortedBy The title of a column, or null to keep the rows' order.
   */
  constructor(columns, sortedBy) {
    this.columns = columns;
    this.sortedBy = columns.find(column => column.title === sortedBy);
    this.isReversed = false;
    /** @type {Matcher} */
    this.matches = () => true;
    this.rowCount = FIRST_ROW_COUNT;
    /** @type {{rows: Row[], element: HTMLElement}[]} */
    this.tables = [];
  }

  /** @param {Row[]} rows */
  add(rows) {
    const element = make('div', 'listing');

    this.tables.push({rows, element});
    this.draw();
    return element;
  }

  /** @param {Matcher} matches */
  search(matches) {
    this.matches = matches;
    this.rowCount = FIRST_ROW_COUNT;
    this.draw();
  }

  /** @param {Column<Row>} column */
  sort(column) {
    this.isReversed = column === this.sortedBy && !this.isReversed;
    this.sortedBy = column;
    this.draw();
  }

  /** @param {Column<Row>} column */
  rises(column) {
    return (!column.format || Boolean(column.risesFirst)) !== this.isReversed;
  }

  /** @param {Row[]} rows */
  select(rows) {
    const searched = this.columns.filter(column => !column.format);
    /** @type {(row: Row, isPath: boolean) => string[]} */
    const detailsOf = (row, isPath) =>
      searched.map(column => Boolean(column.isPath) === isPath && column.detail?.(row) || '');
    const found = rows.filter(
      row => this.matches(
        [...searched.map(column => column.value(row)), ...detailsOf(row, false)].join(' '),
        detailsOf(row, true).join(' ')));
    const column = this.sortedBy;

    if (!column) return found;

    const direction = this.rises(column) ? 1 : -1;

    return found.sort((a, b) => compareValues(column.value(a), column.value(b), direction));
  }

  /**
   * @param {Column<Row>} column
   * @param {HTMLElement} listing
   */
  makeHeading(column, listing) {
    const button = makeButton(column.title, () => {
      const scrolled = listing.children[0].scrollLeft;

      this.sort(column);
      listing.children[0].scrollLeft = scrolled;
      listing.querySelector('th[aria-sort]')?.querySelector('button')?.focus();
    });
    const heading = make('th', column.format ? 'number' : 'name', button);

    heading.scope = 'col';
    if (column.hint) button.title = column.hint;
    if (column === this.sortedBy)
      heading.setAttribute('aria-sort', this.rises(column) ? 'ascending' : 'descending');
    return heading;
  }

  /**
   * @param {Column<Row>} column
   * @param {Row} row
   * @param {number} largest In the column, over all the tables.
   */
  makeCell(column, row, largest) {
    const value = column.value(row);

    if (typeof value === 'string') {
      const cell = make('td', 'name', value);

      cell.addEventListener('click', () => cell.classList.add('whole'));
      return explained(cell, () => {
        const detail = column.detail?.(row);
        const isCut = cell.scrollWidth > cell.clientWidth;

        return detail || isCut ? {title: detail || value, facts: []} : null;
      });
    }
    if (value === null || !column.format) {
      return explained(make('td', 'number unknown', '–'),
                       () => ({title: 'Not measured', facts: []}));
    }

    const cell = make('td', column.hasBars ? 'number bars' : 'number', column.format(value));

    if (column.hasBars) cell.style.setProperty('--share', `${value / (largest || 1)}`);
    return cell;
  }

  /**
   * @param {number} found
   * @param {number} all
   * @param {HTMLElement} listing
   */
  makeFooter(found, all, listing) {
    const shown = Math.min(found, this.rowCount);
    const amount = found < all ? `${formatAmount(found, 'match', 'matches')} in ${formatCount(all)}`
                               : formatAmount(all, 'row');
    /** @param {number} rowCount */
    const show = rowCount => () => {
      this.rowCount = rowCount;
      this.draw();
      listing.lastElementChild?.querySelector('button')?.focus(
        {preventScroll: rowCount > FIRST_ROW_COUNT});
    };

    return make('footer', '',
                make('span', '', shown < found ? `${formatCount(shown)} of ${amount}` : amount),
                shown < found && makeButton('Show more', show(this.rowCount + MORE_ROW_COUNT)),
                shown > FIRST_ROW_COUNT && makeButton('Show fewer', show(FIRST_ROW_COUNT)));
  }

  draw() {
    const everyRow = this.tables.flatMap(table => table.rows);
    const largest = this.columns.map(
      column => column.hasBars
        ? everyRow.reduce((most, row) => Math.max(most, Number(column.value(row))), 0)
        : 0);
    /** @param {Row} row */
    const makeRow = row =>
      make('tr', '', ...this.columns.map((column, at) => this.makeCell(column, row, largest[at])));

    for (const {rows, element} of this.tables) {
      const found = this.select(rows);
      const headings = this.columns.map(column => this.makeHeading(column, element));
      const table = make('table', '', make('thead', '', make('tr', '', ...headings)),
                         make('tbody', '', ...found.slice(0, this.rowCount).map(makeRow)));

      fill(element,
           [make('div', 'scroller', table), this.makeFooter(found.length, rows.length, element)]);
    }
  }
}

/**
 * A column of paths, which shows their base names.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => ?TextId} pathOf
 * @return {Column<Row>}
 */
function pathColumn(title, pathOf) {
  return {
    title,
    value: row => baseName(pathOf(row)),
    detail: row => text(pathOf(row)),
    isPath: true
  };
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @return {Column<Row>[]} Those that have a value in some row.
 */
function measuredColumns(columns, rows) {
  return columns.filter(column => rows.some(row => column.value(row) !== null));
}
