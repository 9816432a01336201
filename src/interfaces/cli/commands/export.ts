import { type Command, Option } from 'commander';
import { everyRow } from '../../../analysis/reports/listing.js';
import type { PersonalRecord } from '../../../audit/person-export.js';
import { sweepAll } from '../../../audit/sweep.js';
import { checkTenant } from '../../../core/domain/scope.js';
import { HindsightError } from '../../../core/errors.js';
import { archiveOf } from '../../../files/archive.js';
import { writePrivateFile } from '../../../files/private-file.js';
import { memoriesAsCsv, personAsCsv } from '../../../files/spreadsheet.js';
import { amount, type PersonFlags, type StoreFlags, storeCommand, withPerson } from '../flags.js';
import { type DatasetFlags, genkitDataset } from '../genkit-dataset.js';
import { type Opened, withHindsight } from '../open.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & PersonFlags & DatasetFlags & { genkitDataset?: boolean };

export function addExport(program: Command, terminal: Terminal): void {
  const description =
    "Write the whole store as an archive, its memories as a .csv file or a Genkit dataset, or one person's data.";
  withPerson(
    storeCommand(program, 'export <file>', description, [
      'export backup.jsonl',
      'export credit.csv --category credit',
      'export 00417.jsonl --subject 00417',
      'export cases.json --genkit-dataset --category credit --limit 200',
    ]),
  )
    .addOption(
      new Option('--category <name>', 'one category, in a .csv file or a dataset').conflicts(['user', 'subject']),
    )
    .addOption(
      new Option('--genkit-dataset', 'the cases that have ended, for genkit eval:flow').conflicts(['user', 'subject']),
    )
    .option('--limit <count>', "a dataset's latest cases only", amount)
    .action((file: string, flags: Flags) =>
      withHindsight(terminal, flags, 'read', async (opened) => {
        // An archive must not carry off what is past its time.
        await sweepAll(opened.runtime);
        let records = 0;
        await terminal.withProgress('records', (progress) =>
          writePrivateFile(
            file,
            contentOf(opened, file, flags, (count) => {
              records += count;
              progress.advance(count);
            }),
          ),
        );
        terminal.result(flags, { file, records }, [`Wrote ${records} records to ${file}.`]);
        if (records === 0) terminal.warn('warning: nothing matched. Check --store, --tenant and the filters.');
      }),
    );
}

function contentOf(
  { hindsight, runtime }: Opened,
  file: string,
  flags: Flags,
  count: (records: number) => void,
): AsyncIterable<string> {
  if (flags.genkitDataset) return genkitDataset(runtime, file, flags, count);
  const { tenant, user, subject, category, limit } = flags;
  if (limit !== undefined) throw new HindsightError('invalid_argument', '--limit needs --genkit-dataset.');
  const asCsv = /\.csv$/i.test(file);
  async function* ofPerson(): AsyncGenerator<PersonalRecord> {
    for await (const record of hindsight.audit.export({ tenantId: tenant, userId: user, subjectId: subject })) {
      count(1);
      yield record;
    }
  }
  if (user !== undefined || subject !== undefined) return (asCsv ? personAsCsv : asJsonLines)(ofPerson());
  const scope = { tenantId: checkTenant(tenant), category, categories: [] };
  if (asCsv) return memoriesAsCsv(runtime.store, () => everyRow(runtime, scope), count);
  if (tenant === undefined && category === undefined) return archiveOf(runtime.store, count);
  throw new HindsightError(
    'invalid_argument',
    'An archive holds every tenant and category. Leave out --tenant and --category, or name a .csv file.',
  );
}

async function* asJsonLines(records: AsyncIterable<PersonalRecord>): AsyncGenerator<string> {
  for await (const record of records) yield `${JSON.stringify(record)}\n`;
}
