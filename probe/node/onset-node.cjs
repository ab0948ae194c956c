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
      // A request that found nothing leaves its time behind. Only a request caches before it loads.
      const start = Reflect.get(Module, '_cache')[path] === this && requestTime || binding.now();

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
  // Only the path is sure to be well encoded.
  return url.replace(/^file:\/\/(\/[^?#]*)/, (_, path) => decodeURIComponent(path));
}

/**
 * V8 evaluates a whole graph of ES modules in one call, each after those that it imports. So each
 * gets a call after its last line, and is taken to have begun when the one before it ended.
 * @param {(name: string) => any} internalRequire
 * @return {(path: string) => void} Must be told of each CommonJS module that has been loaded.
 */
function followEsModules(internalRequire) {
  const {ModuleWrap, kEvaluating} =
    internalRequire('internal/bootstrap/realm').internalBinding('module_wrap');
  /** @type {WeakMap<ModuleWrap, ModuleWrap[]>} */
  const importsOf = new WeakMap();
  /** @type {WeakSet<ModuleWrap>} Those that have the call. */
  const marked = new WeakSet();
  /** @type {Graph[]} Those that are being evaluated, the innermost last. */
  let graphs = [];

  // No hook runs when an evaluation throws, so only its root can tell that it is over.
  function dropEndedGraphs() {
    graphs = graphs.filter(graph => graph.root.getStatus() === kEvaluating);
  }

  /** @param {Step} step When the step ended, or 0 if it has not, as after a top-level await. */
  function endOf(step) {
    while (!step.end && !step.isMarked && step.previous) step = step.previous;
    return step.end;
  }

  /**
   * Follows the order of evaluation.
   * @param {Graph} graph
   * @param {ModuleWrap} module
   * @param {Step} previous
   * @return {Step} The last so far.
   */
  function plan(graph, module, previous) {
    if (graph.planned.has(module) || module.getStatus() >= kEvaluating) return previous;
    graph.planned.add(module);

    const imports = importsOf.get(module) || [];
    const last = imports.reduce((step, next) => plan(graph, next, step), previous);
    const step = {isMarked: marked.has(module), beginsAfter: previous, previous: last, end: 0};
    const name = nameOf(module.url);

    // A `require` has got to it before its turn, which will then take no time.
    for (const {steps} of graphs) {
      const passed = steps.get(name);

      if (passed && !passed.end) {
        passed.isMarked = false;
        steps.delete(name);
      }
    }
    graph.steps.set(name, step);
    return step;
  }

  /** @param {string} name */
  function onEvaluated(name) {
    dropEndedGraphs();

    const step = graphs.at(-1)?.steps.get(name);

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
      const graph = {root: this, planned: new Set(), steps: new Map()};

      dropEndedGraphs();
      if (this.getStatus() >= kEvaluating || !marked.has(this) && !/\.m?js$/.test(name)) return 0;
      if (!marked.has(this)) binding.noteJoined();
      plan(graph, this, first);
      graph.steps.delete(name);
      graphs.push(graph);

      const token = binding.begin(name, binding.now());

      first.end = binding.now();
      return token;
    },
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
  wrap(ModuleWrap.prototype, 'evaluate', {
    before() {
      // An `import()` of a CommonJS module has cached it by now, and its load will be timed.
      const isCommonJs = !marked.has(this) && Reflect.get(Module, '_cache')[nameOf(this.url)];

      return isCommonJs ? 0 : evaluation.before.call(this);
    },
  });
  wrap(ModuleWrap.prototype, 'evaluateSync', evaluation);
  return onEvaluated;
}

// A worker with an `env` or `execArgv` of its own reads NODE_OPTIONS anew, and so lacks this
// script.
function watchWorkers() {
  require('diagnostics_channel').subscribe?.('worker_threads', (/** @type {any} */ {worker}) => {
    worker.once('online', binding.countWorker);
  });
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
  // Before `require` is followed, which would take the built-in module for the program's.
  watchWorkers();
  followCommonJs(onLoaded);
  binding.end(ownTime);
}

try {
  main();
} catch (_) {
  // A process without the probe has inherited the option, and has nowhere to record.
}
