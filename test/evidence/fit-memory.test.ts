import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { bundled } from '../support/bundled.js';

const child = await bundled(new URL('fit-memory-child.ts', import.meta.url));
const HEAP = ['--max-old-space-size=44', '--max-semi-space-size=1'];

// With a Map for each case's inputs, these alone would not fit.
it('reads and screens 8,000 cases with 25 facts and two links in a heap of 44 MB', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [...HEAP, child, '8000', '25']);
  expect(Number(stdout)).toBeCloseTo(0.3, 1);
}, 120_000);
