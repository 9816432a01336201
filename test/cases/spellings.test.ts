import { describe, expect, test } from 'vitest';
import { readFact } from '../../src/core/input/fact-value.js';
import type { ReadCasesOptions } from '../../src/files/reading/case.js';
import { caseFolder } from './files.js';

const { read } = caseFolder();

async function column(cells: string[], name = 'v', options?: ReadCasesOptions): Promise<unknown[]> {
  const { rows } = await read([`id;${name}`, ...cells.map((cell, i) => `r${i};${cell}`)].join('\n'), options);
  return rows.map((row) => ('case' in row ? row.case.facts[name] : row.error.message));
}

describe('percentages and amounts', () => {
  test.each([
    ['83.70%', 83.7],
    ['9,4\u202f%', 9.4],
    ['%21', 21],
    ['−1.5 %', -1.5],
    ['(5.2)%', -5.2],
    ['５％', 5],
    ['NGN 4,100.50', 4100.5],
    ['4.100,50 PLN', 4100.5],
    ['KES250.00', 250],
    ['ngn 4,100.50', 4100.5],
    ['-ZAR 20', -20],
    ['(DEM 20)', -20],
    ['HK$20', 20],
    ['$20 MXN', 20],
  ])('reads %s as %d', async (cell, value) => {
    expect(await column([cell])).toEqual([value]);
  });

  test('reads every currency code, before and after', async () => {
    const codes = Intl.supportedValuesOf('currency');
    const { cases } = await read([codes, codes.map((c) => `${c} 12`), codes.map((c) => `12 ${c}`)].join('\n'));
    expect(cases.flatMap(({ facts }) => Object.values(facts))).toEqual(Array(codes.length * 2).fill(12));
  });

  test.each(['SAR-1001', 'AMD64', '2 cup', 'ABC 12', '5%3', '20% off'])('keeps %s as text', async (cell) => {
    expect(await column([cell])).toEqual([cell]);
  });

  test('lets a column settle its doubtful, ambiguous and missing cells', async () => {
    expect(await column(['NGN250', 'NGN 4,100', 'n/a', 'NGN 1.50'])).toEqual([250, 4100, undefined, 1.5]);
  });

  test('keeps a column of several units as text', async () => {
    for (const cells of [
      ['NGN 5', 'KES 5'],
      ['USD 5', 'NGN 5'],
      ['$5', '5%'],
    ])
      expect(await column(cells)).toEqual(cells);
  });

  test('names the flag that settles an ambiguous one', async () => {
    expect(await column(['5,125%'])).toEqual([expect.stringContaining('--decimal')]);
    expect(await column(['5,125%'], 'v', { decimal: ',' })).toEqual([5.125]);
  });

  test('does not let a percentage unsettle a number in another column', async () => {
    expect((await read('a;b;c\n1,234;1.5;2,5%')).cases[0].facts).toEqual({ a: 1234, b: 1.5, c: 2.5 });
  });
});

describe('missing values', () => {
  test.each(['-', '--', '‐', '–', '—', '−', '－'])('leaves %s out of identifiers, words and numbers', async (dash) => {
    const { cases } = await read(`id,device_id,code,n,outcome\na,7,x,1,ok\nb${`,${dash}`.repeat(4)}`);
    expect(cases[1]).toEqual({ id: 'b', facts: {} });
  });

  test('leaves a null out of identifiers', async () => {
    expect(await column(['NULL', 'N/A', 'NA'], 'country_id')).toEqual([undefined, undefined, 'NA']);
  });

  test('keeps a dash that is the opposite of a plus', async () => {
    expect((await read('id,outcome\na,-\nb,+')).cases.map(({ outcome }) => outcome)).toEqual(['-', '+']);
  });
});

