import { existsSync, readdirSync } from 'node:fs';
import { listCategories } from '../../analysis/reports/directory.js';
import { hasCode, messageOf } from '../../core/errors.js';
import { digest } from '../../core/records/digest.js';
import { strictReader } from '../../core/records/pages.js';
import { everyCategory } from '../../core/records/tenants.js';
import { DAY_MS } from '../../core/time.js';
import { isOverdue } from '../../evidence/risk/upkeep.js';
import { missingSettings, settingsText } from '../../files/import-settings.js';
import { type Survey, surveyStore } from '../../files/survey.js';
import { describeSurvey, surveyNotes, surveyProblems } from '../../files/survey-report.js';
import { MAINTAINED } from '../../instance/maintain.js';
import { Outbox } from '../../stores/fallback/outbox.js';
import { storeInDefaultFolder } from '../../stores/local/local-store.js';
import { FOLDER, type Session } from './open.js';
import { keyState, secretReport } from './signing.js';
import { withoutPasswords } from './terminal.js';

/** The message of a warning or a failure has the cause and the cure. */
type Diagnosis = [status: 'ok' | 'warning' | 'failed' | 'skipped', message: string];

const PROBE = digest('probe');
const NO_STORE: Diagnosis = ['skipped', 'It needs the store.'];

export async function doctor(session: Session): Promise<void> {
  const { runtime, config, terminal, scope } = session;
  const checks: { name: string; status: Diagnosis[0]; message: string }[] = [];
  const add = (name: string, [status, message]: Diagnosis): void => {
    checks.push({ name, status, message: withoutPasswords(message) });
  };
  const failure = (error: unknown): Diagnosis => ['failed', messageOf(error)];
  let dimensions: number | undefined;
  async function checkEmbedder(): Promise<Diagnosis> {
    if (!runtime.embeddings)
      return ['skipped', 'There is none, so recall is by words and facts. --config can name one.'];
    dimensions = (await runtime.embeddings.sample()).vector.length;
    return ['ok', `${config.embedder?.id} gives ${dimensions} dimensions.`];
  }
  const categories: (Survey & { category: string })[] = [];
  const lines: string[] = [];
  async function checkCategories(): Promise<void> {
    const stored = await listCategories(runtime.store, scope.tenantId);
    for (const category of new Set([...runtime.categories.keys(), ...stored])) {
      const survey = await surveyStore(runtime, { ...scope, category });
      const findings = await checkData(session, category, survey);
      const report = describeSurvey(survey, runtime.category(category));
      if (report.length === 0 && findings[0]?.[0] !== 'failed') continue;
      categories.push({ category, ...survey });
      lines.push(`The category "${category}", ${survey.cases} memories:`, '', ...report);
      for (const [status, message] of findings) add('data', [status, `"${category}": ${message}`]);
    }
  }

  add('store', await checkStore(session).catch(failure));
  const isUp = checks[0]?.status === 'ok';
  add('outbox', await checkOutbox(session).catch(failure));
  add('set aside', await checkRefusals(session).catch(failure));
  add('embedder', await checkEmbedder().catch(failure));
  add('indexes', isUp ? await checkIndexes(session, dimensions).catch(failure) : NO_STORE);
  add('secret', isUp ? await checkSecret(session).catch(failure) : NO_STORE);
  add('upkeep', isUp ? await checkUpkeep(session).catch(failure) : NO_STORE);
  if (isUp) await checkCategories().catch((error: unknown) => add('data', failure(error)));

  const ok = checks.every(({ status }) => status !== 'failed');
  lines.push(...checks.map(({ name, status, message }) => `${status.padEnd(9)}${name.padEnd(11)}${message}`));
  terminal.result({ ok, checks, categories }, lines);
  if (!ok) terminal.problem();
}

async function checkStore({ hindsight, runtime, name = "The config's store" }: Session): Promise<Diagnosis> {
  await hindsight.flush();
  await strictReader(runtime.store).get([PROBE]);
  // A list needs the current format. Its other errors are reported by the check of the indexes.
  const fault = await runtime.store.list({ tag: PROBE, limit: 1, order: 'oldest' }).catch((error: unknown) => error);
  return hasCode(fault, 'migration_needed') ? ['failed', fault.message] : ['ok', `${name} answers.`];
}

async function checkOutbox({ hindsight, outboxFile }: Session): Promise<Diagnosis> {
  const { pending: own } = await hindsight.flush();
  if (own)
    return ['failed', `${own} writes wait for the store. Keep the outbox file, and run doctor again once it is up.`];
  // Correcting a store's URL changes its outbox, and leaves behind what was written under the wrong one.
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

async function checkRefusals({ hindsight, outbox }: Session): Promise<Diagnosis> {
  const { setAside } = await hindsight.flush();
  if (!setAside) return ['ok', 'The store has refused no write from this machine.'];
  const reasons = outbox ? await new Outbox(outbox).refusals() : [];
  const cure = 'They stay in the outbox file. Correct the cause, and make those calls again.';
  return ['failed', [`The store refused ${setAside} writes for good.`, ...reasons, cure].join(' ')];
}

async function checkIndexes({ name, runtime }: Session, dimensions?: number): Promise<Diagnosis> {
  const [, project] = /^firestore:\/\/(.+)/i.exec(name ?? '') ?? [];
  if (project === undefined) {
    for (const order of ['oldest', 'newest'] as const) {
      await strictReader(runtime.store).list({ tag: PROBE, limit: 1, order });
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

async function checkSecret({ runtime, scope }: Session): Promise<Diagnosis> {
  const state = await keyState(runtime, scope.tenantId);
  if (state.refusal) return ['failed', state.refusal.message];
  if (state.signs || typeof runtime.store.keySource === 'object') return ['ok', secretReport(state)];
  const cure = 'Before real cases, set HINDSIGHT_SECRET to the output of: openssl rand -hex 32';
  return ['warning', `There is none, so audit records can be forged and card numbers guessed. ${cure}`];
}

/** A store that only long-lived processes serve may never need `maintain`, so it is no fault that it has not run. */
async function checkUpkeep({ runtime, scope: { tenantId } }: Session): Promise<Diagnosis> {
  const [last] = await runtime.store.get([MAINTAINED]);
  const history = last ? `It last ran at ${new Date(last.at).toISOString()}.` : 'It has never run.';
  const behind: string[] = [];
  for (const scope of await everyCategory(runtime.store, tenantId))
    if (await isOverdue(runtime, scope)) behind.push(`The risk estimate of "${scope.category}" lags its outcomes.`);
  if (behind.length === 0 && !(last && runtime.now() - last.at > DAY_MS))
    return ['ok', `maintain is not overdue. ${history}`];
  const cure = 'Run "genkitx-hindsight maintain", and schedule it where the host freezes idle instances.';
  return ['warning', ['maintain is overdue.', history, ...behind, cure].join(' ')];
}

/** Checks a stored category against the config. Failures come first. */
async function checkData({ runtime, scope }: Session, category: string, survey: Survey): Promise<Diagnosis[]> {
  const settings = runtime.category(category);
  const findings = surveyProblems(survey, settings, 'settings').map((problem): Diagnosis => ['failed', problem]);
  const missing = settingsText(await missingSettings(runtime, { ...scope, category }));
  if (missing) return [['failed', `It was imported with settings that the config lacks. Add: ${missing}`], ...findings];
  findings.push(...surveyNotes(survey, settings).map((note): Diagnosis => ['warning', note]));
  return findings.length > 0 ? findings : [['ok', 'The store and the config agree.']];
}
