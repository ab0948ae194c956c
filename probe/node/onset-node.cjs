// Times the modules that Node loads, for `onset record -e imports`. The probe has Node load this
// first, and records the events: see ../preload/node_modules.c.
'use strict';

const Module = require('module');

/** @type {Binding} */
let binding;

function restoreOptions() {
  const options = process.env.NODE_OPTIONS || '';
  const own = /^--require "(?:[^"\\]|\\.)*\/onset-node\.cjs"( ?)/.exec(options);

  if (own && own[1])
    process.env.NODE_OPTIONS = options.slice(own[0].length);
  else if (own)
    delete process.env.NODE_OPTIONS;
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {Omit<Hooks, 'original'>} hooks
 */
function wrap(owner, name, hooks) {
  const original = owner[name];

  if (typeof original === 'function')
    owner[name] = binding.wrap(Object.assign(Object.create(null), hooks, {original}));
}

/** @param {(path: string) => void} onLoaded */
function followCommonJs(onLoaded) {
  const unseenBuiltins = new Set(Module.builtinModules);
  // A module's time begins when it is asked for, but only a load tells that it is a new one.
  let requestTime = 0;
  const originals = {
    _load: Reflect.get(Module, '_load'),
    load: Reflect.get(Module.prototype, 'load'),
  };

  wrap(Module, '_load', {
    before(request) {
      const name = request.replace(/^node:/, '');

      requestTime = binding.now();
      return unseenBuiltins.delete(name) ? binding.begin(`node:${name}`, requestTime) : 0;
    },
    after: () => void (requestTime = 0),
  });
  wrap(Module.prototype, 'load', {
    before(path) {
      const start = requestTime || binding.now();

      requestTime = 0;
      return binding.begin(path, start);
    },
    after() {
      onLoaded(this.filename);
    },
  });
  // Newer stack traces name these two after the property that holds them, and none does any more.
  // Both are loading this script, so its own trace tells.
  if (new Error().stack?.includes('.<anonymous> (node:internal/modules/cjs/loader'))
    for (const [name, original] of Object.entries(originals))
      Object.defineProperty(original, 'name', {value: name});
}

/**
 * Node's public hooks for ES modules start a thread or change how modules load, and see no
 * evaluation. Its own `require` reaches the loader itself, and the inspector finds that function in
 * the scope of any of Node's.
 * @return {(name: string) => any}
 */
function findInternalRequire() {
  const session = new (require('inspector').Session)();
  const key = 'onset$internal';
  /** @type {(method: string, params: object) => any} */
  const ask = (method, params) => {
    let answer;

    session.post(method, params, (/** @type {unknown} */ _, /** @type {unknown} */ result) => {
      answer = result;
    });
    return answer;
  };
  /** @param {{objectId: string}} object */
  const open = ({objectId}) => ask('Runtime.getProperties', {objectId, ownProperties: true});
  /** @type {(properties: any[], name: string) => any} */
  const pick = (properties, name) => properties.find(property => property.name === name).value;
  const box = {value: Module.createRequire};

  Reflect.set(globalThis, key, box);
  session.connect();
  try {
    const sample = ask('Runtime.evaluate', {expression: `${key}.value`}).result;
    const scopes = open(pick(open(sample).internalProperties, '[[Scopes]]')).result;

    ask('Runtime.callFunctionOn', {
      objectId: pick(scopes, '0').objectId,
      functionDeclaration: `function() { ${key}.value = this.object.require; }`,
    });
    return box.value;
  } finally {
    session.disconnect();
    Reflect.deleteProperty(globalThis, key);
  }
}

/** @param {string} url */
function nameOf(url) {
  return url.startsWith('file:///') ? decodeURIComponent(url.slice('file://'.length)) : url;
}

/**
 * V8 evaluates a whole graph of ES modules in one call, each after those that it imports. So each
 * gets a call after its last line, and is taken to have begun when the one before it ended.
 * @param {(name: string) => any} internalRequire
 * @return {(path: string) => void} Must be told of each CommonJS module that has been loaded.
 */
