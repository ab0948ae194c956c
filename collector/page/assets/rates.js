// Bar charts of how many events a run had in each stretch of time.

/** @typedef {'starts'|'calls'|'minor'|'major'} RateKind */

/** @type {Record<RateKind, string>} */
const RATE_TITLES = {
  starts: 'Processes started',
  calls: 'First calls',
  minor: 'Minor faults',
  major: 'Major faults',
};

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
 * @param {RateKind} kind
 * @param {Histogram} histogram
 * @param {Zoom} zoom
 * @param {number} share How far along the chart the pointer is.
 * @return {Explanation}
 */
function explainBar(kind, {counts, earlier, total}, zoom, share) {
  const at = Math.max(0, Math.min(Math.floor(share * counts.length), counts.length - 1));
  const step = zoom.length / counts.length;
  const [from, to] = [at, at + 1].map(edge => formatInstant(zoom.start + edge * step, step / 10));
  const soFar = counts.slice(0, at + 1).reduce((sum, count) => sum + count, earlier);

  return {
    title: RATE_TITLES[kind],
    facts: [
      [`${from} to ${to}`, formatCount(counts[at])],
      ['So far', `${formatCount(soFar)} of ${formatCount(total)}`],
    ],
  };
}

/**
 * @param {RateKind} kind
 * @param {Histogram} histogram
 * @param {number} peak
 * @param {Zoom} zoom
 */
function makeRateLane(kind, histogram, peak, zoom) {
  const track = make('div', 'track', makeBars(histogram.counts, peak));
  const scale = peak > 0 && make('small', '', `full bar: ${formatCount(peak)}`);
  const label = make('div', 'label', make('span', 'name', RATE_TITLES[kind], scale),
                     make('span', 'amount', formatCount(histogram.total)));

  explained(track, event => {
    const {left, width} = track.getBoundingClientRect();

    return explainBar(kind, histogram, zoom, (event.clientX - left) / width);
  });
  return make('div', `lane rate ${kind}`, label, track);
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
 * @param {Run[]} runs All that are in view, with which it shares the scales.
 * @param {Zoom} zoom
 * @param {number} width In pixels.
 * @return {Content[]}
 */
function makeRateLanes(run, runs, zoom, width) {
  const BAR_WIDTH = 5;
  const MANY_IMAGES = 50;  // with fewer, the waterfall shows the starts well enough
  const barCount = Math.max(Math.round(width / BAR_WIDTH), 1);

  /** @param {RateKind} kind */
  function makeChart(kind) {
    const bursts = run[kind];
    const peak =
      Math.max(...runs.flatMap(each => countBursts(each[kind] ?? [], zoom, barCount).counts));

    return bursts && makeRateLane(kind, countBursts(bursts, zoom, barCount), peak, zoom);
  }

  return [
    runs.some(each => each.images.total > MANY_IMAGES) && makeChart('starts'),
    makeChart('calls') ?? makeAbsentRateLane('First calls', run.wanted_calls, 'calls'),
    makeChart('minor') ?? makeAbsentRateLane('Page faults', run.wanted_faults, 'faults'),
    makeChart('major'),
  ];
}
