import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { createHindsight, localStore } from '../../src/index.js';
import { main } from '../../src/interfaces/cli/program.js';
import { Terminal } from '../../src/interfaces/cli/terminal.js';
import { scratchFolder } from '../support/scratch.js';

export const SECRET = 'a secret of the app, long enough';

export async function cli(...args) {
  const said = { out: '', err: '' };
  const into = (name) =>
    new Writable({
      write(chunk, _, done) {
        said[name] += chunk;
        done();
      },
    });
  const code = await main(args, new Terminal(into('out'), into('err')));
  return { code, ...said, json: args.includes('--json') ? JSON.parse(said.out) : undefined };
}

export function workspace() {
  const folder = scratchFolder();
  const path = (name) => join(folder, name);
  const file = (name, content) => {
    writeFileSync(path(name), content);
    return path(name);
  };
  const config = (options = {}, name = 'config.mjs') =>
    file(name, `export default ${JSON.stringify({ secret: SECRET, ...options })}`);
  const store = path('store.db');
  return { folder, path, file, config, store, run: (...args) => cli(...args, '--store', store, '--json') };
}

export async function using(store, work, options = {}) {
  const hindsight = createHindsight({ store, secret: SECRET, ...options });
  try {
    return await work(hindsight);
  } finally {
    await hindsight.close();
  }
}

export const decide = (hindsight, name, more = {}) =>
  hindsight.run(
    { category: 'credit', request: `Car loan for ${name}`, subjectId: name, runId: `run-${name}`, ...more },
    async () => 'approve',
    (decision) => ({ response: 'Steady income', decision, confidenceScore: 0.8 }),
  );

/** Runs that quote each other, an outcome, a hold, an erasure that went through and one that waits. */
export async function history(path) {
  await using(path, async (hindsight) => {
    for (const name of ['annika', 'bob', 'cy']) await decide(hindsight, name);
    await hindsight.recordOutcome({ category: 'credit', id: 'run-cy', label: 'repaid', correct: true });
    await hindsight.audit.hold({ subjectId: 'bob' });
    await hindsight.forget({ subjectId: 'bob' });
    await decide(hindsight, 'dee');
    await hindsight.forget({ subjectId: 'dee' });
    await hindsight.retain({ tenantId: 'other', category: 'notes', text: 'Kept apart' });
  });
}

export async function recordsIn(path) {
  const store = localStore({ path });
  return store.scan({ limit: 10_000 }).finally(() => store.close());
}

export const textOf = (path) => readFileSync(path, 'utf8');
