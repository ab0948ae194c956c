// The data that the C files one folder up write into the page. Times are in nanoseconds, and null
// means that something was not measured.
'use strict';

/** @typedef {number} TextId An index into `Report.texts`. */

/**
 * @template Row
 * @typedef {{total: number, rows: Row[]}} List It has fewer rows than its total if it was cut.
 */

/**
 * @typedef {object} Report
 * @property {string} version
 * @property {Side[]} sides One, or a before and an after.
 * @property {?Changes} changes
 * @property {string[]} texts
 * @property {number} cut_texts
 */

/**
 * @typedef {object} Side One file.
 * @property {TextId} file
 * @property {?TextId} command Of the median run.
 * @property {boolean} has_other_commands
 * @property {?number} unix_seconds
 * @property {RunCounts} runs
 * @property {?{median: number, least: number, most: number}} duration
 * @property {number} processes
 * @property {?number} calls
 * @property {number} imported Traces from LLVM profiles, which have no runs and no times.
 * @property {number} samples
 * @property {number} seen
 * @property {Record<'events'|'processes'|'fault_records'|'recordings', number>} lost
 * @property {List<Gap>} gaps
 * @property {?Answer} answer
 * @property {Record<FlameKind, List<FlameRow>>} flames
 * @property {List<Run>} timelines With the fastest first.
 * @property {Record<MapKind, List<PageMap>>} maps
 * @property {List<ProgramRow>} programs
 * @property {List<ModuleRow>} modules
 * @property {List<FunctionRow>} functions
 * @property {List<RegionRow>} regions
 * @property {List<ImportRow>} imports
 * @property {List<MarkRow>} marks
 * @property {?Faults} faults
 */

/**
 * @typedef {Record<'timed'|'failed'|'partial'|'delayed'|'cold'|'partly_cold'|'with_calls'|
 *     'with_faults', number>} RunCounts
 * @typedef {{kind: string, path: ?TextId, reason: ?TextId, images: number, count: number}} Gap
 */

/**
 * @typedef {object} Answer Its times are means per run.
 * @property {number} runs
 * @property {number} wall
 * @property {Record<string, number>} states
 * @property {List<Cause>} causes
 * @property {List<Cause>} advice Its times are gains.
 * @property {TextId[]} notes
 */

/**
 * @typedef {{text: TextId, time: number, state?: string}} Cause
 * @typedef {'path'|'cpu'} FlameKind
 * @typedef {[callerRow: ?number, time: number, kind: TextId, name: ?TextId, path: ?TextId]}
 *     FlameRow The widest comes first.
 * @typedef {{start: number, end: number, steps: number, state: string, exe: ?TextId, image: number,
 *     thread: number, call: ?TextId, subject: ?TextId, is_guess: boolean}} Stretch Of the critical
 *     path. Where it joins several steps, its facts are the longest one's.
 */

/**
 * @typedef {object} Run
 * @property {number} number
 * @property {TextId} command
 * @property {number} duration
 * @property {number} waited For binaries to be prepared.
 * @property {boolean} is_median
 * @property {boolean} has_failed
 * @property {Burst[]} starts
 * @property {Record<string, Chart>} charts For each kind of event that is drawn as one.
 * @property {List<Stretch>} path Its total counts steps.
 * @property {List<ProgramImage>} images Depth first.
 * @property {number} span_count With those that are not drawn.
 * @property {number} mark_count Likewise.
 */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {boolean} was_wanted
 * @property {?Rate[]} rates One for each variant of the kind.
 */

/** @typedef {{word: string, title: string, bursts: Burst[]}} Rate */

/**
 * @typedef {object} ProgramImage
 * @property {TextId} name
 * @property {?string|false} command Its exact command where `name` is cut or escaped, or false if
 *     the page has no room for that.
 * @property {?TextId} exe
 * @property {number} number
 * @property {number} pid
 * @property {number} depth
 * @property {boolean} is_fork
 * @property {boolean} follows_exec
 * @property {number} start
 * @property {number} end
 * @property {number} delay While it or a descendant waited for onset to prepare binaries.
 * @property {?number} on_path Its time on the critical path.
 * @property {TextId} ending
 * @property {boolean} has_failed
 * @property {?number} calls
 * @property {?number} minor
 * @property {?number} major
 * @property {?Usage} cpu
 * @property {?Usage} peak Of its memory, in bytes.
 * @property {number} lost
 * @property {?TextId} unprobed
 * @property {Phase[]} phases
 * @property {Mark[]} marks
 * @property {Span[]} spans By thread and start.
 * @property {?{count: number, start: number, end: number}} hidden What it led to that is not drawn.
 */

