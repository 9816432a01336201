import { type Command, Option } from 'commander';
import { asHtml, asMarkdown } from '../../../audit/render.js';
import { explainAny } from '../../../instance/explain-any.js';
import { amount, type StoreFlags, storeCommand } from '../flags.js';
import { withHindsight } from '../open.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & { attempt?: number; html?: boolean };

export function addExplain(program: Command, terminal: Terminal): void {
  storeCommand(
    program,
    'explain <runId>',
    "Show what one run was asked and shown, what it decided, and how that ended. A case's id gives its latest run.",
    ['explain loan-1042', 'explain loan-1042 --html > loan-1042.html'],
  )
    .option('--attempt <n>', 'which attempt, from 1 (default: the latest success)', amount)
    .addOption(new Option('--html', 'print one self-contained page in place of Markdown').conflicts('json'))
    .action((runId: string, flags: Flags) =>
      withHindsight(terminal, flags, 'read', async ({ hindsight }) => {
        const { run, others } = await explainAny(hindsight, { tenantId: flags.tenant, runId, attempt: flags.attempt });
        if (others.length > 0)
          terminal.warn(`This is the latest run under that id. The others are: ${others.join(', ')}`);
        terminal.result(flags, run, (flags.html ? asHtml : asMarkdown)(run).split('\n'));
        if (!run.verified) terminal.problem("This run's records do not match their seals. Run verify.");
      }),
    );
}
