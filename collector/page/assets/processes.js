// Finding, sorting and reading the processes of a waterfall.

const BY_PATH = 'Most on the critical path';

/** @type {Record<string, ?(image: ProgramImage) => string|number|null>} The least comes first. */
const PROCESS_ORDERS = {
  'As a tree': null,
  'Longest first': image => image.start + image.delay - image.end,
  'Failed first': image => image.has_failed ? 0
    : image.unprobed !== null || image.lost ? 1
                                            : 2,
  [BY_PATH]: ({on_path}) => on_path ? -on_path : null,
  'Most CPU time': ({cpu}) => cpu?.[1] ? -cpu[0] : null,
  'Most memory': ({peak}) => peak?.[1] ? -peak[0] : null,
  'By command': image => text(image.name),
};

/**
 * In "exit 1", the 1 is a status and no part of a pid or a command.
 * @param {string} query
 * @return {(image: ProgramImage) => boolean}
 */
function processFilter(query) {
  const STATUS = /\bexit\s+(\d+)\b/i;
  const code = STATUS.exec(query)?.[1];
  const matches = matcherFor(query.replace(STATUS, ''));

  return image => (code === undefined || text(image.ending) === `exit ${code}`) && matches([
                    text(image.name),
                    image.pid,
                    text(image.ending).replace(/^exit \d+/, 'exit'),
                    image.has_failed ? 'failed' : '',
                    image.unprobed !== null ? 'not probed' : '',
                    image.on_path ? 'critical' : '',
                    image.lost ? 'lost events' : '',
                  ].join(' '));
}

/**
 * The clipboard's newer interface is missing from a page that is served without HTTPS.
 * @param {HTMLElement} element
 */
function copyContents(element) {
  getSelection()?.selectAllChildren(element);
  return document.execCommand('copy');
}

/**
 * @param {ProgramImage} image
 * @param {() => void} zoomTo
 * @return {Content[]} Its command as text that can be selected, and all that is known of it.
 */
function describeProcess(image, zoomTo) {
  const command = make('code', 'command', image.command || text(image.name));
  const copy = makeButton('Copy command', () => {
    copy.textContent = copyContents(command) ? 'Copied' : 'Selected';
  });

  copy.className = 'copy';
  return [
    command,
    image.command === false &&
      makeNote('This command is cut or escaped. `onset show --json` has it exactly.'),
    makeFacts(explainImage(image)),
    make('div', 'controls', !image.is_fork && copy, makeButton('Zoom to it', zoomTo)),
  ];
}
