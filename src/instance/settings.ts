import * as v from 'valibot';
import { outcomeEntry } from '../audit/entries.js';
import { StoreKeys } from '../audit/keys/keys.js';
import { type RedactionHook, redactors } from '../audit/redaction.js';
import { checkNewIds } from '../audit/sensitive-ids.js';
import { Trail } from '../audit/trail.js';
import { type CategoryOptions, checkCategoryOptions } from '../core/domain/category.js';
import { HindsightError, messageOf } from '../core/errors.js';
import { type Emit, type HindsightEvent, reporter } from '../core/events.js';
import {
  callback,
  type Input,
  options,
  parse,
  parseOptions,
  recordOf,
  satisfying,
  TIME,
  unchecked,
} from '../core/input/schema.js';
import { EMBEDDER } from '../core/ports/embedder.js';
import { forwarding } from '../core/ports/forwarding.js';
import type { RecallServer } from '../core/ports/recall-server.js';
import { RERANKER } from '../core/ports/reranker.js';
import { STORE, type Store } from '../core/ports/store.js';
import type { Category, Runtime } from '../core/runtime.js';
import { DEADLINE_MS } from '../core/time.js';
import { dropFits } from '../evidence/risk/fits.js';
import { Extractor } from '../memory/assistants/extraction/extractor.js';
import { CachedEmbeddings } from '../memory/embedders/cached-embeddings.js';
import { factFilter } from '../memory/fact-filter.js';
import { unhonoured } from '../memory/server-recall.js';
import { isGuarded, withBreaker } from '../stores/fallback/breaker.js';
import { isShortLived } from '../stores/local/hosts.js';
import { namedStore } from './named-store.js';

const SHORTEST_SECRET = 16;

const OPTIONS = options({
  /** A store, a file's path, or a `firestore://` or `postgres://` URL. When absent, `HINDSIGHT_STORE`, then `.hindsight/hindsight.db`. */
  store: v.optional(v.lazy((given) => (typeof given === 'string' ? v.string() : STORE))),
  /** Adds recall by meaning. */
  embedder: v.optional(EMBEDDER),
  /** Reorders the best text matches by scoring each against the request. */
  reranker: v.optional(RERANKER),
  /** Answers text recall and `reflect`: see `genkitx-hindsight/vectorize`. */
  server: v.optional(
    satisfying<RecallServer>('what vectorize({ client }) returns', (server) => typeof server?.attach === 'function'),
  ),
  /** Writes the answers of `reflect`, and extracts facts in a category with `extract`. Nothing else calls it. */
  model: v.optional(callback<(prompt: string) => Promise<string>>()),
  categories: v.optional(recordOf(unchecked<CategoryOptions>()), {}),
  /** How long one remote call may take; 2,000 when absent. A store made by `withFallback` has its own. */
  deadlineMs: DEADLINE_MS,
  /**
   * Signs audit records, and keys the tokens that replace redacted numbers; `HINDSIGHT_SECRET` when absent, and then a
   * local store's own key. `[newer, older]` rotates it.
   */
  secret: v.optional(unchecked<string | string[]>()),
  /** False keeps card numbers, IBANs and US social security numbers as they are. A function redacts more. */
  redact: v.optional(unchecked<boolean | RedactionHook>()),
  now: v.optional(callback<() => Date>()),
  onEvent: v.optional(callback<(event: HindsightEvent) => void>()),
});

export interface HindsightOptions extends Input<typeof OPTIONS> {}

export function createRuntime(given: HindsightOptions): Runtime {
  const options = parseOptions('createHindsight', OPTIONS, given);
  const { now, onEvent, embedder, deadlineMs } = options;
  const emit = emitterFor(onEvent);
  const categories = new Map<string, Category>();
  for (const [category, given] of Object.entries(options.categories)) {
    const checked = checkCategoryOptions(`categories.${category}`, given);
    const filter = factFilter(checked, (name, type) => emit({ type, category, name }));
    const lost = checked.links?.find((link) => !filter.allows(link));
    if (lost !== undefined) {
      const message = `categories.${category}.links names "${lost}", which the category does not keep. Let it through, or remove it.`;
      throw new HindsightError('invalid_argument', message);
    }
    if (checked.extract && !options.model)
      throw new HindsightError(
        'invalid_argument',
        `categories.${category}.extract needs a model. Pass model: async (prompt) => text.`,
      );
    categories.set(category, { ...checked, ...filter });
  }
  const plain: Category = factFilter({}, () => undefined);
  if (options.server && options.model) throw unhonoured('model, since it reflects with its own');
  const own = resolveStore(options.store, deadlineMs);
  own.checkAsPrimary?.();
  own.observe?.(emit);
  const secrets = checkSecrets(options.secret ?? (process.env.HINDSIGHT_SECRET || []));
  const keys = new StoreKeys(own, secrets, emit, () => {
    trail.startAgain();
    dropFits(runtime);
    // Counts, lessons and names are cached by store object, so a new wrapper drops those caches.
    runtime.store = forwarding(store);
  });
  const clock = now ? (): number => parse('What now() returns', TIME, now()) : Date.now;
  const redactor = redactors(keys, options.redact);
  const shortLived = isShortLived();
  const server = options.server?.attach(own, emit, shortLived);
  const store = server?.store ?? own;
  const trail: Trail = new Trail(store, reporter({ emit }), keys, shortLived, clock);
  const runtime: Runtime = {
    store,
    server,
    reranker: options.reranker,
    keys,
    deadlineMs,
    shortLived,
    checkNewIds: options.redact === false ? (): void => undefined : checkNewIds,
    redactor,
    categories,
    trail,
    auditOutcome: (...[run, outcome]: Parameters<Runtime['auditOutcome']>) =>
      outcomeEntry(run, outcome, clock(), categories.get(run.category)?.retainForDays),
    embeddings: embedder && new CachedEmbeddings(embedder, deadlineMs, store),
    emit,
    model: options.model,
    now: clock,
    category: (name: string): Category => categories.get(name) ?? plain,
  };
  if (options.model && [...categories.values()].some(({ extract }) => extract))
    runtime.extraction = new Extractor(runtime, options.model);
  return runtime;
}

function checkSecrets(given: string | string[]): string[] {
  const secrets = [given].flat();
  if (secrets.every((secret) => typeof secret === 'string' && secret.length >= SHORTEST_SECRET)) return secrets;
  throw new HindsightError(
    'invalid_argument',
    `A secret must be a string of ${SHORTEST_SECRET} characters or more. Make one with: openssl rand -hex 32`,
  );
}

function resolveStore(given: HindsightOptions['store'], deadlineMs: number): Store {
  if (given === undefined) return namedStore(process.env.HINDSIGHT_STORE || undefined, deadlineMs);
  if (typeof given === 'string') return namedStore(given, deadlineMs);
  return given.remote && !isGuarded(given) ? withBreaker(given, deadlineMs) : given;
}

/** A listener's error becomes a process warning, so that it neither fails a call nor goes unseen. */
function emitterFor(onEvent: HindsightOptions['onEvent']): Emit {
  const deliver = async (event: HindsightEvent): Promise<void> => onEvent?.(event);
  return (event: HindsightEvent): void => {
    deliver(event).catch((error: unknown) =>
      process.emitWarning(`onEvent threw: ${messageOf(error)}`, 'HindsightWarning'),
    );
  };
}
