import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { ownerOf } from '../../../audit/person.js';
import { asHtml, asMarkdown } from '../../../audit/render.js';
import type { Checkpoint } from '../../../audit/verify.js';
import { HindsightError, messageOf } from '../../../core/errors.js';
import type { ListQuery, OnDegraded, Store } from '../../../core/ports/store.js';
import { ownerRecordPages } from '../../../core/records/erasure.js';
import { strictReader } from '../../../core/records/pages.js';
import type { OverrideReceipt } from '../../../decide/person/override.js';
import { writePrivateFile } from '../../../files/private-file.js';
import { auditOn } from '../../../instance/audit.js';
import { recordsOfCase } from '../../../instance/case-records.js';
import { explainAny } from '../../../instance/explain-any.js';
import { notice, override } from '../../operations/final.js';
import type { Cli } from '../command.js';
import { amount } from '../flags.js';
import type { Session } from '../open.js';
import { performWith } from '../operation-command.js';
import { keyState, requireSecret, secretReport } from '../signing.js';
import type { OnProgress } from '../terminal.js';

const NEEDS_CONFIG =
  "This would erase audit records, and only the app's settings tell whether a retention period protects them. Pass --config, or --without-config to go by the periods that the records were written with.";

type VerifyFlags = { checkpoint?: string; save?: string; allowUnsigned?: boolean };
type ForgetFlags = { case?: string; dryRun?: boolean; withoutConfig?: boolean };

/** The commands that read the audit trail, or change it. */
export function addAuditCommands(program: Cli): void {
  program
    .define('explain <runId>', "Show what a run was asked, shown and decided. A case's id gives its latest run.")
    .example('explain loan-1042 --html > loan-1042.html')
    .option('--attempt <n>', 'which attempt, from 1 (default: the latest success)', amount)
    .exclusiveOption('--html', 'print one self-contained page in place of Markdown', 'json')
    .onStore<{ attempt?: number; html?: boolean }>('read', async ({ hindsight, terminal, flags }, runId) => {
      const { run, others } = await explainAny(hindsight, { tenantId: flags.tenant, runId, attempt: flags.attempt });
      if (others[0]) terminal.warn(`This is the latest run under that id. The others are: ${others.join(', ')}`);
      terminal.result(run, (flags.html ? asHtml : asMarkdown)(run).split('\n'));
      if (!run.verified) terminal.problem("This run's records do not match their seals. Run verify.");
    });
  program
    .defineOperation(override)
    .example('override --category credit --case L-1042 --decision approve --reasons "Income is verified" --by a.smith')
    .onStore('write', async ({ hindsight, runtime, terminal, flags, scope }) => {
      await requireSecret(runtime, scope.tenantId);
      const receipt = await performWith<OverrideReceipt>(override, hindsight, flags);
      terminal.result(receipt, [`The final decision is "${receipt.decision}", by ${receipt.by}.`]);
    });
  program
    .defineOperation(notice)
    .example('notice --category credit --case L-1042 --format html > L-1042.html')
    .onStore('read', async ({ hindsight, terminal, flags }) => {
      const written = await performWith<{ notice: string }>(notice, hindsight, flags);
      terminal.result(written, written.notice.trimEnd().split('\n'));
    });
  program
    .define('verify', "Check a tenant's audit trail for edited, removed and forged records.")
    .example('verify --checkpoint monday.json --save tuesday.json')
    .option('--checkpoint <file>', 'also prove that all which this checkpoint saw is still there')
    .option('--save <file>', 'write a new checkpoint if the trail verifies; it may replace --checkpoint')
    .option('--allow-unsigned', 'accept every record that has no signature')
    .onStore('read', verify);
  program
    .define('forget', 'Erase a person or a case, but for what a retention period or a legal hold keeps.')
    .example('forget --subject 00417 --dry-run')
    .example('forget --case L-1042 --category credit')
    .personOptions()
    .exclusiveOption('--case <id>', "the case, by caseId or by a run's id", 'user', 'subject')
    .option('--category <name>', "the case's category, where several have its id")
    .option('--dry-run', 'count what would go, and change nothing')
    .exclusiveOption('--without-config', 'go by the retention periods in the records alone', 'config')
    .action(({ dryRun }: ForgetFlags, command: Cli) => command.openStore(dryRun ? 'read' : 'write', forget));
  program
    .define('rekey', "Put the store under this secret now, and not at the app's next write.")
    .example('rekey --lost --by a.smith')
    .option('--lost', 'the old secret is gone: accept the trail as it stands, and start card histories anew')
    .option('--by <name>', 'with --lost: who answers for that, as the trail will say')
    .onStore<{ lost?: boolean }>('write', async ({ hindsight, runtime: { keys }, terminal, flags: { lost, by } }) => {
      if (Boolean(lost) !== (by !== undefined))
        throw new HindsightError('invalid_argument', 'Pass both --lost and --by NAME, or neither.');
      if (by !== undefined) await hindsight.audit.rekey({ by });
      await keys.whenReady('write', () => undefined);
      const state = await keys.state();
      terminal.result(state, [secretReport(state)]);
    });
}

