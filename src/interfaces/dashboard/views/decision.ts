import { html } from 'hono/html';
import { type Row, toRow } from '../../../analysis/reports/memories.js';
import { comparePrecedents } from '../../../analysis/reports/precedents.js';
import { rowsWithId } from '../../../analysis/reports/search/search.js';
import { type Explanation, explain } from '../../../audit/explain.js';
import { checkRuns } from '../../../audit/memory-check.js';
import type { Risk } from '../../../core/domain/assessment.js';
import { hasFacts, type Ruling } from '../../../core/domain/memory.js';
import { memoryKey, visibleScopes } from '../../../core/domain/scope.js';
import { HindsightError, hasCode } from '../../../core/errors.js';
import { strictReader } from '../../../core/records/pages.js';
import { isLive } from '../../../core/records/record.js';
import { caseTable } from '../case-table.js';
import { issueList, whoDecided } from '../cases.js';
import { deskForm } from '../desk/card-form.js';
import { currentCase, receiptBanner } from '../desk/receipts.js';
import { NONE, outcome, percent, shortened, time } from '../format.js';
import type { Page } from '../parts.js';
import { badge, bullets, type Content, card, fields, figures, note, pair, prose, table, tableCard } from '../parts.js';
import type { Visit } from '../visit.js';
import { factsCard, linksCard, precedentsCard, riskCard } from './decision-evidence.js';
import {
  callsCard,
  contextCard,
  recordCard,
  rulingsCard,
  searchLinks,
  traceCard,
  valuesCard,
} from './decision-record.js';
import { brokenBanners } from './trail.js';

const MOST_RUNS = 50;

async function runsCard(visit: Visit, { caseId, category, userId }: Row | Explanation): Promise<Content> {
  const where = { tenantId: visit.tenantId, categories: [category], category, userId };
  if (caseId === undefined) return undefined;
  const { rows } = await rowsWithId(visit.runtime.store, where, caseId, ['case']);
  const more = rows.length > MOST_RUNS && note(['The rest are under ', searchLinks(visit, caseId)]);
  return rows.length > 1 && card('All runs and notes of this case', [caseTable(visit, rows.slice(0, MOST_RUNS)), more]);
}

/** The page of a run that has a memory but no sealed record. Undefined where an erasure accounts for that. */
async function brokenPage(visit: Visit, run: Row): Promise<Page | undefined> {
  const store = strictReader(visit.runtime.store);
  const problems = await checkRuns(store, await store.get([memoryKey(run, run.id)]));
  if (problems.found.length === 0) return undefined;
  const { title, body } = await notePage(visit, run, false);
  return {
    title,
    lead: [badge('Sealed record missing', 'bad'), 'What follows is the unsealed copy that later runs are shown.'],
    body: [brokenBanners(visit, problems.found), body],
  };
}

async function notePage(visit: Visit, row: Row, isSound = true): Promise<Page> {
  const { id, kind, category, userId, subjectId, trust, outcome: ended } = row;
  const about = {
    Decision: row.decision,
    Decided: whoDecided(row),
    Outcome: ended && outcome(ended),
    Reason: ended?.reason,
    'Said by': ended?.by,
    Id: id,
    Kind: kind,
    Subject: searchLinks(visit, subjectId),
    User: userId,
    Trust: trust,
    Replaced: row.replacedAt && time(row.replacedAt),
    'Drawn from': searchLinks(visit, row.source),
  };
  return {
    title: `Case ${shortened(row.caseId ?? id, 80)}`,
    lead: html`${badge('Not sealed')}${category} · ${time(row.at)} · Imported or stored as a note. Notes are not sealed, so a change to one would not show.`,
    body: [
      await receiptBanner(visit),
      pair(factsCard(visit, row), card('Record', [prose(row.text), fields(about)])),
      row.decidedBy &&
        rulingsCard([...(row.overruled ?? []), { ...row, decidedBy: row.decidedBy, at: row.decidedAt ?? row.at }]),
      isSound && (hasFacts(row.facts) || row.decision !== undefined) && card('Outcome', await deskForm(visit, row)),
      await runsCard(visit, row),
      valuesCard('Metadata', row.metadata),
    ],
  };
}

async function outcomesCard(visit: Visit, run: Explanation): Promise<Content> {
  const rows = run.outcomes.map((each) => [
    [outcome(each), ' ', each.withdrawn?.map((what) => badge(`${what === 'label' ? 'label' : 'verdict'} withdrawn`))],
    time(each.at),
    [each.by ?? NONE, each.restoredBy && note(`put back by ${each.restoredBy}`)],
    each.reason ?? NONE,
  ]);
  const row = await currentCase(visit, { ...run, id: run.runId });
  // A verdict judges the run's memory, which is its latest success.
  const isJudged = row && run.error === undefined && !run.held && row.at === run.at;
  return card('Outcome', [
    rows.length > 0
      ? table(['Outcome', 'Known', 'By', 'Reason'], rows)
      : note('Nothing is known yet of how this turned out.'),
    isJudged && (await deskForm(visit, row)),
  ]);
}

