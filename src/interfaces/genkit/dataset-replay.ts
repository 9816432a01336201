import { type Action, type Genkit, isDevEnv, z } from 'genkit';
import { toJsonSchema } from 'genkit/schema';
import { HindsightError } from '../../core/errors.js';
import { decidingAgain } from '../../core/horizon.js';
import { interceptActions } from './private-results.js';

const PastCaseSchema = z.object({
  tenantId: z.string().optional(),
  userId: z.string().optional(),
  category: z.string(),
  caseId: z.string().optional(),
  runId: z.string().optional(),
  asOf: z.string().datetime({ offset: true }),
});

const watched = new WeakSet<Genkit['registry']>();

/** A dataset knows no flow, so a flow gets the case in its own shape: as text, or with the facts that it names on top. */
function inputFor({ __action: flow }: Action, row: Record<string, unknown>): unknown {
  const schema = toJsonSchema({ schema: flow.inputSchema, jsonSchema: flow.inputJsonSchema }) ?? {};
  if (schema.type === 'string') return row.request;
  const isNamed = ([name]: [string, unknown]): boolean => Object.hasOwn(schema.properties ?? {}, name);
  const fields = Object.entries(row).filter((field) => schema.additionalProperties !== false || isNamed(field));
  return Object.fromEntries([...Object.entries(row.facts ?? {}).filter(isNamed), ...fields]);
}

async function runFlow(flow: Action, ...[input, options]: Parameters<Action['run']>): ReturnType<Action['run']> {
  if (input?.hindsight === undefined) return flow.run(input, options);
  const { hindsight, ...row } = input;
  const { data: past } = PastCaseSchema.safeParse(hindsight);
  if (!past) {
    const cure = 'Keep it as "export --genkit-dataset" wrote it, with a category and an asOf.';
    throw new HindsightError('invalid_argument', `The input's "hindsight" field names no past case. ${cure}`);
  }
  const context = { ...(past.tenantId && { auth: { tenantId: past.tenantId } }), ...options?.context };
  return decidingAgain(past, () => flow.run(inputFor(flow, row), { ...options, context }));
}

/**
 * An evaluation sends a flow nothing of a row but its input, so that is where a dataset names the past case. It counts
 * only where Genkit's tools look the flow up, in development. A served flow is called directly, and so no client can
 * keep its own run off the record.
 */
export function decideDatasetsAgain({ registry }: Genkit): void {
  if (!isDevEnv() || watched.has(registry)) return;
  watched.add(registry);
  interceptActions<Action>({ registry }, 'flow', {
    get: (flow, name): unknown => (name === 'run' ? runFlow.bind(undefined, flow) : Reflect.get(flow, name)),
  });
}
