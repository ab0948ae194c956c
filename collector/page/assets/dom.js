// Builds elements. Strings only ever become text nodes, so a name cannot become markup.

/** @typedef {Node|string|false|null} Content What is false or null is left out. */

/**
 * @param {Element} parent
 * @param {Content[]} contents
 */
function fill(parent, contents) {
  parent.replaceChildren();
  for (const content of contents)
    if (content) parent.append(content);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...Content} contents
 */
function make(tag, classes, ...contents) {
  const element = document.createElement(tag);

  if (classes) element.className = classes;
  fill(element, contents);
  return element;
}

/**
 * @param {string} label
 * @param {() => void} act
 * @param {string} [description] For a label that is only a sign.
 */
function makeButton(label, act, description) {
  const button = make('button', '', label);

  if (description) {
    button.title = description;
    button.setAttribute('aria-label', description);
  }
  button.addEventListener('click', act);
  return button;
}

/**
 * Buttons of which one is pressed. It calls `choose` for the first choice too.
 * @template {string} Key
 * @param {Record<Key, string>} labels
 * @param {Key} first
 * @param {(key: Key) => void} choose
 */
function makeChoice(labels, first, choose) {
  const keys = /** @type {Key[]} */ (Object.keys(labels));
  const buttons = keys.map(key => makeButton(labels[key], () => press(key)));

  /** @param {Key} key */
  function press(key) {
    buttons.forEach((button, at) => button.setAttribute('aria-pressed', `${keys[at] === key}`));
    choose(key);
  }

  press(first);
  return make('div', 'choice', ...buttons);
}

/** @typedef {(shown: string, paths?: string) => boolean} Matcher */

/**
 * Tests for all the words. Only one with a slash is looked for in the paths, which are not shown.
 * @param {string} query
 * @return {Matcher}
 */
function matcherFor(query) {
  const words = query.toLowerCase().split(/\s+/);

  return (shown, paths = '') => words.every(
           word => (word.includes('/') ? `${shown} ${paths}` : shown).toLowerCase().includes(word));
}

/**
 * @param {string} label
 * @param {(matches: Matcher, query: string) => void} search
 */
function makeSearch(label, search) {
  const input = make('input', '');

  input.type = 'search';
  input.placeholder = label;
  input.setAttribute('aria-label', label);
  input.addEventListener('input', () => search(matcherFor(input.value), input.value));
  return input;
}

/**
 * Keys that are pressed with Control, Alt or Meta stay the browser's.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions By the name of the key.
 */
function followKeys(element, actions) {
  element.addEventListener('keydown', event => {
    if (event.ctrlKey || event.altKey || event.metaKey || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * Calls `draw` once the element is laid out, and whenever its width changes.
 * @param {HTMLElement} element
 * @param {() => void} draw
 */
function followWidth(element, draw) {
  let width = 0;

  new ResizeObserver(() => {
    // Drawing changes the height, which an observer may not do while it is being told.
    if (element.clientWidth !== width) requestAnimationFrame(draw);
    width = element.clientWidth;
  }).observe(element);
}
