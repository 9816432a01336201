// Writes the store of a release that could do without a secret: npx tsx test/formats/make-no-secret.ts BUILT_CHECKOUT
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { brotliCompressSync } from 'node:zlib';
import { categories, threeFrauds } from '../audit/cards.js';

let time = Date.parse('2025-06-02T09:00:00Z');
Date.now = () => time++;

const { createHindsight } = await import(pathToFileURL(resolve(process.argv[2], 'dist/index.js')).href);
const scratch = mkdtempSync(join(tmpdir(), 'hindsight-format-'));
const hindsight = createHindsight({ store: join(scratch, 'store.db'), categories });
await threeFrauds(hindsight);
await hindsight.close();
const packed = brotliCompressSync(readFileSync(join(scratch, 'store.db')));
writeFileSync(join(import.meta.dirname, 'no-secret', 'store.db.br'), packed, { flag: 'wx' });
rmSync(scratch, { recursive: true });
