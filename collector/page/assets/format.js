// Numbers and names, as people read them.

const COUNT_FORMAT = new Intl.NumberFormat('en-US', {maximumFractionDigits: 1});

/** @param {number} count */
function formatCount(count) {
  if (count > 0 && count < 0.1) return '< 0.1';  // a mean, which must not pass for none
  return COUNT_FORMAT.format(count < 100 ? count : Math.round(count));
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} many
 */
function formatAmount(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/**
 * @param {number} nanoseconds
 * @return {[nanoseconds: number, name: string]}
 */
function timeUnitFor(nanoseconds) {
  if (nanoseconds >= 1e9) return [1e9, 's'];
  if (nanoseconds >= 1e6) return [1e6, 'ms'];
  return nanoseconds >= 1e3 ? [1e3, 'µs'] : [1, 'ns'];
}

/**
 * A time with enough digits to tell it from one that is `step` away.
 * @param {number} nanoseconds
 * @param {number} step
 * @param {number} largest Picks the unit, so that a row of times can share one.
 */
function formatInstant(nanoseconds, step, largest = nanoseconds) {
  const [unit, name] = timeUnitFor(largest);
  const decimals = Math.max(0, Math.ceil(Math.log10(unit / Math.max(step, 1)) - 1e-9));

  return `${(nanoseconds / unit).toFixed(decimals)} ${name}`;
}

/**
 * Three digits, and as many more as give 10 µs, like `onset show`.
 * @param {number} nanoseconds
 * @param {number} scale A shorter time that the three digits are to be of.
 */
function formatTime(nanoseconds, scale = nanoseconds) {
  return formatInstant(nanoseconds, Math.min(scale / 100, 1e4));
}

/** @param {number} bytes */
function formatSize(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  const power = Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10);

  return `${formatCount(bytes / 1024 ** power)} ${units[power]}`;
}

/**
 * @param {number} value
 * @param {(size: number) => string} format
 */
function formatSigned(value, format) {
  return `${value > 0 ? '+' : value < 0 ? '−' : ''}${format(Math.abs(value))}`;
}

/**
 * @param {Usage} usage
 * @param {(value: number) => string} format
 */
function formatUsage([value, isExact], format) {
  return `${isExact ? '' : 'at most '}${format(value)}`;
}

/** @param {number} share From 0 to 1. */
function formatPercent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/** @param {?TextId} path */
function baseName(path) {
  return path === null ? '(unknown)' : text(path).replace(/^.*\//s, '');
}

/** @param {TextId} name For one of Node's paths, it gives the part that tells the module. */
function shortImportName(name) {
  return text(name).replace(/^\/(.*\/node_modules\/|.*\/)?/s, '');
}
