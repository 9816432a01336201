import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createHindsight } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { scratchFile, scratchFolder } from '../../support/scratch.js';

const note = { category: 'credit', text: 'boat loan' };
const run = { category: 'credit', request: 'boat loan' };

function open(options: Parameters<typeof createHindsight>[0]) {
  const hindsight = createHindsight(options);
  onTestFinished(() => hindsight.close());
  return hindsight;
}

function withHeader(bytes: Buffer, offset: number, value: number) {
  bytes.writeUInt32BE(value, offset);
  return bytes;
}

it.each<[string, string, (sound: Buffer) => Buffer]>([
  ['a file of one byte', 'store_damaged', () => Buffer.from('\n')],
  ['a text file', 'store_damaged', () => Buffer.alloc(8192, 'not a database ')],
  ['a file that lacks pages', 'store_damaged', (sound) => sound.subarray(0, 8192)],
  ['a file that lacks its last bytes', 'store_damaged', (sound) => sound.subarray(0, -100)],
  ['a file with overwritten pages', 'store_damaged', (sound) => sound.fill(0x55, 4096)],
  ["another program's database", 'store_damaged', (sound) => withHeader(sound, 68, 0)],
  ['a file of a newer format', 'newer_format', (sound) => withHeader(sound, 60, 99)],
])('refuses %s by name, returns the result and changes no byte', async (_name, code, spoil) => {
  const [source, path] = [scratchFile(), scratchFile()];
  const first = open({ store: source });
  await first.retain(note);
  await first.close();
  const bytes = spoil(readFileSync(source));
  writeFileSync(path, bytes);

  const hindsight = open({ store: path });
  const error = { code, message: expect.stringContaining(path) };
  await expect(hindsight.retain(note)).rejects.toMatchObject(error);
  await expect(hindsight.recall(run)).rejects.toMatchObject(error);
  expect(await hindsight.run(run, async () => 'approve')).toMatchObject({ result: 'approve', stored: 'none' });
  await hindsight.close();
  expect(readFileSync(path).equals(bytes)).toBe(true);
});

it('makes the file, its journal and its key readable by their owner alone', async () => {
  const folder = scratchFolder();
  await open({ store: join(folder, 'm.db') }).retain(note);
  const modes = readdirSync(folder)
    .filter((name) => name !== '.gitignore')
    .map((name) => [name, statSync(join(folder, name)).mode & 0o777]);
  expect(Object.fromEntries(modes)).toEqual({ 'm.db': 0o600, 'm.db-shm': 0o600, 'm.db-wal': 0o600, 'm.db.key': 0o600 });
});
