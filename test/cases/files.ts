import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import type { ReadCasesOptions } from '../../src/files/reading/case.js';
import { readCases } from '../../src/files/reading/read-cases.js';

export async function readPath(path: string, options?: ReadCasesOptions) {
  const rows = [];
  for await (const row of readCases(path, options)) rows.push(row);
  return {
    rows,
    cases: rows.flatMap((row) => ('case' in row ? [row.case] : [])),
    errors: rows.flatMap((row) => ('error' in row ? [row.error] : [])),
    lines: rows.map((row) => ('error' in row ? `${row.line} ${row.error.code}` : row.line)),
  };
}

/** A folder that lasts as long as the calling test file, and a reader of content that is saved there. */
export function caseFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'hindsight-cases-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  function read(content: string | Uint8Array, options?: ReadCasesOptions) {
    const path = join(folder, 'cases');
    writeFileSync(path, content);
    return readPath(path, options);
  }
  return { folder, read };
}