describe('months', () => {
  test.each([
    'Dec-2011',
    'december 2011',
    'Dec. 2011',
    'DEC2011',
    '2011-Dec',
    '2011-12',
    '12/2011',
    '12.2011',
    '2011M12',
    '201112',
    'Dec-11',
    "Dec '11",
  ])('reads %s as the first of the month', async (cell) => {
    const { cases } = await read(`at;outcome_at\n${cell};${cell}`, { separator: ';' });
    expect(cases[0].at).toBe('2011-12-01T00:00:00.000Z');
    expect(cases[0].facts.outcome_at).toBe('2011-12-01');
  });

  test.each(['Dec 11', '11-Dec', '12/11', '2011-13', '201113', 'Foo-2011'])('refuses %s', async (cell) => {
    expect((await read(`id;at\na;${cell}`)).lines).toEqual(['2 invalid_row']);
  });
});

describe('dates among the facts', () => {
  test.each([
    ['earliest_cr_line', 'Dec-2015', '2015-12-01'],
    ['earliest_cr_line', 'Jan-65', '1965-01-01'],
    ['opened', '2020-03', '2020-03'],
    ['open_date', '20200301', '2020-03-01'],
    ['issue_month', '202003', '2020-03-01'],
    ['income_month', '202003', 202003],
    ['amount', '2020.03', 2020.03],
    ['version', '1.2.24', '1.2.24'],
    ['emp_length', '10+ years', '10+ years'],
  ])('reads %s %s as %j, in a file and in a run', async (name, cell, value) => {
    expect([...(await column([cell], name)), readFact(name, cell)]).toEqual([value, value]);
  });

  test("reads a spreadsheet's day numbers, unless the column counts something else", async () => {
    expect(await column(['45366', '45366.5'], 'outcome_at')).toEqual(['2024-03-15', '2024-03-15T12:00:00.000Z']);
    expect((await read('id,at\na,45366\nb,86400')).lines).toEqual(['2 invalid_row', '3 invalid_row']);
  });
});

describe('two headers', () => {
  const file = ',X1,Y\nID,LIMIT,late\n1,200,1\n2,900,0\n';

  test('uses the one with a known name, also where two files were joined', async () => {
    const { rows, cases } = await read(file + file);
    expect([rows.length, cases[0]]).toEqual([4, { id: '1', facts: { limit: 200, late: 1 } }]);
  });

  test('uses the one whose columns are named, and reports a lower one that is not used', async () => {
    const unnamed = file.replace('ID', 'No');
    expect((await read(unnamed, { columns: { outcome: 'late' } })).lines).toEqual([3, 4]);
    expect((await read(file, { columns: { outcome: 'Y' } })).lines).toEqual(['2 invalid_row', 3, 4]);
    expect((await read(unnamed)).errors[0].message).toMatch(/^Line 2: .*second header.*--id/);
  });

  test('does not take a case with unknown numbers for a header', async () => {
    expect((await read('state,age,income\nID,unknown,n/a\nTX,30,5')).lines).toEqual([2, 3]);
  });
});

describe('encodings', () => {
  test('reads windows-1252, with the characters that Latin-1 lacks', async () => {
    const bytes = Buffer.from('id;text;v\na;\x93Geb\xfchr\x94 \x96 \x9f;12,50 \x80', 'latin1');
    await expect(read(bytes)).rejects.toThrow('--encoding windows-1252');
    const { cases } = await read(bytes, { encoding: 'windows-1252' });
    expect(cases).toEqual([{ id: 'a', text: '“Gebühr” – Ÿ', facts: { v: 12.5 } }]);
  });

  test('reads UTF-16 across chunks, as JSON Lines too', async () => {
    const bytes = Buffer.from(`\ufeff${'{"text":"上😀"}\r\n'.repeat(5000)}`, 'utf16le');
    const { cases } = await read(bytes, { encoding: 'utf-16le' });
    expect(cases).toEqual(Array(5000).fill({ text: '上😀', facts: {} }));
  });

  test('refuses an unknown encoding, and bytes that are not in the named one', async () => {
    await expect(read('a,b', { encoding: 'ansi' })).rejects.toMatchObject({ code: 'invalid_argument' });
    await expect(read('a,b', { encoding: 'utf-16le' })).rejects.toThrow('is not utf-16le text');
  });
});

test("keeps category and confidence as facts in a file that is not the package's export", async () => {
  expect((await read('id,category,confidence\na,fuel,1')).cases[0].facts).toEqual({ category: 'fuel', confidence: 1 });
});
