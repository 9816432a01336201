import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { memoryStore } from 'genkitx-hindsight/testing';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { scratchFolder } from '../support/scratch.js';
import { codesOf, credit, errorWith } from './set-up.js';

/** The package as a new process would load it. */
function start() {
  vi.resetModules();
  return import('genkitx-hindsight');
}

const approve = async () => 'Approved.';
const home = process.cwd();

beforeEach(() => process.chdir(scratchFolder()));
afterEach(() => {
  process.chdir(home);
  vi.unstubAllEnvs();
});

describe('the default instance', () => {
  it('makes .hindsight/hindsight.db on first use, and the next start remembers', async () => {
    const first = await start();
    expect(readdirSync('.')).toEqual([]);
    const { runId } = await first.runWithHindsight(credit, approve);
    expect(existsSync(join('.hindsight', 'hindsight.db'))).toBe(true);
    expect((await (await start()).runWithHindsight(credit, approve)).memories).toMatchObject([{ id: runId }]);
  });

  it('uses the file that HINDSIGHT_STORE names, in a folder that it makes', async () => {
    const { runWithHindsight } = await start();
    vi.stubEnv('HINDSIGHT_STORE', join('my data', 'loans.db'));
    expect((await runWithHindsight(credit, approve)).stored).toBe('primary');
    expect([readdirSync('.'), existsSync(join('my data', 'loans.db'))]).toEqual([['my data'], true]);
  });

  it('refuses a HINDSIGHT_STORE of an unknown kind, without repeating its password', async () => {
    vi.stubEnv('HINDSIGHT_STORE', 'mysql://ann:hunter2@127.0.0.1/loans');
    const error = await (await start()).runWithHindsight(credit, approve).catch((thrown) => thrown);
    expect(error).toMatchObject(errorWith('invalid_argument'));
    expect(error.message).not.toContain('hunter2');
    expect(readdirSync('.')).toEqual([]);
  });

  it('follows configureHindsight before HINDSIGHT_STORE', async () => {
    vi.stubEnv('HINDSIGHT_STORE', 'loans.db');
    const { configureHindsight, runWithHindsight } = await start();
    configureHindsight({ store: memoryStore(), categories: { credit: { confidenceThreshold: 0.9 } } });
    const run = await runWithHindsight(credit, approve, (response) => ({ response, confidenceScore: 0.8 }));
    expect([codesOf(run), readdirSync('.')]).toEqual([['low_confidence'], []]);
  });

  it('lets a caller arrange the three steps, and shares their memories with the wrapper', async () => {
    const steps = await start();
    steps.configureHindsight({ store: memoryStore() });
    const first = await steps.runWithHindsight(credit, approve);
    const memories = await steps.retrieveRelevantMemories(credit);
    const context = steps.buildMemoryContext(memories);
    expect(memories).toMatchObject([{ id: first.runId }]);
    expect(context).toContain('Approved.');

    const answer = { request: 'house loan', response: 'It is unclear.', context, memories };
    const second = await steps.finalizeHindsightInteraction({ ...credit, ...answer });
    expect(codesOf(second)).toEqual(['hedging']);
    const third = await steps.runWithHindsight({ ...credit, request: 'house' }, approve);
    expect(third.memories).toMatchObject([{ id: second.runId }]);
    expect(third.context).toContain(second.reflection.improvements[0]);
  });
});
