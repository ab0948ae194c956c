// One run against time: the axis, its marks and charts, and the process tree, which scrolls.

const LANE_HEIGHT = 22;
const FIRST_LANES_IN_VIEW = 20;
const MOST_LANES_IN_VIEW = 300;

class Waterfall {
  static count = 0;

  /**
   * @param {Run} run
   * @param {Zoom} zoom
   */
  constructor(run, zoom) {
    this.run = run;
    this.zoom = zoom;
    this.id = `waterfall-${Waterfall.count++}`;
    this.lanes = lanesOf(run);
    this.isWanted = processFilter('');
    this.order = PROCESS_ORDERS['As a tree'];
    this.hasSpans = true;
    this.shownLanes = this.lanes;
    this.lanesInView = FIRST_LANES_IN_VIEW;
    /** @type {?ProgramImage} */
    this.selected = null;
    this.plot = make('div', 'plot');
    this.head = make('div', 'head');
    this.body = make('div', 'body');
    this.scroller = make('div', 'tree', this.body);
    this.position = make('span', '');
    this.toggle = makeButton('', () => this.toggleHeight());
    this.details = make('div', 'details');
    this.path = new PathLane(zoom, stretch => this.selectStretch(stretch));
    this.path.showRun(run);

    const figure =
      make('figure', 'waterfall', this.plot, this.head, this.path.element, this.scroller);

    this.element =
      make('div', 'listing', figure, make('footer', '', this.position, this.toggle), this.details);
    this.element.style.setProperty('--lane-height', `${LANE_HEIGHT}px`);
    this.details.setAttribute('aria-live', 'polite');
    this.scroller.tabIndex = 0;
    this.scroller.setAttribute('role', 'listbox');
    this.scroller.setAttribute('aria-label', 'Processes');
    this.scroller.addEventListener('scroll', () => this.drawTree());
    this.followReader();
    zoom.followDrags(figure, this.plot);
  }

  followReader() {
    const {scroller, zoom} = this;

    followKeys(scroller, {
      ArrowDown: () => this.step(1),
      ArrowUp: () => this.step(-1),
      PageDown: () => this.step(FIRST_LANES_IN_VIEW),
      PageUp: () => this.step(-FIRST_LANES_IN_VIEW),
      Home: () => this.step(-Infinity),
      End: () => this.step(Infinity),
      Enter: () => this.zoomToSelected(),
      Escape: () => this.select(null),
      ArrowLeft: () => zoom.nudge(-0.5, -0.5),
      ArrowRight: () => zoom.nudge(0.5, 0.5),
      ...zoom.keys(),
      c: () => this.details.querySelector('.copy')?.dispatchEvent(new Event('click')),
    });
    scroller.addEventListener('click', event => {
      const row = Math.floor((event.clientY - this.body.getBoundingClientRect().top) / LANE_HEIGHT);

      this.select(this.shownLanes[row]?.image ?? null);
    });
    scroller.addEventListener('dblclick', () => this.zoomToSelected());
  }

  /** @param {Run} run */
  showRun(run) {
    this.run = run;
    this.lanes = lanesOf(run);
    this.path.showRun(run);
    this.select(null);
    this.arrange(this.isWanted, this.order, this.hasSpans);
  }

  /**
   * @param {(image: ProgramImage) => boolean} isWanted
   * @param {?(image: ProgramImage) => string|number|null} order
   * @param {boolean} hasSpans
   */
  arrange(isWanted, order, hasSpans) {
    this.hasSpans = hasSpans;
    this.isWanted = isWanted;
    this.order = order;
    this.shownLanes =
      this.lanes.filter(lane => isWanted(lane.image) && (hasSpans || !lane.isOfSpans));
    // The sort is stable, so the lanes of one image stay together.
    if (order) this.shownLanes.sort((a, b) => compareValues(order(a.image), order(b.image), 1));
    this.scroller.classList.toggle('flat', order !== null);
    this.scroller.scrollTop = 0;
    if (!this.shownLanes.some(({image}) => image === this.selected)) this.select(null);
  }

  /** @param {?ProgramImage} image */
  select(image) {
    this.selected = image;
    fill(this.details, image ? describeProcess(image, () => this.zoomToSelected()) : []);
    this.markSelection();
  }

  /** @param {number} distance In processes. */
  step(distance) {
    const own = this.shownLanes.filter(lane => lane.isOwn);
    const at = own.findIndex(({image}) => image === this.selected);
    const lane = own[Math.max(0, Math.min(at + distance, own.length - 1))];

    if (!lane) return;
    this.reveal(lane);
    this.body.querySelector('[aria-selected=true]')?.scrollIntoView({block: 'nearest'});
  }

  /** @param {?Stretch} stretch */
  selectStretch(stretch) {
    const lane = this.shownLanes.find(({image}) => image.number === stretch?.image);
    const facts = stretch && explainStretch(stretch);

    if (lane)
      this.reveal(lane);
    else
      this.select(null);
    fill(this.details, facts ? [make('strong', '', facts.title), makeFacts(facts)] : []);
  }

