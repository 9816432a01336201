import type { Facts } from 'genkitx-hindsight';
import type { App } from '../app.js';
import type { ReferenceFlow } from '../catalog.js';
import { newTenant, type Step } from './step.js';

const BURST = 6;

interface Story {
  /** The link that names a person, and the one that a ring shares. */
  member: string;
  shared: string;
  label: string;
  /** A case that looks harmless by itself. */
  usual: Facts;
}

const STORIES: Record<'fraud' | 'aml', Story> = {
  fraud: {
    member: 'customer',
    shared: 'device',
    label: 'fraud',
    usual: { amount: 35, usual_amount: 40, country: 'GB', home_country: 'GB', new_device: false },
  },
  aml: {
    member: 'account',
    shared: 'beneficiary',
    label: 'laundering',
    usual: { total_in: 2400, just_under_threshold: 0, passed_on_share: 0.4 },
  },
};

/** One harmless-looking case: alone, at the end of a burst, and from a ring. */
export async function* burstAndRing(app: App, flow: ReferenceFlow): AsyncGenerator<Step> {
  const { member, shared, label, usual } = flow.name === 'aml' ? STORIES.aml : STORIES.fraud;
  const tenantId = newTenant();
  const decide = async (title: string, who: string, thing: string, caseId?: string): Promise<Step> => {
    const { decision, reasons, runId } = await flow.decide({
      tenantId,
      caseId,
      facts: { ...usual, [member]: who, [shared]: thing },
    });
    const { context } = await app.hindsight.audit.explain({ tenantId, runId });
    const links = context.split('\n').filter((line) => line.startsWith(`- "${shared}=`));
    const shown = { link: links.join('\n').slice(2), decision: [decision, reasons[0]].filter(Boolean).join(': ') };
    return { title, said: `${member} ${who}, ${shared} ${thing}`, shown };
  };

  yield decide('A case that looks harmless', 'A', 'one');
  for (let i = 2; i < BURST; i++) await decide('', 'A', 'one');
  yield decide(`A burst: the same, for the ${BURST}th time in a minute`, 'A', 'one');

  for (const who of ['B', 'C']) {
    await decide('', who, `own-${who}`, who);
    await app.hindsight.recordOutcome({ tenantId, category: flow.category, caseId: who, label });
    await decide('', who, 'two');
  }
  yield decide(`A ring: a new ${member}, whose ${shared} two others share who had ${label} elsewhere`, 'D', 'two');
}
