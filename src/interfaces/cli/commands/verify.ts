import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Checkpoint } from '../../../audit/verify.js';
import { HindsightError, messageOf } from '../../../core/errors.js';
import type { ListQuery, OnDegraded, Store } from '../../../core/ports/store.js';
import { writePrivateFile } from '../../../files/private-file.js';
import { auditOn } from '../../../instance/audit.js';
import { type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import { keyState } from '../signing.js';
import type { Progress, Terminal } from '../terminal.js';

type Flags = StoreFlags & { checkpoint?: string; save?: string; allowUnsigned?: boolean };

export function addVerify(program: Command, terminal: Terminal): void {
  storeCommand(program, 'verify', "Check a tenant's audit trail for edited, removed and forged records.", [
    'verify --save monday.json',
    'verify --checkpoint monday.json --save tuesday.json',
  ])
    .option('--checkpoint <file>', 'also prove that all which this checkpoint saw is still there')
    .option('--save <file>', 'write a new checkpoint if the trail verifies; it may replace --checkpoint')
    .option('--allow-unsigned', 'accept every record that has no signature')
    .action((flags: Flags) =>
      withHindsight(terminal, flags, 'read', async ({ runtime }) => {
        const { save, allowUnsigned } = flags;
        const checkpoint = flags.checkpoint === undefined ? undefined : await readCheckpoint(flags.checkpoint);
        const tenantId = flags.tenant ?? checkpoint?.tenantId;
        // Without the secret, a forged signature would pass.
        const { refusal, isSigned } = await keyState(runtime, tenantId);
        if (refusal && isSigned) throw refusal;
        const result = await terminal.withProgress('records read', (progress) =>
          auditOn({ ...runtime, store: counted(runtime.store, progress) }).verify({
            tenantId,
            checkpoint,
            allowUnsigned,
          }),
        );
        const { ok, checked, problems, vouched } = result;
        if (ok && save !== undefined) {
          const renews = flags.checkpoint !== undefined && resolve(flags.checkpoint) === resolve(save);
          await writePrivateFile(save, `${JSON.stringify(result.checkpoint)}\n`, renews);
        }
        terminal.result(flags, result, [
          ...problems.map(({ message }) => message),
          ...(vouched
            ? [`${vouched.records} records are from before this secret, and are unchanged since ${vouched.at}.`]
            : []),
          `Checked ${checked} audit records: ${ok ? 'the trail verifies' : `${problems.length} problems`}.`,
        ]);
        if (checked === 0) terminal.warn('warning: this tenant has no audit records. Check --store and --tenant.');
        if (!ok) terminal.problem(save === undefined ? undefined : 'No checkpoint was saved.');
      }),
    );
}

function counted(store: Store, progress: Progress): Store {
  const list = async (query: ListQuery, report?: OnDegraded): ReturnType<Store['list']> => {
    const page = await store.list(query, report);
    progress.advance(page.length);
    return page;
  };
  return Object.assign(Object.create(store), { list, get: store.get.bind(store) });
}

async function readCheckpoint(path: string): Promise<Checkpoint> {
  try {
    return JSON.parse(await readFile(path, 'utf8'));
  } catch (cause) {
    const message = `${path} is no readable checkpoint (${messageOf(cause)}). Name a file that verify --save wrote.`;
    throw new HindsightError('invalid_file', message, { cause });
  }
}
