import { everyRow } from '../../../analysis/reports/listing.js';
import type { PersonalRecord } from '../../../audit/person-export.js';
import { sweepAll } from '../../../audit/sweep.js';
import { HindsightError } from '../../../core/errors.js';
import { archiveLines } from '../../../files/archive.js';
import { writePrivateFile } from '../../../files/private-file.js';
import { memoriesAsCsv, personAsCsv } from '../../../files/spreadsheet.js';
import type { Cli } from '../command.js';
import { amount } from '../flags.js';
import { genkitDataset } from '../genkit-dataset.js';
import type { Session } from '../open.js';

type ExportSession = Session<{ genkitDataset?: boolean; limit?: number }>;

export function addExport(program: Cli): void {
  program
    .define('export <file>', "Write the store as an archive, its memories as .csv or a dataset, or one person's data.")
    .example('export backup.jsonl')
    .example('export credit.csv --category credit')
    .example('export 00417.jsonl --subject 00417')
    .example('export cases.json --genkit-dataset --category credit --limit 200')
    .personOptions()
    .exclusiveOption('--category <name>', 'one category, in a .csv file or a dataset', 'user', 'subject')
    .exclusiveOption('--genkit-dataset', 'the cases that have ended, for genkit eval:flow', 'user', 'subject')
    .option('--limit <count>', "a dataset's latest cases only", amount)
    .onStore('read', async (session: ExportSession, file) => {
      const { runtime, terminal } = session;
      // An archive must not include records whose erasure is due.
      await sweepAll(runtime);
      let records = 0;
      await terminal.withProgress('records', (onProgress) => {
        const count = (more: number): void => {
          records += more;
          onProgress(records);
        };
        return writePrivateFile(file, content(session, file, count));
      });
      terminal.result({ file, records }, [`Wrote ${records} records to ${file}.`]);
      if (records === 0) terminal.warn('warning: nothing matched. Check --store, --tenant and the filters.');
    });
}

function content(session: ExportSession, file: string, count: (records: number) => void): AsyncIterable<string> {
  const { hindsight, runtime, flags, scope } = session;
  if (flags.genkitDataset) return genkitDataset(session, file, count);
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
  if (asCsv) return memoriesAsCsv(runtime.store, () => everyRow(runtime, { ...scope, categories: [] }), count);
  if (tenant === undefined && category === undefined) return archiveLines(runtime.store, count);
  const cure = 'Leave out --tenant and --category, or name a .csv file.';
  throw new HindsightError('invalid_argument', `An archive holds every tenant and category. ${cure}`);
}

async function* asJsonLines(records: AsyncIterable<PersonalRecord>): AsyncGenerator<string> {
  for await (const record of records) yield `${JSON.stringify(record)}\n`;
}
