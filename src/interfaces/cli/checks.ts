import { existsSync, readdirSync } from 'node:fs';
import { hasCode, messageOf } from '../../core/errors.js';
import { digest } from '../../core/records/digest.js';
import { whole } from '../../core/records/pages.js';
import { Outbox } from '../../stores/fallback/outbox.js';
import { storeInDefaultFolder } from '../../stores/local/local-store.js';
import { FOLDER, type Opened } from './open.js';
import { keyState, secretReport } from './signing.js';
import { checkUpkeep } from './upkeep-check.js';

type Finding = [status: Check['status'], message: string];

export interface Check {
  name: string;
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  /** For a warning or a failure, the cause and the cure. */
  message: string;
}

const NO_STORE: Finding = ['skipped', 'It needs the store.'];

export async function checkUp(opened: Opened, tenant?: string): Promise<Check[]> {
  const checks: Check[] = [];
  const check = async (name: string, look: () => Promise<Finding>): Promise<boolean> => {
    const [status, message] = await look().catch((error: unknown): Finding => ['failed', messageOf(error)]);
    checks.push({ name, status, message });
    return status === 'ok';
  };
  const { hindsight, runtime, config, name = "The config's store" } = opened;
  let dimensions: number | undefined;

  const up = await check('store', async () => {
    await hindsight.flush();
    await whole(runtime.store).get([digest('probe')]);
    // A list needs the current format. Any other fault of it is for the check of the indexes to tell.
    const listed = runtime.store.list({ tag: digest('probe'), limit: 1, order: 'oldest' });
    const fault = await listed.catch((error: unknown) => error);
    return hasCode(fault, 'migration_needed') ? ['failed', fault.message] : ['ok', `${name} answers.`];
  });
  await check('outbox', async () => {
    const { pending } = await hindsight.flush();
    if (pending === 0) return otherOutboxes(opened);
    return [
      'failed',
      `${pending} writes wait for the store. Keep the outbox file, and run doctor again once it is up.`,
    ];
  });
  await check('set aside', async () => {
    const { setAside } = await hindsight.flush();
    if (!setAside) return ['ok', 'The store has refused no write from this machine.'];
    const reasons = opened.outbox ? await new Outbox(opened.outbox).refusals() : [];
    const cure = 'They stay in the outbox file. Correct the cause, and make those calls again.';
    return ['failed', [`The store refused ${setAside} writes for good.`, ...reasons, cure].join(' ')];
  });
  await check('embedder', async () => {
    if (!runtime.embeddings)
      return ['skipped', 'There is none, so recall is by words and facts. --config can name one.'];
    dimensions = (await runtime.embeddings.sample()).vector.length;
    return ['ok', `${config.embedder?.id} gives ${dimensions} dimensions.`];
  });
  await check('indexes', async () => (up ? indexes(opened, dimensions) : NO_STORE));
  await check('secret', async () => {
    if (!up) return NO_STORE;
    const state = await keyState(runtime, tenant);
    if (state.refusal) return ['failed', state.refusal.message];
    if (state.signs || typeof runtime.store.keySource === 'object') return ['ok', secretReport(state)];
    const cure = 'Before real cases, set HINDSIGHT_SECRET to the output of: openssl rand -hex 32';
    return ['warning', `There is none, so audit records can be forged and card numbers guessed. ${cure}`];
  });
  await check('upkeep', async () => (up ? checkUpkeep(runtime, tenant) : NO_STORE));
  return checks;
}

/** Correcting a store's URL changes its outbox, and leaves behind what was written under the wrong one. */
async function otherOutboxes({ outboxFile }: Opened): Promise<Finding> {
  const files = existsSync(FOLDER) ? readdirSync(FOLDER) : [];
  for (const file of files.filter((name) => /^outbox-.*\.db$/.test(name) && name !== outboxFile)) {
    const store = storeInDefaultFolder(file);
    const { pending } = await new Outbox(store).size().finally(() => store.close());
    if (pending === 0) continue;
    const cure = `If that URL was a mistake, stop the app, rename the file to ${outboxFile} and run doctor again.`;
    const found = `${pending} writes wait in ${FOLDER}/${file}, the outbox of another store's URL.`;
    return ['warning', outboxFile ? `${found} ${cure}` : found];
  }
  return ['ok', 'No write is waiting on this machine.'];
}

async function indexes({ name, runtime }: Opened, dimensions?: number): Promise<Finding> {
  const [, project] = /^firestore:\/\/(.+)/i.exec(name ?? '') ?? [];
  if (project === undefined) {
    for (const order of ['oldest', 'newest'] as const) {
      await whole(runtime.store).list({ tag: digest('probe'), limit: 1, order });
    }
    if (name !== undefined) return ['ok', 'This store keeps its own.'];
    return ['ok', "Lists work. For Firestore's other query shapes, pass --store firestore://PROJECT."];
  }
  const { connectFirestore } = await import('../../stores/firestore/connect.js');
  const store = await connectFirestore(project);
  const failures = await store.backend.tryQueries(dimensions).finally(() => store.close());
  const [first] = failures;
  if (first) {
    const status = failures.every(({ optional }) => optional) ? 'warning' : 'failed';
    return [status, `These queries fail: ${failures.map(({ shape }) => shape).join(', ')}. ${first.reason}`];
  }
  const edition =
    "It must be Firestore's Standard edition: Enterprise scans where an index is missing, and passes too.";
  if (!process.env.FIRESTORE_EMULATOR_HOST) return ['ok', `Every query shape runs on this database. ${edition}`];
  const cure = 'Run doctor on the real database too.';
  return ['warning', `Every query shape runs, but the emulator needs no index. ${cure} ${edition}`];
}