  /** @param {Lane} lane */
  reveal(lane) {
    const top = this.shownLanes.indexOf(lane) * LANE_HEIGHT;
    const {scroller} = this;

    scroller.scrollTop =
      Math.max(Math.min(scroller.scrollTop, top), top + LANE_HEIGHT - scroller.clientHeight);
    this.select(lane.image);
    this.drawTree();
  }

  zoomToSelected() {
    if (this.selected) this.zoom.show(this.selected.start, this.selected.end);
  }

  toggleHeight() {
    this.lanesInView =
      this.lanesInView === FIRST_LANES_IN_VIEW ? MOST_LANES_IN_VIEW : FIRST_LANES_IN_VIEW;
    this.zoom.draw();
    if (this.lanesInView === FIRST_LANES_IN_VIEW) this.toggle.scrollIntoView({block: 'nearest'});
  }

  /** It keeps the elements, since a double click needs the one that its first click was on. */
  markSelection() {
    const row = this.shownLanes.findIndex(lane => lane.isOwn && lane.image === this.selected);
    const id = row < 0 ? '' : `${this.id}-${row}`;

    this.scroller.setAttribute('aria-activedescendant', id);
    for (const option of this.body.querySelectorAll('[role=option]'))
      option.setAttribute('aria-selected', `${option.id === id}`);
  }

  /**
   * @param {number} row
   * @param {number} width
   */
  makeRow(row, width) {
    const lane = this.shownLanes[row];
    const element = lane.draw(this.zoom, width);

    element.id = `${this.id}-${row}`;
    element.setAttribute('role', lane.isOwn ? 'option' : 'presentation');
    return element;
  }

  /** Only the lanes in view exist as elements, so a tree of thousands scrolls as one of ten. */
  drawTree() {
    const SPARE_LANES = 5;
    const count = this.shownLanes.length;
    const top = Math.round(this.scroller.scrollTop / LANE_HEIGHT);
    const end = Math.min(top + this.lanesInView, count);
    const first = Math.max(top - SPARE_LANES, 0);
    const length = Math.min(end + SPARE_LANES, count) - first;
    const width = this.plot.clientWidth;

    this.body.style.paddingTop = `${first * LANE_HEIGHT}px`;
    fill(this.body,
         count ? Array.from({length}, (_, at) => this.makeRow(first + at, width))
               : [makeNote('No process that is drawn matches.')]);
    this.markSelection();
    this.position.textContent = count > this.lanesInView
      ? `Rows ${formatCount(top + 1)} to ${formatCount(end)} of ${formatCount(count)}`
      : formatAmount(count, 'row');
    this.toggle.hidden = count <= FIRST_LANES_IN_VIEW;
    this.toggle.textContent = this.lanesInView > FIRST_LANES_IN_VIEW ? 'Show fewer'
      : count > MOST_LANES_IN_VIEW                                   ? 'Show more'
                                                                     : 'Show all';
  }

  /** @param {Mark[][]} groups */
  makeMarksLane(groups) {
    const {zoom} = this;
    const shapes = groups.flatMap((group, at) => {
      const [name, time] = group[0];
      const label = text(name) + (group.length > 1 ? ` +${formatCount(group.length - 1)}` : '');
      const later = groups[at + 1]?.[0][1] ?? zoom.end;
      const goesLeft = !at && time - zoom.start > later - time;

      return [
        goesLeft ? zoom.place(make('div', 'mark-name left', label), zoom.start, time)
                 : zoom.place(make('div', 'mark-name', label), time, later),
        makeMark(group, zoom),
      ];
    });
    const labels =
      [make('span', 'name', 'Marks'), make('span', 'amount', formatCount(this.run.mark_count))];

    return makeLane('marks', 0, labels, shapes);
  }

  /** @param {Run[]} runs All that are in view. */
  draw(runs) {
    const MOST_MARK_LINES = 30;
    const {zoom, run, scroller} = this;

    scroller.style.maxHeight = `${this.lanesInView * LANE_HEIGHT}px`;
    this.body.style.height = `${Math.max(this.shownLanes.length, 1) * LANE_HEIGHT}px`;
    this.element.style.setProperty('--gutter', `${scroller.offsetWidth - scroller.clientWidth}px`);

    const width = this.plot.clientWidth;
    const tickWidth = Math.min(70, width / 2.7);  // so that even a phone shows a time
    const ticks = zoom.ticks(width / tickWidth);
    const marks = groupMarks(run.images.rows.flatMap(image => image.marks), zoom, width);
    const markLines = marks.length > MOST_MARK_LINES ? [] : marks;
    const labelled = ticks.filter(({time}) => (1 - zoom.shareOf(time)) * width > 0.7 * tickWidth);

    fill(this.plot, [
      ...ticks.map(({time}) => zoom.place(make('div', 'grid-line'), time)),
      ...markLines.map(([[, time]]) => zoom.place(make('div', 'mark-line'), time)),
    ]);
    fill(this.head, [
      makeLane('axis', 0, [],
               labelled.map(({time, label}) => zoom.place(make('div', 'tick', label), time))),
      ...makeRateLanes(run, runs, zoom, width),
      runs.some(each => each.mark_count) && this.makeMarksLane(marks),
    ]);
    this.path.draw(width);
    this.drawTree();
  }
}
