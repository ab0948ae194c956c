// One run against time: the axis, its marks and charts, and the process tree, which scrolls.

const LANE_HEIGHT = 22;
const MOST_LANES_IN_VIEW = 20;

class Waterfall {
  /**
   * @param {Run} run
   * @param {Zoom} zoom
   */
  constructor(run, zoom) {
    this.run = run;
    this.zoom = zoom;
    this.lanes = lanesOf(run.images.rows);
    /** @type {Matcher} */
    this.matches = () => true;
    this.shownLanes = this.lanes;
    this.plot = make('div', 'plot');
    this.head = make('div', 'head');
    this.body = make('div', 'body');
    this.scroller = make('div', 'tree', this.body);
    this.element = make('figure', 'waterfall', this.plot, this.head, this.scroller);
    this.element.style.setProperty('--lane-height', `${LANE_HEIGHT}px`);
    this.scroller.style.maxHeight = `${MOST_LANES_IN_VIEW * LANE_HEIGHT}px`;
    this.scroller.tabIndex = 0;
    this.scroller.addEventListener('scroll', () => this.drawTree());
    zoom.followDrags(this.element, this.plot);
  }

  /** @param {Run} run */
  showRun(run) {
    this.run = run;
    this.lanes = lanesOf(run.images.rows);
    this.search(this.matches);
  }

  /** @param {Matcher} matches */
  search(matches) {
    this.matches = matches;
    this.shownLanes = this.lanes.filter(({image}) => matches(`${text(image.name)} ${image.pid}`));
    this.scroller.scrollTop = 0;
  }

  /** Only the lanes in view exist as elements, so a tree of thousands scrolls as one of ten. */
  drawTree() {
    const SPARE_LANES = 5;
    const first = Math.max(Math.floor(this.scroller.scrollTop / LANE_HEIGHT) - SPARE_LANES, 0);
    const lanes = this.shownLanes.slice(first, first + MOST_LANES_IN_VIEW + 2 * SPARE_LANES);
    const width = this.plot.clientWidth;

    this.body.style.paddingTop = `${first * LANE_HEIGHT}px`;
    fill(this.body,
         lanes.length ? lanes.map(lane => lane.draw(this.zoom, width))
                      : [makeNote('No process that is drawn matches.')]);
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
    const TICK_WIDTH = 70;
    const MOST_MARK_LINES = 30;
    const {zoom, run, scroller} = this;

    this.body.style.height = `${Math.max(this.shownLanes.length, 1) * LANE_HEIGHT}px`;
    this.element.style.setProperty('--gutter', `${scroller.offsetWidth - scroller.clientWidth}px`);

    const width = this.plot.clientWidth;
    const ticks = zoom.ticks(width / TICK_WIDTH);
    const marks = groupMarks(run.images.rows.flatMap(image => image.marks), zoom, width);
    const markLines = marks.length > MOST_MARK_LINES ? [] : marks;
    const labelled = ticks.filter(({time}) => (1 - zoom.shareOf(time)) * width > 0.7 * TICK_WIDTH);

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
    this.drawTree();
  }
}
