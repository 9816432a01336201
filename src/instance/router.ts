import { ownerOf, PERSON, type Person } from '../audit/person.js';
import { HindsightError } from '../core/errors.js';
import { invalid, parseOptions } from '../core/input/schema.js';
import type { ErasureResult } from '../core/ports/store.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { ownerRecordPages } from '../core/records/erasure.js';
import { erasureKey } from '../core/records/markers.js';
import { strictReader } from '../core/records/pages.js';
import { isLive } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import type { Runtime } from '../core/runtime.js';
import { Chooser } from '../routing/chooser.js';
import { readLog, reportOn } from '../routing/log.js';
import { learn } from '../routing/outcomes.js';
import { type RouterOptions, routerSettings } from '../routing/settings.js';
import type { LogQuery, ReportQuery, RouteQuery, Router, TierOutcome } from '../routing/types.js';
import { processStore } from '../stores/memory/process-store.js';
import { guard, presentOnly } from './guards.js';
import { createRuntime } from './settings.js';

const MOST_RECORDS_IN_PROCESS = 100_000;

const choosers = new WeakMap<Router, Chooser>();

/**
 * Sends each call to the cheapest model that is good enough. It needs no memory, and may share memory's store.
 *
 * @example
 * ```ts
 * import { createRouter } from 'genkitx-hindsight';
 *
 * const tiers = [
 *   { name: 'fast', model: 'googleai/gemini-flash-latest', price: { input: 0.3, output: 2.5 } },
 *   { name: 'top', model: 'googleai/gemini-pro-latest', price: { input: 1.25, output: 10 } },
 * ];
 * const { tier } = await createRouter({ tiers }).choose({ category: 'chat', prompt: 'When do you open?' });
 * ```
 */
export function createRouter(options: RouterOptions): Router {
  const settings = routerSettings(options);
  const { store = processStore(MOST_RECORDS_IN_PROCESS), deadlineMs, now, onEvent } = options;
  const runtime = createRuntime({ store, deadlineMs, now, onEvent });
  const chooser = new Chooser(settings, runtime);
  const router: Router = {
    choose: (query: RouteQuery) => chooser.choose(query),
    learn: (outcomes: TierOutcome | readonly TierOutcome[]) => learn(chooser, outcomes),
    log: (query?: LogQuery) => readLog(runtime.store, query),
    report: (query?: ReportQuery) => reportOn(runtime.store, settings.tiers, query),
    forget: (person: Person) => forgetCalls(runtime, person),
    close: async () => (typeof store === 'string' ? runtime.store.close() : undefined),
  };
  guard(router, ['log', 'report'], presentOnly('router.'));
  choosers.set(router, chooser);
  return router;
}

/** A router knows neither the retention periods nor the secret, so it must not erase what an instance wrote. */
async function forgetCalls({ store, now }: Runtime, person: Person): Promise<ErasureResult> {
  checkWritesAreOn('forget');
  const owner = ownerOf(parseOptions('forget', PERSON, person));
  for await (const page of ownerRecordPages(strictReader(store), owner)) {
    if (page.some((record) => isLive(record) && (record.seal || record.type === 'memory'))) {
      throw new HindsightError(
        'invalid_argument',
        "This person has memories or audit records in the router's store. Call the instance's forget, which erases their calls too.",
      );
    }
  }
  const [before] = await store.get([erasureKey(owner)]);
  return store.erase({ owner, revision: nextRevision(before?.revision), at: now() });
}

export function chooserOf(router: Router | undefined): Chooser {
  const chooser = router && choosers.get(router);
  if (!chooser) throw invalid('The router of hindsightPlugin({ router })', 'one that createRouter made', router);
  return chooser;
}
