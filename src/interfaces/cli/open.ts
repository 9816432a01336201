import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { HindsightError } from '../../core/errors.js';
import type { HindsightEvent } from '../../core/events.js';
import type { Store } from '../../core/ports/store.js';
import type { Runtime } from '../../core/runtime.js';
import { checkDeadline } from '../../core/time.js';
import { type Hindsight, instanceOn } from '../../instance/instance.js';
import { isPath, namedStore } from '../../instance/named-store.js';
import { type HindsightOptions, runtimeOf } from '../../instance/settings.js';
import { storeInDefaultFolder } from '../../stores/local/local-store.js';
import { processStore } from '../../stores/memory/process-store.js';
import type { StoreFlags } from './flags.js';
import { loadConfig } from './modules.js';
import type { Terminal } from './terminal.js';

/** No request waits on a command, and its batches are large. */
const DEADLINE_MS = 20_000;
export const FOLDER = '.hindsight';

/**
 * Only `create` makes a store's file, and `read` makes no outbox either. `preview` takes a missing store as empty.
 * `upkeep` is `write` for a command that does its own flushing.
 */
export type Access = 'read' | 'write' | 'upkeep' | 'create' | 'preview';

export interface Opened {
  hindsight: Hindsight;
  runtime: Runtime;
  config: HindsightOptions;
  /** A path or a URL, which may hold a password. Absent for a store that the config made. */
  name?: string;
  /** The local side of a remote store that was named by its URL. */
  outbox?: Store;
  /** Its file's name. */
  outboxFile?: string;
}

type Whereabouts = Pick<Opened, 'name' | 'outbox' | 'outboxFile'>;

export async function withHindsight<T>(
  terminal: Terminal,
  flags: StoreFlags & { settings?: HindsightOptions },
  access: Access,
  work: (opened: Opened) => Promise<T>,
): Promise<T> {
  const config = flags.settings ?? (await loadConfig(flags.config));
  const deadlineMs = checkDeadline(config.deadlineMs ?? DEADLINE_MS);
  const given = flags.store ?? config.store ?? (process.env.HINDSIGHT_STORE || join(FOLDER, 'hindsight.db'));
  const { store, ...where } = typeof given === 'string' ? storeNamed(given, access, deadlineMs) : { store: given };
  const warned = new Set<string>();
  const onEvent = async (event: HindsightEvent): Promise<void> => {
    const warning = warningOf(event);
    if (warning && !warned.has(warning)) terminal.warn(`warning: ${warning}`);
    if (warning) warned.add(warning);
    await config.onEvent?.(event);
  };
  const runtime = runtimeOf({ ...config, store, deadlineMs, onEvent });
  const hindsight = instanceOn(runtime);
  try {
    const result = await work({ hindsight, runtime, config, ...where });
    const isUnmade = where.name !== undefined && isPath(where.name) && !existsSync(where.name);
    if ((access === 'write' || access === 'create') && !isUnmade) {
      const { pending } = await hindsight.flush();
      if (pending) terminal.problem(`${pending} writes wait in the outbox. Run doctor here once the store is up.`);
    }
    return result;
  } finally {
    await hindsight.close();
  }
}

function storeNamed(name: string, access: Access, deadlineMs: number): { store: Store } & Whereabouts {
  if (isPath(name) && access !== 'create' && !statSync(name, { throwIfNoEntry: false })?.size) {
    if (access === 'preview') return { store: processStore(), name };
    throw new HindsightError(
      'not_found',
      `There is no store at ${name}. Check the path, or name one with --store. A flow's first run makes one, and so does import. To look around first, run: genkitx-hindsight dashboard --demo`,
    );
  }
  const where: Whereabouts = { name };
  const outboxIn = (file: string): Store => {
    const needed = (access !== 'read' && access !== 'preview') || existsSync(join(FOLDER, file));
    where.outboxFile = file;
    where.outbox = needed ? storeInDefaultFolder(file) : processStore();
    return where.outbox;
  };
  const store = namedStore(name, deadlineMs, outboxIn, access === 'create');
  return { store, ...where };
}

function warningOf(event: HindsightEvent): string | undefined {
  if (event.type === 'unmatched_fact') return `"${event.name}" matches no fact of the first case. Check its spelling.`;
  if (event.type === 'protected_fact')
    return `"${event.name}" is left out as a protected attribute. If you may use it, name it in allowFacts.`;
  if (event.type === 'volatile_write') return 'Writes went to a disk that vanishes with this instance.';
  return 'reason' in event ? event.reason : undefined;
}
