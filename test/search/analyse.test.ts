import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { analyse } from '../../src/memory/search/text/analyse.js';

const seeded = { seed: 1, numRuns: 300 };
const valuesIn = (text: string) => analyse(text).numbers.map(({ value }) => value);

describe('analysis', () => {
  it('takes any text, and finds only whole terms and finite numbers in it', () => {
    const awkward = fc.constantFrom(..."019,.'#km e-\0\ud800\u0301\u202f٣１贷กİß😀");
    const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: awkward, maxLength: 80, size: 'max' }));
    const property = fc.property(text, (any) => {
      const { words, numbers } = analyse(any);
      expect(words.filter(({ term }) => term === '' || term === 'NaN')).toEqual([]);
      expect(numbers.filter(({ value }) => !Number.isFinite(value))).toEqual([]);
    });
    fc.assert(property, seeded);
  });

  it.each(['en-US', 'en-IN', 'de-DE', 'de-CH', 'fr-FR', 'sv-SE'])('reads an amount as %s writes it', (locale) => {
    const format = new Intl.NumberFormat(locale, { minimumFractionDigits: 2 });
    const property = fc.property(
      fc.integer({ min: 0, max: 9 }),
      fc.integer({ min: 0, max: 2 ** 31 - 1 }),
      (shift, digits) => {
        const amount = Math.floor((digits * 100) / 10 ** shift) / 100;
        expect(analyse(`income ${format.format(amount)}.`).numbers).toEqual([{ name: 'incom', value: amount }]);
      },
    );
    fc.assert(property, seeded);
  });

  it.each<[string, number[]]>([
    ['$94,000', [94_000]],
    ['94K', [94_000]],
    ['1.5m and 2bn', [1_500_000, 2e9]],
    ['$1.5 Million, 94 thousand, 3 millionaires', [1_500_000, 94_000, 3]],
    ['1.234.567', [1_234_567]],
    ['1,234.567', [1234.567]],
    ['1.234,567', [1234.567]],
    ['0,125 or 0.125', [0.125, 0.125]],
    ['３５%', [35]],
    ['12, 24, 360', [12, 24, 360]],
    ['aged 35 120 days late', [35, 120]],
    ['order #1234, postcode 01067, form W2', []],
  ])('reads %j as %j', (text, values) => {
    expect(valuesIn(text)).toEqual(values);
  });
});

it.each([
  ['income 95000EUR', [['incom', 95_000]]],
  ['income 95.000', [['incom', 95_000]]],
  ['rate 1.125', [['rate', 1.125]]],
  ['balance -500', [['balanc', -500]]],
  [
    '94000 income, 5000 debt',
    [
      ['incom', 94_000],
      ['debt', 5000],
    ],
  ],
  ['2024-03-15 income 5', [['incom', 5]]],
])('reads the numbers in "%s"', (text, numbers) => {
  expect(analyse(text).numbers.map(({ name, value }) => [name, value])).toEqual(numbers);
});
