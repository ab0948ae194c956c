// One tooltip for the whole page.

/** @typedef {{title: string, facts: Array<[string, string]|false>}} Explanation */

/** @type {WeakMap<Element, (event: PointerEvent) => ?Explanation>} */
const explainers = new WeakMap();

/**
 * @template {Element} Explained
 * @param {Explained} element
 * @param {(event: PointerEvent) => ?Explanation} explainer
 */
function explained(element, explainer) {
  explainers.set(element, explainer);
  return element;
}

/** @param {Explanation} explanation */
function makeFacts({facts}) {
  return make('dl', '',
              ...facts.map(fact => fact &&
                             make('div', '', make('dt', '', fact[0]), make('dd', '', fact[1]))));
}

/** @param {PointerEvent} event */
function findExplanation(event) {
  let element = event.target instanceof Element ? event.target : null;

  while (element && !explainers.has(element)) element = element.parentElement;
  return element && explainers.get(element)?.(event);
}

/**
 * @param {HTMLElement} tooltip
 * @param {PointerEvent} event
 */
function moveTooltip(tooltip, event) {
  const GAP = 14;
  const explanation = findExplanation(event);

  tooltip.hidden = !explanation;
  if (!explanation) return;

  fill(tooltip, [make('strong', '', explanation.title), makeFacts(explanation)]);

  const room = document.documentElement.clientWidth - tooltip.offsetWidth - GAP;
  const fitsBelow = event.clientY + GAP + tooltip.offsetHeight < innerHeight;
  const left = Math.max(0, Math.min(event.clientX + GAP, room));
  const top = Math.max(0, event.clientY + (fitsBelow ? GAP : -GAP - tooltip.offsetHeight));

  tooltip.style.transform = `translate(${left}px, ${top}px)`;
}

function makeTooltip() {
  const tooltip = make('div', 'tooltip');
  const hide = () => tooltip.hidden = true;

  hide();
  addEventListener('pointermove', event => moveTooltip(tooltip, event));
  addEventListener('pointerdown', event => moveTooltip(tooltip, event));
  addEventListener('scroll', hide, true);
  document.documentElement.addEventListener('mouseleave', hide);
  return tooltip;
}
