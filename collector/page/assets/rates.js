// Bar charts of how many events a run had in each stretch of time.

/** @param {string} title */
function capitalise(title) {
  return title.charAt(0).toUpperCase() + title.slice(1);
}

/**
 * @typedef {object} Histogram
 * @property {number[]} counts For equal parts of the time in view.
 * @property {number} earlier The events before it.
 * @property {number} total
 */

/**
 * @param {Burst[]} bursts
 * @param {Zoom} zoom
 * @param {number} barCount
 * @return {Histogram}
 */
function countBursts(bursts, zoom, barCount) {
  const histogram = {counts: new Array(barCount).fill(0), earlier: 0, total: 0};

  for (const [time, count] of bursts) {
    histogram.total += count;
    if (time < zoom.start)
      histogram.earlier += count;
    else if (time <= zoom.end)
      histogram.counts[Math.min(Math.floor(zoom.shareOf(time) * barCount), barCount - 1)] += count;
  }
  return histogram;
}

/**
 * @param {number[]} counts
 * @param {number} peak The count of a bar of full height.
 */
function makeBars(counts, peak) {
  const SVG = 'http://www.w3.org/2000/svg';
  const LEAST_HEIGHT = 4;  // percent, so that a single event can be seen
  const chart = document.createElementNS(SVG, 'svg');
  const bars = document.createElementNS(SVG, 'path');
  const outlines =
    counts.map((count, at) =>
                 count ? `M${at} 100h.8v-${Math.max(100 * count / peak, LEAST_HEIGHT)}h-.8z` : '');

  chart.setAttribute('viewBox', `0 0 ${counts.length} 100`);
  chart.setAttribute('preserveAspectRatio', 'none');
  bars.setAttribute('d', outlines.join(''));
  chart.append(bars);
  return chart;
}

/**
 * @param {string} title
 * @param {Histogram} histogram
 * @param {Zoom} zoom
 * @param {number} share How far along the chart the pointer is.
 * @return {Explanation}
 */
function explainBar(title, {counts, earlier, total}, zoom, share) {
  const at = Math.max(0, Math.min(Math.floor(share * counts.length), counts.length - 1));
  const step = zoom.length / counts.length;
  const [from, to] = [at, at + 1].map(edge => formatInstant(zoom.start + edge * step, step / 10));
  const soFar = counts.slice(0, at + 1).reduce((sum, count) => sum + count, earlier);

  return {
    title,
    facts: [
      [`${from} to ${to}`, formatCount(counts[at])],
      ['So far', `${formatCount(soFar)} of ${formatCount(total)}`],
    ],
  };
}

/**
 * @param {Rate} rate
 * @param {Histogram} histogram
 * @param {number} peak
 * @param {Zoom} zoom
 */
function makeRateLane(rate, histogram, peak, zoom) {
  const title = capitalise(rate.title);
  const track = make('div', 'track', makeBars(histogram.counts, peak));
  const scale = peak > 0 && make('small', '', `full bar: ${formatCount(peak)}`);
  const label = make('div', 'label', make('span', 'name', title, scale),
                     make('span', 'amount', formatCount(histogram.total)));

  explained(track, event => {
    const {left, width} = track.getBoundingClientRect();

    return explainBar(title, histogram, zoom, (event.clientX - left) / width);
  });
  return make('div', `lane rate ${rate.word}`, label, track);
}

/**
 * @param {string} title
 * @param {boolean} wasWanted
 * @param {string} events What `-e` calls them.
 */
function makeAbsentRateLane(title, wasWanted, events) {
  const reason = wasWanted ? 'could not be recorded' : `not recorded; needs \`-e ${events}\``;

  return make('div', 'lane absent', make('div', 'label', make('span', 'name', title)),
              make('div', 'track', ...withCode(reason)));
}

/**
 * @param {Run} run
 * @return {Rate}
 */
function startsOf(run) {
  return {word: 'start', title: 'processes started', bursts: run.starts};
}

/** @param {Run} run */
function ratesOf(run) {
  return [startsOf(run), ...Object.values(run.charts).flatMap(chart => chart.rates ?? [])];
}

/**
 * @param {Run} run
 * @param {Run[]} runs All that are in view, with which it shares the scales.
 * @param {Zoom} zoom
 * @param {number} width In pixels.
 * @return {Content[]}
 */
function makeRateLanes(run, runs, zoom, width) {
  const BAR_WIDTH = 5;
  const MANY_IMAGES = 50;  // with fewer, the waterfall shows the starts well enough
  const barCount = Math.max(Math.round(width / BAR_WIDTH), 1);
  const allRates = runs.flatMap(ratesOf);

  /** @param {Rate} rate */
  function makeChart(rate) {
    // Without root the kernel is not sampled, and a count of 0 would say that it never ran.
    if (rate.word === 'kernel_sample' && !rate.bursts.length) return false;

    const peak = Math.max(...allRates.filter(each => each.word === rate.word)
                            .flatMap(each => countBursts(each.bursts, zoom, barCount).counts));

    return makeRateLane(rate, countBursts(rate.bursts, zoom, barCount), peak, zoom);
  }

  return [
    runs.some(each => each.images.total > MANY_IMAGES) && makeChart(startsOf(run)),
    ...Object.entries(run.charts)
      .flatMap(([kind, {title, was_wanted, rates}]) =>
                 rates?.map(makeChart) ?? makeAbsentRateLane(capitalise(title), was_wanted, kind)),
  ];
}
