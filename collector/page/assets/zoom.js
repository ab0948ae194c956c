// The stretch of time in view. Before and after share it, so they are always on one scale.

const SHORTEST_VIEW = 100;

class Zoom {
  /** @param {() => void} draw */
  constructor(draw) {
    this.draw = draw;
    this.start = 0;
    this.end = this.whole = SHORTEST_VIEW;
  }

  get length() {
    return this.end - this.start;
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  show(start, end) {
    const length = Math.min(Math.max(end - start, SHORTEST_VIEW), this.whole);

    this.start = Math.max(0, Math.min(start, this.whole - length));
    this.end = this.start + length;
    this.draw();
  }

  /** @param {number} whole */
  reset(whole) {
    this.whole = Math.max(whole, SHORTEST_VIEW);
    this.show(0, this.whole);
  }

  /**
   * Moves each edge by a share of the length.
   * @param {number} startShare
   * @param {number} endShare
   */
  nudge(startShare, endShare) {
    this.show(this.start + startShare * this.length, this.end + endShare * this.length);
  }

  /**
   * @param {number} time
   * @return {number} From 0 to 1, for a time in view.
   */
  shareOf(time) {
    return (time - this.start) / this.length;
  }

  /**
   * @template {HTMLElement} Placed
   * @param {Placed} element
   * @param {number} start
   * @param {number} [end] Without it, the element keeps its own width.
   */
  place(element, start, end) {
    const left = Math.max(this.shareOf(start), 0);

    element.style.left = `${100 * left}%`;
    if (end !== undefined)
      element.style.width = `${100 * (Math.min(this.shareOf(end), 1) - left)}%`;
    return element;
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  sees(start, end = start) {
    return end >= this.start && start <= this.end;
  }

  /**
   * @param {number} most
   * @return {{time: number, label: string}[]} Round times in view.
   */
  ticks(most) {
    const least = this.length / Math.max(most, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
    const first = Math.ceil(this.start / step);

    return Array.from({length: Math.floor(this.end / step) - first + 1}, (_, at) => {
      const time = (first + at) * step;

      return {time, label: time ? formatInstant(time, step, this.end) : '0'};
    });
  }

  /** For followKeys. */
  keys() {
    return {
      '+': () => this.nudge(0.25, -0.25),
      '-': () => this.nudge(-0.5, 0.5),
      '0': () => this.reset(this.whole),
    };
  }

  makeButtons() {
    return make('div', 'choice', makeButton('←', () => this.nudge(-0.5, -0.5), 'Earlier'),
                makeButton('+', () => this.nudge(0.25, -0.25), 'Zoom in'),
                makeButton('−', () => this.nudge(-0.5, 0.5), 'Zoom out'),
                makeButton('→', () => this.nudge(0.5, 0.5), 'Later'),
                makeButton('All', () => this.reset(this.whole), 'Show the whole run'));
  }

  /**
   * Zooms to what the reader drags over.
   * @param {HTMLElement} surface
   * @param {HTMLElement} plot The part of it that spans the time in view.
   */
  followDrags(surface, plot) {
    const LEAST_DRAG = 5;
    const selection = make('div', 'selection');
    /** @type {?PointerEvent} */
    let press = null;

    /** @param {PointerEvent} event */
    const timeAt = event => {
      const {left, width} = plot.getBoundingClientRect();

      return this.start + this.length * Math.max(0, Math.min((event.clientX - left) / width, 1));
    };
    /** @param {PointerEvent} event */
    const draggedTo = event => press && Math.abs(event.clientX - press.clientX) >= LEAST_DRAG &&
      [timeAt(press), timeAt(event)].sort((a, b) => a - b);
    const stop = () => {
      press = null;
      selection.remove();
    };

    surface.addEventListener('pointerdown', event => {
      const isOnTrack = event.target instanceof Element && event.target.closest('.track');

      press = isOnTrack && event.button === 0 ? event : null;
    });
    addEventListener('pointermove', event => {
      const times = draggedTo(event);

      if (times) plot.append(this.place(selection, times[0], times[1]));
    });
    addEventListener('pointerup', event => {
      const times = draggedTo(event);

      stop();
      if (times) this.show(times[0], times[1]);
    });
    addEventListener('pointercancel', stop);
  }
}