async function verify({ runtime, terminal, flags }: Session<VerifyFlags>): Promise<void> {
  const { save, allowUnsigned } = flags;
  const checkpoint = flags.checkpoint === undefined ? undefined : await readCheckpoint(flags.checkpoint);
  const tenantId = flags.tenant ?? checkpoint?.tenantId ?? 'default';
  // Without the secret, a forged signature would pass.
  const { refusal, isSigned } = await keyState(runtime, tenantId);
  if (refusal && isSigned) throw refusal;
  const result = await terminal.withProgress('records read', (onProgress) =>
    auditOn({ ...runtime, store: counted(runtime.store, onProgress) }).verify({ tenantId, checkpoint, allowUnsigned }),
  );
  const { ok, checked, problems, vouched } = result;
  if (ok && save !== undefined) {
    const renews = flags.checkpoint !== undefined && resolve(flags.checkpoint) === resolve(save);
    await writePrivateFile(save, `${JSON.stringify(result.checkpoint)}\n`, renews);
  }
  const lines = problems.map(({ message }) => message);
  if (vouched) lines.push(`Records from before this secret, unchanged since ${vouched.at}: ${vouched.records}.`);
  lines.push(`Checked ${checked} audit records: ${ok ? 'the trail verifies' : `${problems.length} problems`}.`);
  terminal.result(result, lines);
  if (checked === 0) terminal.warn('warning: this tenant has no audit records. Check --store and --tenant.');
  if (!ok) terminal.problem(save === undefined ? undefined : 'No checkpoint was saved.');
}

function counted(store: Store, onProgress: OnProgress): Store {
  let read = 0;
  const list = async (query: ListQuery, report?: OnDegraded): ReturnType<Store['list']> => {
    const page = await store.list(query, report);
    read += page.length;
    onProgress(read);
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

async function forget(session: Session<ForgetFlags>): Promise<void> {
  const { hindsight, runtime, terminal, flags, scope } = session;
  const { dryRun = false, user: userId, subject: subjectId, case: caseId } = flags;
  if ((userId ?? subjectId ?? caseId) === undefined) {
    throw new HindsightError('invalid_argument', 'Name the person with --user or --subject, or the case with --case.');
  }
  if (flags.config === undefined && !flags.withoutConfig && (await hasAuditRecords(session))) {
    if (!dryRun) throw new HindsightError('invalid_argument', NEEDS_CONFIG);
    terminal.warn(`warning: ${NEEDS_CONFIG}`);
  }
  // An erasure must work without the key too. It stops only where the app has a secret that was not passed.
  const keys = dryRun ? undefined : await keyState(runtime, scope.tenantId);
  if (keys?.refusal && keys.isSigned && !keys.inFile) throw keys.refusal;
  const result = await hindsight.forget({ ...scope, userId, subjectId, caseId, dryRun });
  const { erased, held, quotationsHeld = 0 } = result;
  terminal.result({ dryRun, ...result }, [
    `${dryRun ? 'Would erase' : 'Erased'} ${erased} ${erased === 1 ? 'memory' : 'memories'}.`,
    `Kept under a retention period or a legal hold: ${held} decision records, and ${quotationsHeld} of others that quote the ${caseId === undefined ? 'person' : 'case'}.`,
  ]);
}

async function hasAuditRecords({ runtime, flags, scope: { tenantId } }: Session<ForgetFlags>): Promise<boolean> {
  const pages =
    flags.case === undefined
      ? ownerRecordPages(
          strictReader(runtime.store),
          ownerOf({ tenantId, userId: flags.user, subjectId: flags.subject }),
        )
      : [await recordsOfCase(runtime, tenantId, flags.case, flags.category)];
  for await (const page of pages) if (page.some(({ seal }) => seal)) return true;
  return false;
}
