import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { HindsightError } from '../../core/errors.js';
import type { HindsightEvent } from '../../core/events.js';
import { ID, parse } from '../../core/input/schema.js';
import type { Store } from '../../core/ports/store.js';
import type { Runtime } from '../../core/runtime.js';
import { DEADLINE_MS } from '../../core/time.js';
import { type Hindsight, instanceOn } from '../../instance/instance.js';
import { isPath, namedStore } from '../../instance/named-store.js';
import { createRuntime, type HindsightOptions } from '../../instance/settings.js';
import { storeInDefaultFolder } from '../../stores/local/local-store.js';
import { processStore } from '../../stores/memory/process-store.js';
import type { Flags } from './flags.js';
import type { Terminal } from './terminal.js';

/** No request waits on a command, and its batches are large. */
const COMMAND_DEADLINE_MS = 20_000;
export const FOLDER = '.hindsight';

/**
 * Only `create` makes a store's file, and `read` makes no outbox either. `preview` takes a missing store as empty.
 * `upkeep` is `write` for a command that does its own flushing.
 */
export type Access = 'read' | 'write' | 'upkeep' | 'create' | 'preview';

interface StoreLocation {
  /** A path or a URL, which may hold a password. Absent for a store that the config made. */
  name?: string;
  /** The local side of a remote store that was named by its URL. */
  outbox?: Store;
  /** Its file's name. */
  outboxFile?: string;
}

/** What a command works with. `F` is its own flags. */
export interface Session<F = object> extends StoreLocation {
  hindsight: Hindsight;
  runtime: Runtime;
  config: HindsightOptions;
  terminal: Terminal;
  flags: Flags & F;
  /** `category` is there if the command requires it. */
  scope: { tenantId: string; category: string };
}

export async function withStore<F>(
  terminal: Terminal,
  flags: Flags & F,
  config: HindsightOptions,
  access: Access,
  work: (session: Session<F>) => Promise<void>,
): Promise<void> {
  const scope = { tenantId: parse('--tenant', ID, flags.tenant ?? 'default'), category: flags.category as string };
  if (flags.category !== undefined) parse('--category', ID, flags.category);
  const deadlineMs = parse('deadlineMs', DEADLINE_MS, config.deadlineMs ?? COMMAND_DEADLINE_MS);
  const given = flags.store ?? config.store ?? (process.env.HINDSIGHT_STORE || join(FOLDER, 'hindsight.db'));
  const { store, ...where } = typeof given === 'string' ? storeNamed(given, access, deadlineMs) : { store: given };
  const warned = new Set<string>();
  const onEvent = async (event: HindsightEvent): Promise<void> => {
    // A query has no reason to give an excluded fact, so its absence is no misspelling.
    const isExpected =
      access === 'read' &&
      event.type === 'unmatched_fact' &&
      config.categories?.[event.category]?.excludeFacts?.includes(event.name);
    const warning = isExpected ? undefined : warningFor(event);
    if (warning && !warned.has(warning)) terminal.warn(`warning: ${warning}`);
    if (warning) warned.add(warning);
    await config.onEvent?.(event);
  };
  const runtime = createRuntime({ ...config, store, deadlineMs, onEvent });
  const hindsight = instanceOn(runtime);
  try {
    await work({ hindsight, runtime, config, terminal, flags, scope, ...where });
    const isUnmade = where.name !== undefined && isPath(where.name) && !existsSync(where.name);
    if ((access === 'write' || access === 'create') && !isUnmade) {
      const { pending } = await hindsight.flush();
      if (pending) terminal.problem(`${pending} writes wait in the outbox. Run doctor here once the store is up.`);
    }
  } finally {
    await hindsight.close();
  }
}

function storeNamed(name: string, access: Access, deadlineMs: number): { store: Store } & StoreLocation {
  if (isPath(name) && access !== 'create' && !statSync(name, { throwIfNoEntry: false })?.size) {
    if (access === 'preview') return { store: processStore(), name };
    throw new HindsightError(
      'not_found',
      `There is no store at ${name}. Check the path, or name one with --store. A flow's first run makes one, and so does import. To look around first, run: genkitx-hindsight dashboard --demo`,
    );
  }
  const where: StoreLocation = { name };
  const outboxIn = (file: string): Store => {
    const needed = (access !== 'read' && access !== 'preview') || existsSync(join(FOLDER, file));
    where.outboxFile = file;
    where.outbox = needed ? storeInDefaultFolder(file) : processStore();
    return where.outbox;
  };
  const store = namedStore(name, deadlineMs, outboxIn, access === 'create');
  return { store, ...where };
}

function warningFor(event: HindsightEvent): string | undefined {
  if (event.type === 'unmatched_fact') return `"${event.name}" matches no fact of the first case. Check its spelling.`;
  if (event.type === 'protected_fact')
    return `"${event.name}" is left out as a protected attribute. If you may use it, name it in allowFacts.`;
  if (event.type === 'volatile_write') return 'Writes went to a disk that vanishes with this instance.';
  return 'reason' in event ? event.reason : undefined;
}
