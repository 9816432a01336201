import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Terminal } from '../../src/interfaces/cli/terminal.js';

/** What ten rows show, when each step takes two seconds. */
async function progressOf(...steps) {
  vi.useFakeTimers({ toFake: ['performance', 'Date'] });
  onTestFinished(() => vi.useRealTimers());
  const err = new PassThrough();
  await new Terminal(new PassThrough(), err).withProgress('rows', async (onProgress) => {
    let done = 0;
    for (const step of steps) {
      vi.advanceTimersByTime(2000);
      done += step;
      onProgress(done, 10);
    }
  });
  return text(err.end());
}

it('shows no progress for work that ends in its first step', async () => {
  expect(await progressOf(10)).toBe('');
});

it('gives the time left only once it has measured a rate', async () => {
  expect((await progressOf(2)).match(/\S+ left/g)).toEqual(['? left', '? left']);
  expect(await progressOf(2, 2)).toContain('4/10 rows, 6s left');
});
