import { outcomeEntry } from '../audit/entries.js';
import { StoreKeys } from '../audit/keys/keys.js';
import { type RedactionHook, redactors } from '../audit/redaction.js';
import { checkNewIds } from '../audit/sensitive-ids.js';
import { Trail } from '../audit/trail.js';
import { type CategoryOptions, checkCategoryOptions } from '../core/domain/category.js';
import { HindsightError, messageOf } from '../core/errors.js';
import { type Emit, type HindsightEvent, reporter } from '../core/events.js';
import {
  checkFunction,
  checkKeys,
  checkObject,
  checkStore,
  checkTime,
  invalid,
  optional,
} from '../core/input/arguments.js';
import { checkEmbedder, type Embedder } from '../core/ports/embedder.js';
import { forwarding } from '../core/ports/forwarding.js';
import type { RecallServer } from '../core/ports/recall-server.js';
import { checkReranker, type Reranker } from '../core/ports/reranker.js';
import type { Store } from '../core/ports/store.js';
import type { Category, Runtime } from '../core/runtime.js';
import { checkDeadline } from '../core/time.js';
import { dropFits } from '../evidence/risk/fits.js';
import { Extractor } from '../memory/assistants/extraction/extractor.js';
import { CachedEmbeddings } from '../memory/embedders/cached-embeddings.js';
import { factFilter } from '../memory/fact-filter.js';
import { outcomeWrites } from '../memory/learning/verdicts.js';
import { unhonoured } from '../memory/served.js';
import { isGuarded, withBreaker } from '../stores/fallback/breaker.js';
import { isShortLived } from '../stores/local/hosts.js';
import { namedStore } from './named-store.js';

const SHORTEST_SECRET = 16;
const OPTIONS = 'store embedder reranker server model categories deadlineMs secret redact now onEvent'.split(' ');

export interface HindsightOptions {
  /** A store, a file's path, or a `firestore://` or `postgres://` URL. When absent, `HINDSIGHT_STORE`, then `.hindsight/hindsight.db`. */
  store?: Store | string;
  /** Adds recall by meaning. */
  embedder?: Embedder;
  /** Orders the best matches of a text again, by reading each beside the request. */
  reranker?: Reranker;
  /** Answers text recall and `reflect`: see `genkitx-hindsight/vectorize`. */
  server?: RecallServer;
  /** Writes the answers of `reflect`, and draws the facts of a category with `extract`. Nothing else calls it. */
  model?: (prompt: string) => Promise<string>;
  categories?: Record<string, CategoryOptions>;
  /** How long one remote call may take; 2,000 when absent. A store made by `withFallback` has its own. */
  deadlineMs?: number;
  /**
   * Signs audit records, and keys the tokens that stand for redacted numbers; `HINDSIGHT_SECRET` when absent, and
   * then a local store's own key. `[newer, older]` replaces one.
   */
  secret?: string | string[];
  /** False keeps card numbers, IBANs and US social security numbers as they are. A function redacts more. */
  redact?: boolean | RedactionHook;
  now?: () => Date;
  onEvent?: (event: HindsightEvent) => void;
}

export function runtimeOf(options: HindsightOptions): Runtime & Pick<HindsightOptions, 'model'> {
  checkKeys('createHindsight', options, OPTIONS);
  const { now, onEvent } = options;
  optional('model', options.model, checkFunction);
  optional('now', now, checkFunction);
  optional('onEvent', onEvent, checkFunction);
  const emit = emitterFor(onEvent);
  const categories = new Map<string, Category>();
  for (const [category, given] of Object.entries(checkObject('categories', options.categories ?? {}))) {
    const checked = checkCategoryOptions(`categories.${category}`, given as CategoryOptions);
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
  const embedder = optional('embedder', options.embedder, checkEmbedder);
  const deadlineMs = checkDeadline(options.deadlineMs);
  if (options.server !== undefined) checkServer(options);
  const own = storeOf(options.store, deadlineMs);
  own.checkAsPrimary?.();
  own.observe?.(emit);
  const secrets = checkSecrets(options.secret ?? (process.env.HINDSIGHT_SECRET || []));
  const keys = new StoreKeys(own, secrets, emit, () => {
    trail.startAgain();
    dropFits(runtime);
    // Counts, lessons and listed names are held by store, so none is found under a new one.
    runtime.store = forwarding(store);
  });
  const clock = now ? (): number => checkTime('What now() returns', now()) : Date.now;
  const redactor = redactors(keys, options.redact);
  const shortLived = isShortLived();
  const server = options.server?.attach(own, emit, shortLived);
  const store = server?.store ?? own;
  const trail: Trail = new Trail(store, reporter({ emit }), keys, shortLived);
  const runtime: Runtime & Pick<HindsightOptions, 'model'> = {
    store,
    server,
    reranker: optional('reranker', options.reranker, checkReranker),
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
    learnFrom: (...[memory, events, replaces]: Parameters<Runtime['learnFrom']>) =>
      outcomeWrites(memory, events, categories.get(memory.category), replaces),
    now: clock,
    category: (name: string): Category => categories.get(name) ?? plain,
  };
  if (options.model && [...categories.values()].some(({ extract }) => extract))
    runtime.extraction = new Extractor(runtime, options.model);
  return runtime;
}

function checkServer({ server, model }: HindsightOptions): void {
  if (typeof server?.attach !== 'function') throw invalid('server', 'what vectorize({ client }) returns', server);
  if (model) throw unhonoured('model, since it reflects with its own');
}

function checkSecrets(given: string | string[]): string[] {
  const secrets = [given].flat();
  if (secrets.every((secret) => typeof secret === 'string' && secret.length >= SHORTEST_SECRET)) return secrets;
  throw new HindsightError(
    'invalid_argument',
    `A secret must be a string of ${SHORTEST_SECRET} characters or more. Make one with: openssl rand -hex 32`,
  );
}

function storeOf(given: HindsightOptions['store'], deadlineMs: number): Store {
  if (given === undefined) return namedStore(process.env.HINDSIGHT_STORE || undefined, deadlineMs);
  if (typeof given === 'string') return namedStore(given, deadlineMs);
  checkStore('store', given);
  return given.remote && !isGuarded(given) ? withBreaker(given, deadlineMs) : given;
}

/** A listener's fault must not cost a caller a result, and must not vanish either. */
function emitterFor(onEvent: HindsightOptions['onEvent']): Emit {
  const deliver = async (event: HindsightEvent): Promise<void> => onEvent?.(event);
  return (event: HindsightEvent): void => {
    deliver(event).catch((error: unknown) =>
      process.emitWarning(`onEvent threw: ${messageOf(error)}`, 'HindsightWarning'),
    );
  };
}
