import type { Command } from 'commander';
import { messageOf } from '../../../core/errors.js';
import { type CategoryReport, checkCategories } from '../category-checks.js';
import { checkUp } from '../checks.js';
import { type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import { type Terminal, withoutPasswords } from '../terminal.js';

export function addDoctor(program: Command, terminal: Terminal): void {
  storeCommand(program, 'doctor', 'Check the store, its data, its indexes, the outbox, the embedder and the secret.', [
    'doctor --config hindsight.config.js',
  ]).action((flags: StoreFlags) =>
    withHindsight(terminal, flags, 'read', async (opened) => {
      const found = await checkUp(opened, flags.tenant);
      const isUp = found.some(({ name, status }) => name === 'store' && status === 'ok');
      const unread = (error: unknown): CategoryReport[] => {
        found.push({ name: 'data', status: 'failed', message: messageOf(error) });
        return [];
      };
      const reports = isUp ? await checkCategories(opened.runtime, flags.tenant).catch(unread) : [];
      const checks = [...found, ...reports.flatMap((report) => report.checks)].map((check) => ({
        ...check,
        message: withoutPasswords(check.message),
      }));
      const ok = checks.every(({ status }) => status !== 'failed');
      const categories = reports.map(({ category, survey }) => ({ category, ...survey }));
      terminal.result(flags, { ok, checks, categories }, [
        ...reports.flatMap(({ lines }) => lines),
        ...checks.map(({ name, status, message }) => `${status.padEnd(9)}${name.padEnd(11)}${message}`),
      ]);
      if (!ok) terminal.problem();
    }),
  );
}
