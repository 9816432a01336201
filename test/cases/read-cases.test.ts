import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { caseFolder, readPath } from './files.js';

const { folder, read } = caseFolder();

const MIB = 1024 * 1024;

describe('a file as people save it', () => {
  const clean = 'id,amount,outcome\n007,1234.5,repaid\n008,20,defaulted\n';
  test.each([
    ['a clean file', clean],
    ['a byte-order mark and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['bare carriage returns', clean.replaceAll('\n', '\r')],
    ['tabs', clean.replaceAll(',', '\t')],
    ['semicolons and decimal commas', 'id;amount;outcome\n007;1.234,50;repaid\n008;20;defaulted'],
    ['a sep line', `sep=:\n${clean.replaceAll(',', ':')}`],
    ['titles', `Loans, by branch, March\nExported:,2024-03-01\n\n${clean}`],
    ['empty rows and columns', clean.replaceAll('\n', ',,\n\n,,,,\n')],
    ['a separator after each case', 'id,amount,outcome\n007,1234.5,repaid,\n008,20,defaulted,\n'],
    ['padding and capitals', ' ID , Amount , OutCome\n 007 , "$1,234.50" , REPAID \n008,20,Defaulted'],
    ['a repeated header', clean.replace('008', 'id,amount,outcome\n008')],
    [
      'JSON Lines',
      '{"ID":"007","amount":1234.5,"outcome":"Repaid"}\n\n{"id":"008","facts":{"amount":"20"},"outcome":"defaulted"}',
    ],
  ])('gives the same cases with %s', async (_, content) => {
    const { cases, errors } = await read(content);
    expect(errors).toEqual([]);
    expect(cases).toEqual([
      { id: '007', outcome: 'repaid', facts: { amount: 1234.5 } },
      { id: '008', outcome: 'defaulted', facts: { amount: 20 } },
    ]);
  });

  test('finds the header below a title without any known column', async () => {
    const { cases } = await read('Loans, March\nstate;amount;term\nID;1,5;6\nTX;2,5;12');
    expect(cases.map(({ facts }) => facts.state)).toEqual(['ID', 'TX']);
  });

  test('names facts in lower_snake_case in any script, and leaves out empty cells', async () => {
    const { cases } = await read('Loan Amount ($),creditScore,Доход в год,आय,note,__proto__,constructor\n1,2,3,4,,x,y');
    expect(cases[0].facts).toEqual({
      loan_amount: 1,
      credit_score: 2,
      доход_в_год: 3,
      आय: 4,
      proto: 'x',
      constructor: 'y',
    });
  });

  test('names a column without a name by its place, and numbers a repeated name', async () => {
    const { cases } = await read(',Unnamed: 0,due,Due,due_2\n0,1,2,3,4');
    expect(cases[0].facts).toEqual({ column_1: 0, column_2: 1, due: 2, due_3: 3, due_2: 4 });
  });

  test('skips headings and sentences of totals in a wide table', async () => {
    const { lines } = await read(
      'Notes on offer\nid,term,rate,grade\n1, 36 months,13.5%,A\n\nLoans outside the policy\n2, 60 months,9%,B\nTotal amount funded: 64',
    );
    expect(lines).toEqual([3, 6]);
  });

  test("leaves out Python's NaN and Infinity in JSON Lines", async () => {
    const { cases } = await read('{"a":NaN,"b":-Infinity,"c":"NaN at night","d":1}');
    expect(cases).toEqual([{ facts: { c: 'NaN at night', d: 1 } }]);
  });

  test('flattens JSON objects, and keeps long numbers and prototypes whole', async () => {
    const { cases } = await read(
      '{"id":12345678901234567890,"home":{"city":"Oslo"},"tags":["a",1],"x":null,"__proto__":{"a":1}}',
    );
    expect(cases).toEqual([{ id: '12345678901234567890', facts: { home_city: 'Oslo', tags: ['a', '1'], proto_a: 1 } }]);
  });
});

describe('values', () => {
  test.each([
    ['$95,000', 95000],
    ['1 234,5 €', 1234.5],
    ["1'234.5", 1234.5],
    ['12,34,567', 1234567],
    ['($20.50)', -20.5],
    ['−3', -3],
    ['1.5E+03', 1500],
    ['0,125', 0.125],
    ['９５', 95],
    ['12%', 12],
    ['TRUE', true],
    ['5 March 2024', '2024-03-05'],
    ...['00123', '4111111111111111', '+4915112345678', '192.168.100.200', '12E3', '1.2.24', 'n/a'].map((v) => [v, v]),
  ])('reads the fact %s as %j', async (cell, value) => {
    expect((await read(`id;v\na;${cell}`)).cases[0].facts.v).toBe(value);
  });

  test.each([
    ['2024-03-15', '00:00'],
    ['15.03.2024 14:30', '14:30'],
    ['3/15/24 2:30 PM', '14:30'],
    ['March 15th, 2024', '00:00'],
    ['15-Mar-24', '00:00'],
    ['20240315', '00:00'],
    ['2024-03-14T23:30:00-02:00', '01:30'],
    ['Fri, 15 Mar 2024 14:30:00 GMT', '14:30'],
    ['1710513000', '14:30'],
  ])('reads the time %s in UTC', async (cell, time) => {
    expect((await read(`id;at\na;${cell}`)).cases[0].at).toBe(`2024-03-15T${time}:00.000Z`);
  });

  test('keeps columns of identifiers and of mixed currencies as text, and drops a missing number', async () => {
    const { cases } = await read('zip,user_id,price,term\n90210,5,$5,n/a\n01234,6,€5,6');
    expect(cases[0].facts).toEqual({ zip: '90210', user_id: '5', price: '$5' });
  });

  test.each(['inf', '-Inf', '+Infinity', '∞', '<NA>', '\\N', '#NULL!'])(
    'leaves %s out of a column of numbers, and keeps it in one of words',
    async (cell) => {
      const { cases } = await read(`ratio,code\n0.5,x\n${cell},${cell}`);
      expect(cases[1].facts).toEqual({ code: cell });
    },
  );

  test('lets a far later row settle a number and a date', async () => {
    const { cases } = await read(`at;v\n01/02/2024;1.234\n${'2024-01-01;1\n'.repeat(6000)}13/02/2024;2,5`);
    expect(cases[0]).toEqual({ at: '2024-02-01T00:00:00.000Z', facts: { v: 1234 } });
  });

  test('names the line, value and flag of what is ambiguous, and obeys the flag', async () => {
    const content = 'at;v\n01/02/2024;1\n2024-01-01;1,234';
    const { errors } = await read(content);
    expect(errors[0].message).toMatch(/^Line 2: at "01\/02\/2024".*--date-order/);
    expect(errors[1].message).toMatch(/^Line 3: v "1,234".*--decimal/);
    const { cases } = await read(content, { decimal: ',', dateOrder: 'mdy' });
    expect([cases[0].at, cases[1].facts.v]).toEqual(['2024-01-02T00:00:00.000Z', 1.234]);
    expect((await read('id;v\na;$1,234', { decimal: ',' })).cases[0].facts.v).toBe(1.234);
  });

  test('does not guess when the other rows disagree', async () => {
    expect((await read('id;v\na;1.5\nb;1,5\nc;1,500')).lines).toEqual([2, 3, '4 invalid_row']);
  });
});

describe('a bad row', () => {
  test.each([
    ['an open quote', 'b,"x,2024-01-01'],
    ['text after a quote', 'b,"x"y,2024-01-01'],
    ['too few cells', 'b,x'],
    ['too many cells', 'b,x,y,2024-01-01'],
    ['cells shifted onto an empty one', 'b,x,2024-01-01,'],
    ['a day that does not exist', 'b,x,2023-02-29'],
    ['totals', 'Total,,'],
  ])('costs only its own line with %s', async (_, bad) => {
    const { lines, cases } = await read(`id,text,at\r\na,"two\r\nlines",\r\n\r\n${bad}\r\nc,"x, y",\r\nd,5" disk,`);
    expect(lines).toEqual([2, '5 invalid_row', 6, 7]);
    expect(cases.map(({ text }) => text)).toEqual(['two\nlines', 'x, y', '5" disk']);
  });

  test('is reported when it holds units', async () => {
    expect((await read('id,amount,term\n,$,months\na,1,2')).lines).toEqual(['2 invalid_row', 3]);
  });

  test('is reported in JSON Lines', async () => {
    const deep = `${'{"a":'.repeat(20)}1${'}'.repeat(20)}`;
    const { lines } = await read(`{"id":1}\n{"id":\n5\n{"a":1,"A":2}\n${deep}\n{"id":2}`);
    expect(lines).toEqual([1, '2 invalid_row', '3 invalid_row', '4 invalid_row', '5 limit_exceeded', 6]);
  });

  test('is refused past 1 MiB, on one line or after an open quote', async () => {
    const half = 'x'.repeat(MIB / 2);
    const { lines } = await read(`id,text\na,${half}${half}\nb,"x\nc,${half}\nd,${half}`);
    expect(lines).toEqual(['2 limit_exceeded', '3 limit_exceeded', 4, 5]);
  });
});

describe('an unusable file', () => {
  test.each([
    ['is empty', ' \n\n'],
    ['has no cases', 'id,text\n'],
    ['has no header', 'a,12\nb,13'],
    ['has no readable header', 'name,"city\nAda,Oslo\nBo,Rome'],
    ['is not UTF-8 text (line 3)', Buffer.from('id,text\na,b\nc,café', 'latin1')],
    ['is not UTF-8 text (line 1)', Buffer.from('id,text\na,b', 'utf16le')],
    ['two columns are named "outcome"', 'Outcome,outcome\nrepaid,defaulted'],
    ['is one JSON document', '[{"id":1}]'],
  ])('throws when it %s', async (problem, content) => {
    await expect(read(content)).rejects.toMatchObject({
      code: 'invalid_file',
      message: expect.stringContaining(problem),
    });
  });

  test('throws for a missing path, a folder and a wrong option', async () => {
    await expect(readPath(join(folder, 'absent.csv'))).rejects.toThrow('does not exist');
    await expect(readPath(folder)).rejects.toThrow('is a folder');
    await expect(read('a,b\n1,2', { separator: ';' })).rejects.toThrow('--separator');
    await expect(read('a,b\n1,2', { dateOrder: 'ymd' as never })).rejects.toThrow('--date-order');
  });
});

test('a case that reads like a header never hides the rows above it', async () => {
  const file = 'ticket,channel,country\nT1,mail,DE\nT2,text,ID\nT3,mail,FR\n';
  await expect(read(file)).rejects.toThrow('line 1 or 3 is the header');
});

test("a quoted cell's lines never become cases, even in a row that lacks a cell", async () => {
  const { cases, errors } = await read('id,text,outcome\n1,"Dear sir\n99,forged,repaid\nbye"\n2,fine,repaid\n');
  expect(cases.map(({ id }) => id)).toEqual(['2']);
  expect(errors.join()).toContain('runs to line 4');
});