function followEsModules(internalRequire) {
  const {ModuleWrap} = internalRequire('internal/bootstrap/realm').internalBinding('module_wrap');
  /** @type {WeakMap<ModuleWrap, ModuleWrap[]>} */
  const importsOf = new WeakMap();
  /** @type {WeakSet<ModuleWrap>} Those that have the call. */
  const marked = new WeakSet();
  /** @type {WeakSet<ModuleWrap>} */
  const planned = new WeakSet();
  /** @type {Map<string, Step>} Of the graph that is being evaluated, by name. */
  let steps = new Map();
  /** @type {Map<string, Step>[]} Those of the graphs around it. */
  const outerSteps = [];

  /** @param {Step} step When the step ended, or 0 if it has not, as after a top-level await. */
  function endOf(step) {
    while (!step.end && !step.isMarked && step.previous) step = step.previous;
    return step.end;
  }

  /**
   * Follows the order of evaluation.
   * @param {ModuleWrap} module
   * @param {Step} previous
   * @return {Step} The last so far.
   */
  function plan(module, previous) {
    if (planned.has(module)) return previous;
    planned.add(module);

    const last = (importsOf.get(module) || []).reduce((step, next) => plan(next, step), previous);
    const step = {isMarked: marked.has(module), beginsAfter: previous, previous: last, end: 0};

    steps.set(nameOf(module.url), step);
    return step;
  }

  /** @param {string} name */
  function onEvaluated(name) {
    const step = steps.get(name);

    if (!step || step.end) return;

    const start = step.isMarked && step.beginsAfter && endOf(step.beginsAfter);

    if (start) binding.end(binding.begin(name, start));
    // Any earlier, and the next module would begin inside this one.
    step.end = binding.now();
  }

  /** @type {Omit<Hooks, 'original'>} */
  const evaluation = {
    before() {
      const name = nameOf(this.url);
      const first = {isMarked: false, end: 0};

      outerSteps.push(steps);
      steps = new Map();
      if (planned.has(this) || !marked.has(this) && !/\.m?js$/.test(name)) return 0;
      if (!marked.has(this)) binding.noteJoined();
      plan(this, first);
      steps.delete(name);

      const token = binding.begin(name, binding.now());

      first.end = binding.now();
      return token;
    },
    after: () => void (steps = outerSteps.pop() || new Map()),
  };

  // A global variable of this sort is no property of globalThis.
  require('vm').runInThisContext('let onset$evaluated; (f => onset$evaluated = f)')(onEvaluated);
  wrap(internalRequire('internal/modules/esm/utils'), 'compileSourceTextModule', {
    before: url => binding.begin(nameOf(url), binding.now()),
    // Nothing that is unfinished can go on with `export`, so the addition mends no syntax error.
    amendSecond: (url, source) =>
      `${source}\nexport{};try{onset$evaluated(${JSON.stringify(nameOf(url))})}catch{}`,
    after: module => void marked.add(module),
  });
  wrap(ModuleWrap.prototype, 'link', {
    before(...parts) {
      if (Array.isArray(parts.at(-1))) importsOf.set(this, Array.from(parts.at(-1)));
      return 0;
    },
  });
  wrap(ModuleWrap.prototype, 'evaluate', evaluation);
  wrap(ModuleWrap.prototype, 'evaluateSync', evaluation);
  return onEvaluated;
}

function main() {
  /** @type {(path: string) => void} */
  let onLoaded = () => {};

  restoreOptions();
  delete require.cache[__filename];
  binding = process._linkedBinding('onset');

  const ownTime = binding.begin('[onset]', binding.now());

  try {
    onLoaded = followEsModules(findInternalRequire());
  } catch (_) {
    binding.noteJoined();
  }
  followCommonJs(onLoaded);
  binding.end(ownTime);
}

try {
  main();
} catch (_) {
  // A process without the probe has inherited the option, and has nowhere to record.
}
