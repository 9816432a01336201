// Lists what a release promises: npx tsx test/compatibility/pin.ts BUILT_CHECKOUT
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { commandsOf } from './commands.js';
import { surfaceOf } from './surface.js';

const root = resolve(process.argv[2]);
const { version } = JSON.parse(readFileSync(`${root}/package.json`, 'utf8'));
const help = async (...args) =>
  execFileSync(process.execPath, [`${root}/dist/cli/bin.js`, ...args], { encoding: 'utf8' });
const lines = [...(await commandsOf(help)), ...surfaceOf(root)];
writeFileSync(new URL(`releases/${version}.txt`, import.meta.url), `${lines.join('\n')}\n`, { flag: 'wx' });
