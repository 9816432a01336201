import { metrics } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, onTestFinished } from 'vitest';
import { credit, failing, setUp } from '../run/set-up.js';

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

it('reaches a provider that is set later, with no label that holds a person or a free text', async () => {
  const primary = memoryStore();
  const { hindsight, decide, finished } = setUp({
    store: withFallback(primary, memoryStore()),
    categories: { credit: {} },
  });
  await decide();
  const reader = new Reader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  onTestFinished(() => metrics.disable());

  const marina = { tenantId: 'marina', userId: 'marina', runId: 'marina' };
  await decide(marina, { decision: 'Approve', confidenceScore: 0.1 });
  await hindsight.override({ ...marina, category: 'credit', decision: 'Approve', by: 'marina' });
  await decide({ category: 'marina' }, { decision: 'refund marina' });
  await hindsight.run(credit, async (_, { recordCall }) => recordCall({ model: 'm', success: true, cost: 0.25 }));
  await expect(hindsight.run(credit, failing)).rejects.toThrow();
  primary.fault = failing;
  await decide({}, { decision: 'decline' });
  await new Promise(setImmediate);

  const all = (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
  const points = (name) => all.find(({ descriptor }) => descriptor.name === `hindsight.${name}`).dataPoints;
  expect(points('runs').map(({ attributes }) => attributes.decision)).toEqual([
    'approve',
    'other',
    'none',
    'failed',
    'decline',
  ]);
  expect(points('runs').map(({ attributes }) => attributes.decided_by)).toEqual([
    'model',
    'model',
    'model',
    'none',
    'model',
  ]);
  expect(points('overrides')).toMatchObject([{ attributes: { category: 'credit', decision: 'approve' }, value: 1 }]);
  expect(points('flags')).toMatchObject([{ attributes: { code: 'low_confidence' }, value: 1 }]);
  expect(points('degraded')).toMatchObject([{ attributes: { part: 'store' } }]);
  expect([points('model.cost'), points('outbox.pending')]).toMatchObject([[{ value: 0.25 }], [{ value: 1 }]]);
  expect(new Set(points('stage.duration').map(({ attributes }) => attributes.stage))).toEqual(
    new Set(['recall', 'execute', 'reflect', 'write']),
  );
  // Cloud Monitoring's grammar has few units, and takes any other in braces.
  for (const { descriptor } of all) expect(descriptor.unit).toMatch(/^(|1|m?s|By|\{\w+\})$/);
  expect(JSON.stringify(all)).not.toContain('marina');
  expect(finished).toMatchObject({
    length: 6,
    1: { runId: 'marina', decision: 'Approve', needsReview: true },
    4: { failed: true },
    5: { stored: 'outbox' },
  });
});
