// The colours of the page maps. They go by rank, not by time itself, so that one late event does
// not turn all the others into one colour.

const RAMP_STOPS = 5;
const RAMP_STEPS = 48;

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/** @return {string[]} Colours from early to late, between the theme's stops, which are #rrggbb. */
function mixRamp() {
  const stops = Array.from({length: RAMP_STOPS}, (_, at) => themeColour(`--ramp-${at}`))
                  .map(hex => [1, 3, 5].map(digit => parseInt(hex.slice(digit, digit + 2), 16)));

  return Array.from({length: RAMP_STEPS}, (_, step) => {
    const place = step / RAMP_STEPS * (RAMP_STOPS - 1);
    const from = stops[Math.floor(place)];
    const to = stops[Math.floor(place) + 1];

    return `rgb(${from.map((level, at) => Math.round(level + (to[at] - level) * (place % 1)))})`;
  });
}

class TimeColours {
  /** @param {PageMap[]} maps All that share the scale. */
  constructor(maps) {
    this.times = Float64Array.from(maps.flatMap(map => map.cells.map(([, time]) => time))).sort();
    this.ranks = new Map([...this.times].map((time, rank) => [time, rank]));
    this.ramp = mixRamp();
    this.blank = themeColour('--blank');
  }

  /** @param {number} time Of some cell. */
  colourOf(time) {
    return this.ramp[Math.floor((this.ranks.get(time) ?? 0) / this.times.length * RAMP_STEPS)];
  }

  makeLegend() {
    const labels = Array.from({length: RAMP_STOPS}, (_, at) => {
      const rank = Math.round(at / (RAMP_STOPS - 1) * (this.times.length - 1));

      return make('span', '', formatTime(this.times[rank]));
    });

    return make('div', 'scale', make('div', 'ramp'), make('div', 'stops', ...labels));
  }
}
