import { html } from 'hono/html';
import { type Change, type EstimateHistory, MOST_PINS } from '../../../analysis/reports/estimates.js';
import type { Trial } from '../../../evidence/risk/fit.js';
import { pager } from '../navigation.js';
import { badge, banner, type Content, card, count, hidden, type Markup, note, percent, table, time } from '../parts.js';
import type { Visit } from '../visit.js';
import { nameInput } from '../writes/form.js';

/** What the parts of the model's page share. */
export interface Versions extends EstimateHistory {
  visit: Visit;
  category: string;
}

export function versionLink({ visit, category }: Versions, version?: string): Content {
  if (version === undefined) return 'none';
  return html`<a href="${visit.link('/model', { category, version })}">${version}</a>`;
}

export function statusOf({ active, pinned }: Versions, version: string): Content {
  return [version === active && badge('in use', 'good'), version === pinned && badge('pinned', 'warn')];
}

export function trialOf(versions: Versions, trial?: Trial): Content {
  if (!trial) return 'No trial';
  const { passed, against, cases, loss, lossAgainst } = trial;
  return [
    badge(passed ? 'passed' : 'failed', passed ? 'good' : 'bad'),
    note(
      html`Log loss ${loss.toFixed(3)}, against ${lossAgainst.toFixed(3)} for ${versionLink(versions, against)}, on ${count(cases)} new cases`,
    ),
  ];
}

function effectOf(versions: Versions, { version, previous, flipped, decisions }: Change): Content {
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
  return html`<form class="row" method="post" action="${visit.link('/pin', { category })}">
    ${hidden('version', version)}${hidden('seen', pinned)}${nameInput(visit)}<button>${text}</button></form>`;
}

/** The address only asks for it. What it says comes from the trail. */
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
  const [what, form] =
    version === versions.pinned
      ? ['Without the pin, runs use the latest version that passed its trial.', pinForm(versions, undefined, 'Unpin')]
      : [
          'If you pin this version, it scores every new case in this category until it is unpinned.',
          pinForm(versions, version, 'Pin this version'),
        ];
  return html`<div class="card receipts">${note(what)}${form}</div>`;
}

export function versionsCard(versions: Versions): Content {
  const rows = versions.versions.items.map(({ version, at, cases, auc, trial, change }) => [
    [versionLink(versions, version), ' ', statusOf(versions, version)],
    time(at),
    count(cases),
    auc.toFixed(2),
    trialOf(versions, trial),
    change ? effectOf(versions, change) : 'Not taken into use then',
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
    effectOf(versions, change),
  ]);
  if (rows.length === 0) return undefined;
  return card('Who pinned', [
    table(['When', 'Who', 'Did', 'What it changed'], rows),
    rows.length === MOST_PINS && note(`These are the latest ${MOST_PINS}. The trail keeps all.`),
  ]);
}
