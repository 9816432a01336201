import { withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { down } from '../stores/fallback/set-up.js';
import { category, learner } from './set-up.js';

it('keeps its lessons in an outage, but not the words of a person who is forgotten in it', async () => {
  const primary = memoryStore();
  const { hindsight, history, peek } = learner(withFallback(primary, memoryStore()));
  await history(2, (i) => ({ subjectId: `person${i}`, outcome: { correct: false, reason: `reason ${i}` } }));
  await peek();
  primary.fault = down;
  expect((await peek()).context).toContain('latest reason given: "reason 1"');
  await hindsight.forget({ subjectId: 'person1' });
  expect((await peek()).context).not.toContain('reason 1');
});

it('counts a verdict on a memory that an outage hid, once it is delivered again', async () => {
  const primary = memoryStore();
  await learner(primary).decide({ runId: 'a' }, { confidenceScore: 0.9 });
  const { hindsight } = learner(withFallback(primary, memoryStore()));
  const verdict = { category, id: 'a', correct: false };
  primary.fault = down;
  expect((await hindsight.recordOutcome(verdict)).stored).toBe('outbox');
  primary.fault = undefined;
  await hindsight.flush();
  expect((await hindsight.recordOutcome(verdict)).stored).toBe('repeated');
  expect((await hindsight.calibration({ category })).verdicts).toBe(1);
});

it('stores once an outcome that is sent three times at once in an outage', async () => {
  const primary = memoryStore();
  const { hindsight, decide, peek } = learner(withFallback(primary, memoryStore()));
  await decide({ runId: 'a' });
  await peek();
  primary.fault = down;
  const receipts = await Promise.all(
    [1, 2, 3].map(() => hindsight.recordOutcome({ category, id: 'a', label: 'late' })),
  );
  expect(receipts.map(({ stored }) => stored).sort()).toEqual(['outbox', 'repeated', 'repeated']);
  primary.fault = undefined;
  await hindsight.flush();
  expect((await hindsight.audit.explain({ runId: 'a' }))?.outcomes).toHaveLength(1);
  expect((await hindsight.audit.verify({})).problems).toEqual([]);
});
