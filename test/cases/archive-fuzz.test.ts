import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HindsightError } from '../../src/core/errors.js';
import { RECORD_FORMAT } from '../../src/core/records/record.js';
import { archiveLines, readArchive } from '../../src/files/archive.js';
import { caseFolder } from './files.js';

const { folder } = caseFolder();

const settings = { seed: 20240315, numRuns: 200 };
const awkward = fc.string({ unit: fc.constantFrom(...'a"\\\n\r\0\u0085\u2028\u2029\ufeff\ud800字😀') });

const recordsOf = (bodies) => bodies.map((body, i) => ({ format: RECORD_FORMAT, key: `k${i}`, body, owners: [] }));
const written = (records) => text(archiveLines({ scan: async () => records }, () => {}));

async function readBack(content) {
  const path = join(folder, 'archive');
  writeFileSync(path, content);
  const records = [];
  for await (const record of readArchive(path)) records.push(record);
  return records;
}

test('an archive gives back any text, also once it is saved with a byte-order mark and CRLF', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(awkward), fc.boolean(), async (bodies, resaved) => {
      const archive = await written(recordsOf(bodies));
      const content = resaved ? `\ufeff${archive.replaceAll('\n', '\r\n')}` : archive;
      expect(await readBack(content)).toEqual(recordsOf(bodies));
    }),
    settings,
  );
});

test('an archive gives back a record that spans many reads of the file', async () => {
  const records = recordsOf(['字'.repeat(400_000), 'last']);
  expect(await readBack((await written(records)).trimEnd())).toEqual(records);
});

test('an archive of a later release is known by its header, behind a byte-order mark too', async () => {
  const later = (await written([])).replace(':1}', ':2}');
  await expect(readBack(`\ufeff${later}`)).rejects.toMatchObject({ code: 'newer_format' });
});

test('a damaged archive gives its true records, or a HindsightError', async () => {
  const records = recordsOf(['café', 'two\nlines']);
  const whole = Buffer.from(await written(records));
  await fc.assert(
    fc.asyncProperty(fc.nat(whole.length), fc.nat(8), fc.uint8Array({ maxLength: 3 }), async (at, lost, put) => {
      const result = await readBack(Buffer.concat([whole.subarray(0, at), put, whole.subarray(at + lost)])).catch(
        (error) => error,
      );
      if (result instanceof Error) expect(result).toBeInstanceOf(HindsightError);
      else expect(result).toEqual(records);
    }),
    settings,
  );
});
