import {
  type Attributes,
  type Counter,
  createNoopMeter,
  type Gauge,
  type Histogram,
  type MeterProvider,
  metrics,
} from '@opentelemetry/api';
import type { ModelCall } from './domain/model-call.js';

/** The cap on a metric label's distinct values in a process. Further ones become "other". */
const MOST_VALUES = 50;

interface Instruments {
  runs: Counter;
  overrides: Counter;
  flags: Counter;
  degraded: Counter;
  cost: Counter;
  stages: Histogram;
  /** Absent in an SDK from before synchronous gauges. */
  outbox?: Gauge;
}

let made: { provider: MeterProvider; instruments?: Instruments } | undefined;

/** Undefined while the application exports no metrics. Checked on each use, since a provider may be set at any time. */
export function instruments(): Instruments | undefined {
  const provider = metrics.getMeterProvider();
  if (made?.provider === provider) return made.instruments;
  const meter = provider.getMeter('genkitx-hindsight');
  made = { provider };
  if (meter === createNoopMeter()) return undefined;
  made.instruments = {
    runs: meter.createCounter('hindsight.runs', { description: 'Finished runs' }),
    overrides: meter.createCounter('hindsight.overrides', { description: 'Decisions that people gave' }),
    flags: meter.createCounter('hindsight.flags', { description: 'Issues that reflection found' }),
    degraded: meter.createCounter('hindsight.degraded', { description: 'Parts that a run went without' }),
    cost: meter.createCounter('hindsight.model.cost', { description: 'What model calls cost', unit: '{USD}' }),
    stages: meter.createHistogram('hindsight.stage.duration', {
      description: "The time of a run's stages",
      unit: 'ms',
    }),
    outbox: meter.createGauge?.('hindsight.outbox.pending', { description: 'Writes that wait for the primary store' }),
  };
  return made.instruments;
}

const seen = new Map<string, Set<string>>();

/** Labels whose values are the application's own names, kept to a bounded number. */
export function bounded(labels: Record<string, string>): Attributes {
  return Object.fromEntries(
    Object.entries(labels).map(([name, value]) => {
      const values = seen.get(name) ?? new Set();
      if (values.size < MOST_VALUES) seen.set(name, values.add(value));
      return [name, values.has(value) ? value : 'other'];
    }),
  );
}

export function countCost(calls: readonly ModelCall[]): void {
  for (const { model, cost } of calls) if (cost) instruments()?.cost.add(cost, bounded({ model }));
}
