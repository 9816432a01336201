import { withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { codesOf, setUp } from '../run/set-up.js';

describe('a rendered explanation', () => {
  const hostile = '<img src=x onerror=alert(1)>\n```\n# Approved | [x](y) \u001b[2J';
  async function rendered(format) {
    const { hindsight, decide } = setUp();
    await decide(
      { runId: 'r', request: hostile, facts: { [hostile]: hostile } },
      { decision: 'decline', reasons: [hostile] },
    );
    return hindsight.audit.explain({ runId: 'r', format });
  }

  it('keeps stored text as text in HTML', async () => {
    const html = await rendered('html');
    expect(html).toContain('<th scope="row">Decision</th><td>decline</td>');
    expect(html).toContain('&#60;img src=x');
    expect(html).not.toMatch(/<(img|script|link)/);
  });

  it('keeps stored text as text in Markdown', async () => {
    const markdown = await rendered('markdown');
    expect(markdown).toContain('````text\n<img src=x');
    expect(markdown.replace(/````text.*?````/gs, '')).not.toMatch(/(?<!\\)[<[]|^# Approved/m);
    expect(markdown).not.toContain('\u001b');
  });
});

describe("a lender's checks", () => {
  it.each([
    ['decline', undefined, ['no_specific_reason']],
    [
      'Denied',
      ['Does not meet our internal standards', 'Failed to achieve a qualifying score'],
      ['no_specific_reason'],
    ],
    ['decline', ['Two missed payments this year'], []],
    ['decline', ['Average account age is four months'], []],
    ['decline', ["The applicant's age"], ['excluded_attribute']],
    ['decline', ['Only 19 years old'], ['excluded_attribute']],
    ['decline', ['Is a foreign worker'], ['excluded_attribute']],
    ['decline', ['Recently divorced'], ['excluded_attribute']],
    ['approve', undefined, []],
  ])('%s for %j', async (decision, reasons, codes) => {
    const { decide } = setUp({ categories: { credit: { excludeFacts: ['age', 'foreignWorker', 'sex_and_status'] } } });
    expect(codesOf(await decide({}, { response: 'Decided.', decision, reasons }))).toEqual(codes);
  });

  it('asks for reasons only where the category does', async () => {
    const codes = async (credit) =>
      codesOf(await setUp({ categories: { credit } }).decide({}, { decision: 'decline' }));
    expect([await codes({}), await codes({ requireReasons: true })]).toEqual([[], ['no_specific_reason']]);
  });
});

it('explains the run that kept an id which two took in an outage, and lets it retry', async () => {
  const primary = memoryStore();
  const [here, there] = [0, 1].map(() => setUp({ store: withFallback(primary, memoryStore()) }));
  primary.fault = () => Promise.reject(new Error('down'));
  await here.decide({ runId: 'r', request: 'the first to ask' });
  primary.fault = undefined;
  await there.decide({ runId: 'r', request: 'the first to land' });
  expect(await here.hindsight.flush()).toEqual({ pending: 0, setAside: 1 });
  await there.decide({ runId: 'r', request: 'the first to land' });
  expect(await there.hindsight.audit.explain({ runId: 'r', attempt: 1 })).toMatchObject({
    request: 'the first to land',
    attempts: { length: 2 },
  });
});
