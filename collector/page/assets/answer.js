// The section that the page opens on: where the wall time went, and what to change.

/** @type {Record<string, string>} In the words of the legends. Each is a class with a colour. */
const STATE_WORDS = {
  cpu: 'computing',
  running: 'running',
  kernel: 'in the kernel',
  disk: 'waiting for the disk',
  sleep: 'asleep',
  wait: 'waiting',
  runnable: 'waiting for a processor',
  onset: 'onset\'s own work',
  unknown: 'unknown',
};

const NO_WAITS =
  'Waits were not recorded. `onset explain -- COMMAND` records them, as `-e time` does.';

/**
 * @param {Answer} answer
 * @param {number} longest The wall time that fills the width, so that two files share a scale.
 */
function makeBudget({states, wall}, longest) {
  const used = Object.entries(states).filter(([, time]) => time > wall / 1000);
  const bars = used.map(([state, time]) => {
    const bar = make('div', `state-${state}`);

    bar.style.width = `${100 * time / longest}%`;
    return explained(bar, () => ({title: STATE_WORDS[state], facts: [['Time', formatTime(time)]]}));
  });
  const keys = used.map(([state, time]) => makeKey(
                          `state-${state}`, `${STATE_WORDS[state]} ${formatPercent(time / wall)}`));

  return make('div', '', make('div', 'budget', ...bars), make('div', 'legend', ...keys));
}

/**
 * @param {Cause} cause
 * @param {number} wall
 */
function makeCauseItem(cause, wall) {
  const item = make('li', `state-${cause.state ?? 'gain'}`, make('b', '', formatTime(cause.time)),
                    make('span', 'share', formatPercent(cause.time / wall)),
                    make('span', '', ...withCode(text(cause.text))));

  item.style.setProperty('--share', `${cause.time / wall}`);
  return item;
}

/** @param {Answer} answer */
function makeCauses({causes, wall}) {
  const FIRST_CAUSES = 6;
  const list = make('ol', 'causes');
  const rest = make('span', '');
  const toggle =
    makeButton('', () => show(list.children.length > FIRST_CAUSES ? FIRST_CAUSES : Infinity));

  /** @param {number} count */
  function show(count) {
    const shown = causes.rows.slice(0, count);
    const left = causes.total - shown.length;
    const time = shown.reduce((sum, cause) => sum - cause.time, wall);

    fill(list, shown.map(cause => makeCauseItem(cause, wall)));
    rest.textContent = left ? `${formatTime(time)} in ${formatAmount(left, 'smaller cause')}` : '';
    toggle.textContent = shown.length > FIRST_CAUSES ? 'Show fewer' : 'Show all';
  }

  show(FIRST_CAUSES);
  return make('div', 'listing', list,
              causes.rows.length > FIRST_CAUSES && make('footer', '', rest, toggle));
}

/**
 * @param {Answer} answer
 * @param {number} longest
 * @return {Content[]}
 */
function makeAnswerParts(answer, longest) {
  const {runs, wall, advice, notes, causes} = answer;

  return [
    make('p', '', make('b', '', formatTime(wall)), ' on the critical path',
         runs > 1 && `, the mean of ${formatCount(runs)} runs`),
    makeBudget(answer, longest),
    makeCauses(answer),
    makeCutNote(causes, 'largest causes', 'onset explain --json'),
    advice.total > 0 && make('h4', '', 'What a change could gain'),
    make('ol', 'causes gains', ...advice.rows.map(row => makeCauseItem(row, wall))),
    ...notes.map(note => makeNote(text(note))),
  ];
}

function hasAnswer() {
  return report.sides.some(side => side.answer);
}

function makeAnswerSection() {
  const longest = Math.max(...report.sides.map(side => side.answer?.wall ?? 0));

  return makeSection(
    'Causes', [],
    makeColumns(({answer}) => answer ? makeAnswerParts(answer, longest) : [makeAbsence(NO_WAITS)]));
}
