// node read-chrome.mjs PREFIX FILE: prints, as JSON, what the trace engine of Chrome's DevTools
// makes of a trace. PREFIX is where scripts/install-trace-reader put it.
import {resolve} from 'node:path';
import {pathToFileURL} from 'node:url';

const [prefix, file] = process.argv.slice(2);
const engine = resolve(prefix, 'node_modules/@paulirish/trace_engine/analyze-trace.mjs');
const {analyzeTrace} = await import(pathToFileURL(engine).href);
const {Meta, Renderer, Flows} = (await analyzeTrace(file)).parsedTrace.data;

function describeNode({entry: {name, cat, ts, dur}, children}) {
  return {name, cat, ts, dur, children: children.map(describeNode)};
}

function describeThread({name, tree}) {
  return {name, roots: [...tree.roots].map(describeNode)};
}

function describeProcess([pid, {threads}]) {
  const {name} = Meta.processNames.get(pid).args;

  return {pid, name, threads: [...threads.values()].map(describeThread)};
}

console.log(JSON.stringify({
  processes: [...Renderer.processes].map(describeProcess),
  links: Flows.flows.map(flow => flow.map(event => event.pid)),
}));
