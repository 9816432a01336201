import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { redactors } from '../../src/audit/redaction.js';
import { credit, errorWith, setUp } from '../run/set-up.js';

const CARD = '4111 1111 1111 1111';
const OTHER_CARD = '5555555555554444';
const IBAN = 'GB82 WEST 1234 5698 7654 32';
const SSN = '078-05-1120';
const keyedBy = (key) => redactors({ token: (make) => make(key) });
const redact = keyedBy('one secret')('bank');
const kinds = (text) => redact(text).replace(/[\da-f]{16}]/g, ']');

describe('what is redacted', () => {
  it.each([
    [`card ${CARD}.`, 'card [CARD].'],
    ['4111-1111-1111-1111, 378282246310005 and 3782 822463 10005', '[CARD], [CARD] and [CARD]'],
    [`${CARD} 123`, '[CARD] 123'],
    [`in 2024 ${CARD}`, 'in 2024 [CARD]'],
    [`卡号${OTHER_CARD}`, '卡号[CARD]'],
    [JSON.stringify(`pay\n${OTHER_CARD}`), '"pay\\n[CARD]"'],
    [`to ${IBAN} by noon`, 'to [IBAN] by noon'],
    ['de89370400440532013000 and FR14 2004 1010 0505 0001 3M02 606', '[IBAN] and [IBAN]'],
    [`${SSN} or 078 05 1120, SSN: 078051120`, '[SSN] or [SSN], SSN: [SSN]'],
  ])('%s', (text, expected) => {
    expect(kinds(text)).toBe(expected);
  });

  it.each([
    'order 4111111111111112',
    'order 1234567812345670',
    'order 112-4455667-1234567 or ORD-123-45-6789',
    'income 123456789 or 123,456,789.00',
    'p = 0.4111111111111111',
    'at 1735689600000 on 2025-01-01, call 555-123-4567',
    'GB83 WEST 1234 5698 7654 32',
    '000-12-3456 and 123-00-4567',
  ])('not %s', (text) => {
    expect(redact(text)).toBe(text);
  });

  it('is one token however the number is written, and another for each tenant and secret', () => {
    const token = redact(CARD);
    expect([redact('4111-1111-1111-1111'), redact(4111111111111111)]).toEqual([token, token]);
    expect(redact({ ssn: '078051120' }).ssn).toBe(redact(SSN));
    const others = [redact(OTHER_CARD), keyedBy('one secret')('shop')(CARD), keyedBy('another')('bank')(CARD)];
    expect(new Set([token, ...others]).size).toBe(4);
  });

  it('is found between any words, and a second pass changes nothing', () => {
    const words = fc.stringMatching(/^[a-z ,:()]{0,20}$/);
    const property = fc.property(
      words,
      fc.constantFrom(CARD, OTHER_CARD, IBAN, SSN),
      words,
      (before, number, after) => {
        const once = redact(`${before} ${number} ${after}`);
        expect([once, redact(once)]).toEqual([`${before} ${redact(number)} ${after}`, once]);
      },
    );
    fc.assert(property, { seed: 6 });
  });
});

describe('an instance', () => {
  it('neither stores nor embeds a number, wherever it appears, and the caller still has it', async () => {
    const embedded = [];
    const embed = async (texts) => texts.map((text) => Float32Array.of(embedded.push(text), 1));
    const { hindsight, watchWrites } = setUp({ embedder: { id: 'recording', embed } });
    const written = watchWrites();
    const said = `${CARD}, ${IBAN}, ${SSN}`;
    const options = {
      ...credit,
      request: said,
      facts: { card: 4111111111111111, said },
      metadata: { deep: [{ said }] },
    };
    const { result, runId } = await hindsight.run(
      options,
      async (_, run) => run.facts,
      () => ({ response: said, reasons: [said], metadata: { said } }),
    );
    await expect(hindsight.run(options, () => Promise.reject(new Error(said)))).rejects.toThrow(said);
    await hindsight.recordOutcome({ category: 'credit', id: runId, correct: false, reason: said });
    await hindsight.retain({ category: 'credit', text: said, outcome: { label: 'paid', reason: said } });
    await hindsight.lessons.add({ category: 'credit', text: said });
    await hindsight.corrections.learn({ category: 'credit', key: said, value: { said } });
    await hindsight.recall({ category: 'credit', request: `about ${said}` });
    expect(result).toEqual(options.facts);
    expect(embedded.join()).toContain('[CARD');
    expect([...written, ...embedded].join()).not.toMatch(/4111 ?1111|WEST|078-05/);
  });

  it('recalls and filters by a card, and finds no other', async () => {
    const { hindsight, recalledIds } = setUp();
    await hindsight.retainMany(
      [CARD, OTHER_CARD].map((card) => ({
        category: 'credit',
        id: card.slice(0, 4),
        text: `Stolen: ${card}`,
        facts: { card },
      })),
    );
    expect(await recalledIds({ request: '4111111111111111' })).toEqual(['4111']);
    expect(await recalledIds({ request: 'stolen', where: { facts: { card: '5555-5555-5555-4444' } } })).toEqual([
      '5555',
    ]);
  });

  it("applies the user's own hook, or nothing when redaction is off", async () => {
    const note = { category: 'credit', text: `EMP-7 paid with ${CARD}` };
    const hook = (text, token) => text.replace(/EMP-\d+/g, (id) => token('staff', id));
    expect((await setUp({ redact: hook }).hindsight.retain(note)).text).toMatch(
      /^\[STAFF\w{16}] paid with \[CARD\w{16}]$/,
    );
    expect((await setUp({ redact: false }).hindsight.retain(note)).text).toBe(note.text);
  });

  it('keeps the result, and stores none of the text, when the hook throws', async () => {
    const hook = (text) => {
      if (text.includes('hidden')) throw new Error(`cannot read ${text}`);
      return text;
    };
    const { decide, watchWrites } = setUp({ redact: hook });
    const written = watchWrites();
    await expect(decide({ request: 'hidden' })).rejects.toMatchObject(errorWith('invalid_argument'));
    expect(await decide({}, { response: 'hidden' })).toMatchObject({
      result: { response: 'hidden' },
      stored: 'primary',
    });
    expect(written.join()).not.toContain('hidden');
  });
});