function headline(run: Explanation, rulings: Ruling[]): Content {
  const { confidenceScore, reflection, error } = run;
  const [final, risk] = [run.overrides.at(-1) ?? run, run.learned?.risk as Risk | undefined];
  const who = whoDecided({ ...final, overruled: rulings.slice(0, -1) });
  const calibrated = reflection?.calibratedConfidence;
  const confidence = [
    rulings.length > 1 && confidenceScore !== undefined && 'In the first answer, not in what replaced it. ',
    calibrated !== undefined && `Such answers prove right ${percent(calibrated)} of the time`,
  ];
  return figures([
    ['Decision', error === undefined ? (final.decision ?? NONE) : 'failed', who],
    ['Risk', percent(risk?.probability), risk && `${percent(risk.overall)} overall`],
    ['Confidence', percent(confidenceScore), confidence],
    ['Outcome', run.outcome ? outcome(run.outcome) : NONE],
  ]);
}

async function runPage(visit: Visit, run: Explanation): Promise<Page> {
  const [receipt, precedents, outcomes, runs] = await Promise.all([
    receiptBanner(visit),
    comparePrecedents(visit.runtime, run),
    outcomesCard(visit, run),
    runsCard(visit, run),
  ]);
  const changed = precedents.filter(({ absent, altered }) => absent === 'missing' || altered.length > 0).length;
  const asked = card('Request', prose(run.request));
  const { signs } = await visit.runtime.keys.state();
  const own = run.overrides.length > 0 ? "The run's own decision" : 'Decision and reasons';
  const rulings = [...(run.overruled ?? []), run, ...run.overrides].map((each) => ({
    ...each,
    decidedBy: each.decidedBy ?? 'model',
  }));
  const turns = run.turns?.map((turn) => [prose(turn.text), turn.role]) ?? [];
  const answer = card(run.error === undefined ? own : 'Error', [
    run.decision && html`<p><strong>${run.decision}</strong></p>`,
    bullets(run.reasons),
    prose(run.error ?? run.response),
    issueList(run),
  ]);
  return {
    title: `Case ${shortened(run.caseId ?? run.runId, 80)}`,
    lead: [
      run.verified ? badge('Record verifies', 'good') : badge('Record does not verify', 'bad'),
      changed > 0 && badge(`Precedents changed or missing since: ${changed}`, 'bad'),
      run.heldOut && badge('Held out: run without memory'),
      !signs && badge('No secret: an edit could be hidden', 'warn'),
      html`${run.category} · ${time(run.at)}`,
    ],
    body: [
      receipt,
      brokenBanners(visit, run.problems),
      headline(run, rulings),
      pair(factsCard(visit, run), html`<div class="stack">${asked}${answer}</div>`),
      rulingsCard(rulings),
      traceCard(run.trace),
      riskCard(run),
      linksCard(visit, run),
      precedentsCard(visit, run, precedents),
      outcomes,
      runs,
      tableCard('Earlier turns and tools', ['Text', 'From'], turns),
      rulings[0]?.decidedBy === 'model' && contextCard(run),
      callsCard(run),
      pair(recordCard(visit, run), valuesCard('Metadata', run.metadata)),
    ],
  };
}

/** The id is a note's, a run's or a case's. A precedent may be the user's own or shared. */
export async function decision(visit: Visit): Promise<Page> {
  const { runtime, tenantId, params } = visit;
  const [id, category, userId] = [visit.required('id', 'The id'), params.category, params.user];
  const attempt = params.attempt === undefined ? undefined : Number(params.attempt);
  const runPageFor = async (runId: string): Promise<Page | undefined> => {
    try {
      return await runPage(visit, await explain(runtime, { tenantId, runId, attempt }));
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error;
      return undefined;
    }
  };
  const scopes = category === undefined ? [] : visibleScopes({ tenantId, category, userId });
  const record = (await runtime.store.get(scopes.map((scope) => memoryKey(scope, id)))).find(isLive);
  if (record && !record.audit) return notePage(visit, toRow(record));
  const page = (await runPageFor(id)) ?? (record && (await brokenPage(visit, toRow(record))));
  if (page) return page;
  const where = { tenantId, userId, category, categories: category === undefined ? visit.knownCategories : [category] };
  const { rows } = await rowsWithId(runtime.store, where, id, ['own', 'case']);
  const run = rows.find(({ request }) => request !== undefined);
  const found = run
    ? ((await runPageFor(run.id)) ?? (await brokenPage(visit, run)))
    : rows[0] && (await notePage(visit, rows[0]));
  if (found) return found;
  throw new HindsightError(
    'not_found',
    `There is no record of a run, a note or a case “${id}”. Try it in the search box.`,
  );
}
