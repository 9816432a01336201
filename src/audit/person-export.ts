import type { Outcome } from '../core/domain/memory.js';
import { parseOptions } from '../core/input/schema.js';
import { DERIVED } from '../core/records/derived.js';
import { pagesOf, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { ownerOf, PERSON, type Person } from './person.js';

export interface PersonalRecord {
  /** Such as "memory", "decision", "override", "outcome" or "correction". */
  type: string;
  at: string;
  data: Record<string, unknown>;
  outcomes?: Outcome[];
}

/** All that is stored about a person, oldest first. Contexts and recalled ids are left out: they are other people's. */
export async function* exportPerson({ store }: Runtime, person: Person): AsyncGenerator<PersonalRecord> {
  const tag = ownerOf(parseOptions('audit.export', PERSON, person));
  for await (const page of pagesOf(strictReader(store), { tag, limit: 200, order: 'oldest' })) {
    for (const record of page.filter(isLive)) {
      if (DERIVED.includes(record.type)) continue;
      const { recalled: _recalled, previous: _previous, ...data } = bodyOf<Record<string, unknown>>(record);
      if (record.monitored?.groups) data.monitorFacts = record.monitored.groups;
      const outcomes = record.events?.map(({ at, body }) => ({
        ...(JSON.parse(body) as Outcome),
        at: new Date(at).toISOString(),
      }));
      yield { type: record.type, at: new Date(record.at).toISOString(), data, ...(outcomes && { outcomes }) };
    }
  }
}