/**
 * @typedef {[value: number, isExact: boolean]} Usage Otherwise it is at most that.
 * @typedef {[time: number, count: number]} Burst
 * @typedef {[name: TextId, start: number, end: number]} Phase
 * @typedef {[name: TextId, time: number]} Mark
 * @typedef {[name: TextId, start: number, end: number, thread: number, track: number,
 *     level: number, variant: TextId, wasLeftOpen: boolean, kind: TextId,
 *     hasOwnTracks: boolean, description: ?TextId]} Span
 */

/**
 * @typedef {'calls'|'faults'|'major'} MapKind
 * @typedef {[number: number, time: number, count: number, first: ?TextId]} Cell
 * @typedef {{name: TextId, address: number, size: number}} ElfSection
 * @typedef {{path: TextId, cell_bytes: number, code_size: number, sections: List<ElfSection>,
 *     cells: Cell[], build: ?number}} PageMap
 */

/**
 * @typedef {{exe: ?TextId, execs: number, forks: number, failures: number, median: ?number,
 *     p99: ?number, calls: ?number}} ProgramRow
 * @typedef {{path: TextId, called: ?number, armed: ?number, skipped: ?number,
 *     code_size: ?number, covered_size: ?number}} ModuleRow
 * @typedef {{name: TextId, module: TextId, time: ?number, position: number, size: ?number,
 *     traces: number, build: number, address: ?number, thread?: number}} FunctionRow `build`
 *     numbers its binary, and thread 0 is the main one.
 * @typedef {{name: TextId, description: ?TextId, count: number, self: number, wall: number,
 *     left_open: number} & Record<'user_ns'|'sys_ns'|'minor_faults'|'major_faults'|'mem_bytes'|
 *     'instructions', ?number>} RegionRow
 * @typedef {{name: ?TextId, module: ?TextId, minor: ?number, major: ?number,
 *     address?: number, size?: number}} FaultRow
 * @typedef {{name: TextId, program: ?TextId, self: number, wall: number, count: number,
 *     failures: number}} ImportRow
 * @typedef {{name: TextId, count: number, runs: number, median: number, least: ?number,
 *     most: ?number}} MarkRow
 */

/**
 * @typedef {'sections'|'symbols'|'instructions'|'phases'|'programs'} FaultView
 * @typedef {Record<'minor'|'major'|'kernel_minor'|'kernel_major', ?number> &
 *     Record<'in_probe'|'uncounted', number> & Record<'advice'|'notes', List<{text: TextId}>> &
 *     Record<FaultView, List<FaultRow>>} Faults
 */

/**
 * @typedef {{name: TextId, before: ?number, after: ?number, is_beyond_noise: ?boolean}}
 * RegionChange
 * @typedef {RegionChange & {state: string, phase: TextId}} CauseChange
 * @typedef {{kind: string, name: ?TextId, module: TextId, doubt: ?TextId}} Newcomer
 */

/**
 * @typedef {object} Changes
 * @property {?{low: ?number, high: ?number, verdict: string}} time_ratio
 * @property {List<CauseChange>} causes
 * @property {List<RegionChange>} regions
 * @property {boolean} has_calls
 * @property {List<Newcomer>[]} functions For each side, those that only it has.
 * @property {List<Newcomer>[]} libraries Likewise.
 * @property {List<Newcomer>[]} programs Likewise.
 * @property {List<Newcomer>[]} doubtful Likewise, but the other side may have used them unseen.
 * @property {boolean} is_partly_blind A side lacks some calls.
 * @property {number} unnamed
 */

/** @type {Report} */
const report = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @param {?TextId} id */
function text(id) {
  return id === null ? '' : report.texts[id];
}
