// The types for onset-node.cjs: the probe's binding, and the little of Node that the script uses.

/** What runs around a function. Each hook gets that one's `this`, and what it throws is dropped. */
interface Hooks {
  original: Function;
  /** Gets the arguments. A token that it returns is ended when the call is over. */
  before(this: any, ...parts: any[]): number;
  /** Gets the arguments too, and returns what the call gets as its second. */
  amendSecond?(this: any, ...parts: any[]): unknown;
  /** Unless the call threw. */
  after?(this: any, result: any): void;
}

/** ../preload/node_binding.c. Times are nanoseconds by the probe's clock. */
interface Binding {
  now(): number;
  /** Returns a token. */
  begin(name: string, time: number): number;
  end(token: number): void;
  /** Says in the trace that ES modules are not timed one by one. */
  noteJoined(): void;
  /** For each worker that is up. Says in the trace if one has not loaded the script. */
  countWorker(): void;
  wrap(hooks: Hooks): Function;
}

interface ModuleWrap {
  url: string;
  getStatus(): number;
}

/** The ES modules that one call evaluates. */
interface Graph {
  root: ModuleWrap;
  planned: Set<ModuleWrap>;
  steps: Map<string, Step>;
}

/** The evaluation of one module of a graph. */
interface Step {
  isMarked: boolean;
  /** The step before its first import's, and the one before its own code. */
  beginsAfter?: Step;
  previous?: Step;
  /** 0 until it has been seen to end. */
  end: number;
}

declare const __filename: string;
declare const require: {(name: string): any, cache: Record<string, unknown>};
declare const process: {
  env: Record<string, string|undefined>,
  _linkedBinding(name: 'onset'): Binding,
};
declare module 'diagnostics_channel';
declare module 'module';
declare module 'inspector';
declare module 'vm';
