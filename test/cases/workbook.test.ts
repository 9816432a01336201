import fc from 'fast-check';
import { gzipSync, strToU8, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { HindsightError } from '../../src/core/errors.js';
import { caseFolder } from './files.js';
import { formatted, workbook } from './workbooks.js';

const { read } = caseFolder();
const settings = { seed: 20240315, numRuns: 60 };
const loans = (id: string) => [
  ['id', 'amount'],
  [id, 5],
];

test('reads formulas, percentages and fractions below a title, with their rows', async () => {
  const { rows } = await read(
    workbook({
      Loans: [
        ['Loans of March'],
        [],
        ['ID', 'Ratio', 'Rate', 'Share', 'Fee', 'Sum', 'Grade', 'Broken', 'Insured'],
        [],
        [
          ...[7, 1.234, formatted(0.135, 'percent'), { xml: '<f>1/4</f><v>0.25</v>', format: 'ownPercent' as const }],
          ...[formatted(3, 'money'), { xml: '<f>0.1+0.2</f><v>0.30000000000000004</v>' }],
          ...[{ xml: '<f>"A"</f><v>A</v>', type: 'str' }, { xml: '<f>1/0</f><v>#DIV/0!</v>', type: 'e' }, true],
        ],
        ['Total amount funded: 100'],
      ],
    }),
  );
  const facts = { ratio: 1.234, rate: 13.5, share: 25, fee: 3, sum: 0.3, grade: 'A', insured: true };
  expect(rows).toEqual([{ line: 5, case: { id: '7', facts } }]);
});

test.each([
  ['0', 45366],
  ['1', 43904],
  ['true', 43904],
])('reads dates where date1904 is %s', async (epoch, day) => {
  const row = [formatted(day + 14.5 / 24, 'date'), formatted(day, 'date'), formatted(0.5, 'date')];
  const { cases } = await read(workbook({ Loans: [['at', 'opened', 'hour'], row] }, epoch));
  expect(cases).toEqual([{ at: '2024-03-15T14:30:00.000Z', facts: { opened: '2024-03-15', hour: '12:00:00' } }]);
});

test('asks which sheet to read, and lists those that have values', async () => {
  const two = workbook({ North: loans('n'), Blank: [], South: loans('s') });
  await expect(read(two)).rejects.toThrow('has 2 sheets. Pass --sheet with one of: "North", "South".');
  await expect(read(two, { sheet: 'East' })).rejects.toThrow(/no sheet "East".*"North", "South"/);
  expect((await read(two, { sheet: 'south' })).cases[0].id).toBe('s');
  expect((await read(workbook({ Blank: [], North: loans('n') }))).cases[0].id).toBe('n');
  await expect(read('id\na', { sheet: 'North' })).rejects.toThrow('Leave out --sheet');
});

test.each([
  ['64 MiB', () => ' '.repeat(65 * 1024 * 1024)],
  ['5,000,000 cells', () => '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'],
  ['5,000,000 cells', () => '<row r="900000000"/>'],
  ['5,000,000 cells', () => `<row r="1"><c r="XFD1"><v>1</v></c></row>${'<row/>'.repeat(1000)}`],
])('refuses a small file that unpacks past %s', async (limit, xml) => {
  const refusal = { code: 'limit_exceeded', message: expect.stringContaining(limit) };
  await expect(read(workbook({ Loans: xml() }))).rejects.toMatchObject(refusal);
});

test.each([
  ['(.xls), or has a password. Save it as .xlsx', Buffer.from('d0cf11e0a1b11ae1', 'hex')],
  ['gzip. Unpack it', gzipSync(strToU8('id\na'))],
  ['no .xlsx workbook. Unpack it', zipSync({ 'loans.csv': strToU8('id\na') })],
  ['damaged workbook', workbook({ Loans: loans('a') }).subarray(0, 100)],
])('names the cure for another file: %s', async (cure, bytes) => {
  await expect(read(bytes)).rejects.toMatchObject({ code: 'invalid_file', message: expect.stringContaining(cure) });
});

test('any table gives the same cases as a workbook and as CSV', async () => {
  const cell = fc.oneof(
    fc.integer().map((cents) => [cents / 100, `${cents / 100}`]),
    fc.nat(9999).map((points) => [formatted(points / 10_000, 'percent'), `${points / 100}%`]),
    fc.nat(20_000).map((day) => [formatted(day + 25_569, 'date'), new Date(day * 864e5).toJSON().slice(0, 10)]),
    fc.constantFrom('', 'n/a', '-', ' 36 months', 'a "b", <c> & 字', 'x\ny', 'Dec-2015').map((text) => [text, text]),
    fc.boolean().map((flag) => [flag, `${flag}`.toUpperCase()]),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(cell, cell, cell), { minLength: 1 }), async (rows) => {
      const table = (side: number) => [
        ['id', 'a', 'b', 'c'],
        ...rows.map((row, i) => [i + 1, ...row.map((pair) => pair[side])]),
      ];
      const csv = table(1).map((row) => row.map((text) => `"${`${text}`.replaceAll('"', '""')}"`).join(','));
      const { cases } = await read(workbook({ Loans: table(0) }));
      expect(cases).toHaveLength(rows.length);
      expect(cases).toEqual((await read(csv.join('\n'))).cases);
    }),
    settings,
  );
});

test('a workbook with any byte changed gives rows or a HindsightError', async () => {
  await fc.assert(
    fc.asyncProperty(fc.nat(), fc.nat(255), async (place, byte) => {
      const bytes = workbook({ Loans: loans('a') });
      bytes[place % bytes.length] = byte;
      const result = await read(bytes).catch((error) => error);
      if (result instanceof Error) expect(result).toBeInstanceOf(HindsightError);
      else expect(result.rows).toHaveLength(1);
    }),
    settings,
  );
});
