import { html } from 'hono/html';
import { type DatedChange, type EstimateHistory, MOST_PINS } from '../../../analysis/reports/estimates.js';
import { HindsightError } from '../../../core/errors.js';
import type { Trial } from '../../../evidence/risk/fit.js';
import { readHead } from '../../../evidence/risk/versions.js';
import { count, percent, time } from '../format.js';
import { author, type Form, type Reply, signedForm } from '../forms.js';
import { pager } from '../navigation.js';
import { badge, banner, type Content, card, type Markup, note, table, tableCard } from '../parts.js';
import type { Visit } from '../visit.js';

/** What the parts of the model's page share. */
export interface Versions extends EstimateHistory {
  visit: Visit;
  category: string;
}

export function versionLink({ visit, category }: Versions, version?: string): Content {
  if (version === undefined) return 'none';
  return html`<a href="${visit.link('/model', { category, version })}">${version}</a>`;
}

export function versionBadges({ active, pinned }: Versions, version: string): Content {
  return [version === active && badge('in use', 'good'), version === pinned && badge('pinned', 'warn')];
}

export function trialResult(versions: Versions, trial?: Trial): Content {
  if (!trial) return 'No trial';
  const { passed, against, cases, loss, lossAgainst } = trial;
  return [
    badge(passed ? 'passed' : 'failed', passed ? 'good' : 'bad'),
    note(
      html`Log loss ${loss.toFixed(3)}, against ${lossAgainst.toFixed(3)} for ${versionLink(versions, against)}, on ${count(cases)} new cases`,
    ),
  ];
}

function changeEffect(versions: Versions, { version, previous, flipped, decisions }: DatedChange): Content {
  if (previous === undefined) return 'The first in use';
  if (version === previous) return 'Runs kept the same version';
  const flips =
    decisions > 0
      ? `${percent(flipped)} of the latest ${count(decisions)} cases crossed the cut-off`
      : 'No cases to compare them on';
  return [flips, note(html`Replaced ${versionLink(versions, previous)}`)];
}

/** With no version, it unpins. */
function pinForm({ visit, category, pinned }: Versions, version: string | undefined, text: string): Markup {
  return signedForm(visit, visit.link('/pin', { category }), { version, seen: pinned }, text);
}

/** The confirmation banner. The URL only asks for it; its text comes from the trail. */
export function pinReceipt(versions: Versions): Content {
  const { visit, pins, active } = versions;
  const [latest, before] = pins;
  if (visit.params.saved !== 'pin' || !latest) return undefined;
  const done = latest.cause === 'pin' ? `pinned version ${latest.version}` : 'removed the pin';
  const back = before?.cause === 'pin' ? before.version : undefined;
  return html`<div class="stack receipts">
    ${banner('good', html`${latest.by ?? 'Someone'} ${done} at ${time(latest.at)}. Runs now use ${active ?? 'no estimate'}.`)}
    ${visit.fixed.manages && pinForm(versions, back, back === undefined ? 'Undo: remove the pin' : `Undo: pin ${back} again`)}</div>`;
}

export function pinCard(versions: Versions, version: string): Content {
  if (!versions.visit.fixed.manages) return undefined;
  const isPinned = version === versions.pinned;
  const effect = isPinned
    ? 'Without the pin, runs use the latest version that passed its trial.'
    : 'If you pin this version, it scores every new case in this category until it is unpinned.';
  const form = isPinned ? pinForm(versions, undefined, 'Unpin') : pinForm(versions, version, 'Pin this version');
  return html`<div class="card receipts">${note(effect)}${form}</div>`;
}

export function versionsCard(versions: Versions): Content {
  const rows = versions.versions.items.map(({ version, at, cases, auc, trial, change }) => [
    [versionLink(versions, version), ' ', versionBadges(versions, version)],
    time(at),
    count(cases),
    auc.toFixed(2),
    trialResult(versions, trial),
    change ? changeEffect(versions, change) : 'Not taken into use then',
  ]);
  if (rows.length === 0) return undefined;
  return card('Versions', [
    note(
      'A new version is tried against the one in use, on cases that neither has seen. It fails where its loss is higher by more than chance.',
    ),
    table(['Version', 'Fitted', 'Outcomes', 'AUC', 'Trial', 'What it changed'], rows),
    pager(versions.visit, versions.versions),
  ]);
}

export function pinsCard(versions: Versions): Content {
  const rows = versions.pins.map((change) => [
    time(change.at),
    change.by ?? 'No name given',
    [change.cause === 'pin' ? 'Pinned ' : 'Unpinned, to ', versionLink(versions, change.version)],
    changeEffect(versions, change),
  ]);
  const more = rows.length === MOST_PINS && note(`These are the latest ${MOST_PINS}. The trail keeps all.`);
  return tableCard('Who pinned', ['When', 'Who', 'Did', 'What it changed'], rows, more);
}

/** `version` is the one to pin, and absent to unpin. `seen` is the pin that was on the screen. */
export async function changePin(visit: Visit, form: Form): Promise<Reply> {
  const { hindsight, runtime } = visit.site;
  const scope = { tenantId: visit.tenantId, category: visit.required('category', 'The category') };
  const [{ version, seen }, by] = [form, author(visit, form)];
  const { pinned } = (await readHead(runtime, scope)).head;
  if (pinned !== seen && pinned !== version)
    throw new HindsightError(
      'conflict',
      'Someone has changed the pin since you opened the page. Nothing was changed. Reload it.',
    );
  await (version === undefined
    ? hindsight.estimates.unpin({ ...scope, by })
    : hindsight.estimates.pin({ ...scope, version, by }));
  return visit.link('/model', { saved: 'pin' });
}
