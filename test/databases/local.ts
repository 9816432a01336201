import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { localStore } from 'genkitx-hindsight';
import Sqlite from 'libsql';
import { scratchFile } from '../support/scratch.js';
import type { Database } from './database.js';

const textIn = (column: string) =>
  `(SELECT CAST(substr(bytes, 1, used) AS TEXT) FROM slots JOIN slot_uses USING (slot) WHERE slot = ${column})`;
const ITS_TAGS = 'seq = (SELECT seq FROM records WHERE key = ?)';

/** A child reads them, because closing a descriptor here would drop this process's locks on the file. */
export function bytesOfFile(path: string) {
  const files = [path, `${path}-wal`, `${path}-shm`, `${path}-journal`].filter(existsSync);
  const print = 'for (const file of process.argv.slice(1)) process.stdout.write(fs.readFileSync(file))';
  return execFileSync(process.execPath, ['-e', print, ...files], { encoding: 'latin1', maxBuffer: 2 ** 28 });
}

export function localDatabase(): Database {
  const path = scratchFile();
  let file: Sqlite.Database | undefined;
  const prepare = (sql: string) => {
    file ??= new Sqlite(path);
    return file.prepare(sql);
  };
  const run = (sql: string, ...values: unknown[]) => Number(prepare(sql).run(values).lastInsertRowid);
  const slot = (text: string) => {
    const bytes = Buffer.from(text);
    const id = run('INSERT INTO slots VALUES (?, ?)', null, bytes);
    run('INSERT INTO slot_uses VALUES (?, ?, ?)', id, bytes.length, bytes.length);
    return id;
  };
  const unlist = async (key: string) => void run(`DELETE FROM tags WHERE ${ITS_TAGS}`, key);
  const remove = async (key: string) => {
    await unlist(key);
    run('DELETE FROM cases WHERE key = ?', key);
    run('DELETE FROM records WHERE key = ?', key);
  };
  return {
    open: () => localStore({ path, volatile: false }),
    records: async () =>
      prepare(`SELECT ${textIn('head_slot')} AS head, ${textIn('body_slot')} AS body FROM records`)
        .all()
        .map(({ head, body }) => ({ ...JSON.parse(head), body })),
    put: async ({ body, ...head }) => {
      await remove(head.key);
      const slots = [slot(JSON.stringify(head)), body === null ? null : slot(body)];
      const seq = run('INSERT INTO records VALUES (NULL, ?, ?, ?, ?, 2)', head.key, head.partition ?? null, ...slots);
      for (const tag of [...head.tags, ...head.owners])
        run('INSERT INTO tags VALUES (?, ?, ?, ?, NULL)', tag, head.at, head.revision, seq);
    },
    remove,
    unlist,
    move: async (key, at) => void run(`UPDATE tags SET at = ? WHERE ${ITS_TAGS}`, at, key),
    bytes: async () => bytesOfFile(path),
  };
}
