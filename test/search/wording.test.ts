import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';

const category = 'notes';

async function recalled(texts: string[], request: string) {
  const hindsight = createHindsight({ store: memoryStore() });
  await hindsight.retainMany(texts.map((text) => ({ category, text, at: '2025-01-01' })));
  return (await hindsight.recall({ category, request })).map(({ text }) => text);
}

it.each([
  ['The fee is $50', 'The fee is €50'],
  ['Refer if the ratio < 40', 'Refer if the ratio > 40'],
  ['Refer if the ratio > 40', 'Refer if the ratio >= 40'],
  ['The rate is 5%', 'The rate is 5'],
  ['bán', 'bàn'],
  ['The limit is 5 MW', 'The limit is 5 mW'],
  ['Pay, not hold', 'Pay not, hold'],
  ['The check gave ✓', 'The check gave ✗'],
  ['Reference 1.50', 'Reference 1.5'],
  ['Straße', 'Strasse'],
])('keeps both "%s" and "%s"', async (...pair) => {
  expect((await recalled(pair, pair[0])).sort()).toEqual(pair.toSorted());
});

it.each([
  ['The fee is $50', 'The fee is €50'],
  ['Refer if the ratio < 40', 'Refer if the ratio > 40'],
])("puts the note with the request's own sign first: %s", async (...pair) => {
  for (const request of pair) expect((await recalled(pair, request))[0]).toBe(request);
});

it('shows one of the notes that differ only in spacing', async () => {
  expect(await recalled(['The fee is $50', ' The fee  is $50\n', 'The fee is $50'], 'fee')).toHaveLength(1);
});

it.each([
  ['Arabic vowel marks', 'قَرْض', 'قرض'],
  ['a tatweel', 'قـــرض', 'قرض'],
  ['a hamza', 'إيجار', 'ايجار'],
  ['Persian letters', 'بانک', 'بانك'],
  ['Arabic digits', '٤٨٢١٣', '48213'],
  ['Hebrew points', 'הַלְוָאָה', 'הלואה'],
  ['a nukta', 'क़र्ज़', 'कर्ज'],
  ['a soft hyphen', 'Kredit\u00adkarte', 'Kreditkarte'],
  ['a stroke', 'Łódź', 'lodz'],
])('finds a word with or without %s', async (_, marked, plain) => {
  expect(await recalled([marked, 'other'], plain)).toEqual([marked]);
  expect(await recalled([plain, 'other'], marked)).toEqual([plain]);
});

it.each([
  ['काम', 'कम'],
  ['ガス', 'カス'],
])('keeps the marks that make "%s" another word than "%s"', async (word, other) => {
  expect(await recalled([other], word)).toEqual([]);
});
