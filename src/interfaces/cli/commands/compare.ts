import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { describeComparison, gapsOf } from '../../../analysis/comparison/describe.js';
import { comparisonPage } from '../../../analysis/comparison/page.js';
import type { ComparedCase, CompareExecutor, CompareOptions, Comparison } from '../../../analysis/comparison/types.js';
import { digest } from '../../../core/records/digest.js';
import { writePrivateFile } from '../../../files/private-file.js';
import type { Hindsight } from '../../../instance/instance.js';
import { type CategoryFlags, withCategory, withCategoryFlags } from '../category.js';
import { withCodeDigest } from '../code-digest.js';
import { amount, storeCommand } from '../flags.js';
import { loadConfig, loadDecider, withConsoleOnStderr } from '../modules.js';
import { openResumeFile } from '../resume-file.js';
import type { Terminal } from '../terminal.js';

type Candidate = CompareExecutor<unknown>;
type Prices = CompareOptions['prices'];

interface Flags
  extends CategoryFlags,
    Partial<Record<'user' | 'since' | 'until' | 'resume' | 'html', string>>,
    Partial<Record<'limit' | 'sample' | 'concurrency' | 'maxSpend' | 'maxCostIncrease' | 'maxChanged', number>> {
  candidate: string;
  price?: Prices;
}

export function addCompare(program: Command, terminal: Terminal): void {
  withCategoryFlags(
    storeCommand(program, 'compare', 'Decide past cases again with a new prompt, model or rule. It stores nothing.', [
      'compare --category credit --candidate candidate.mjs --sample 300 --max-spend 5 --html changes.html',
      'compare --category credit --candidate candidate.mjs --max-cost-increase 0.02 --max-changed 0.1',
    ]),
  )
    .requiredOption('--candidate <file>', 'a module whose default export decides a case')
    .option('--user <id>', "that user's private cases")
    .option('--since <date>', 'the cases from this time')
    .option('--until <date>', 'the cases up to this time')
    .option('--limit <n>', 'only the newest so many', amount)
    .option('--sample <n>', 'so many, drawn from the whole period', amount)
    .option('--concurrency <n>', 'how many cases are decided at once (default: 4)', amount)
    .option('--max-spend <usd>', 'start no case once the model has cost this much', amount)
    .option('--price <model=in,out>', "a model's USD for a million input and output tokens; repeat it for each", price)
    .option('--resume <file>', 'keep finished cases in this file, and go on from it (default: a temporary file)')
    .option('--html <file>', 'write the changed cases as one self-contained page', pageName)
    .optionsGroup('Exit with 1 when:')
    .option('--max-cost-increase <n>', 'the mean cost of errors rises by more', amount)
    .option('--max-changed <share>', 'a larger share of the decisions changes, from 0 to 1', share)
    .action((flags: Flags) => run(terminal, flags));
}

async function run(terminal: Terminal, flags: Flags): Promise<void> {
  const { loaded: candidate, code } = await withCodeDigest(async (): Promise<Candidate> => {
    await loadConfig(flags.config);
    return loadDecider<Candidate>('--candidate', flags.candidate);
  });
  const { tenant: tenantId, category, user: userId, since, until, limit, sample, concurrency } = flags;
  const path = flags.resume ?? join(tmpdir(), `hindsight-compare-${randomUUID().slice(0, 8)}.jsonl`);
  await withCategory(terminal, flags, false, async ({ hindsight, config, name }): Promise<void> => {
    const query = { tenantId, category, userId, since, until, limit, sample, prices: flags.price };
    const { began, finished, add } = await openResumeFile(path, {
      candidate: digest(code, JSON.stringify(config.categories)),
      query: digest(name, JSON.stringify(query)),
    });
    let kept = finished.length;
    terminal.warn(kept > 0 ? `Resuming after ${kept} cases.` : `If this is cut short, go on with --resume ${path}`);
    const onCase = (compared: ComparedCase): void => {
      add(compared);
      kept++;
    };
    try {
      const report = await decideAll(terminal, hindsight, candidate, {
        ...query,
        // Or the cases that arrive meanwhile would move the limit and the sample.
        until: until ?? began,
        concurrency,
        maxCost: flags.maxSpend,
        resume: finished,
        onCase,
      });
      await present(terminal, flags, report);
      // Cases with no price would stop the next try at once.
      if (gapsOf(report).length === 0 || report.stopped === 'unpriced') kept = 0;
      if (kept > 0) terminal.warn(`${kept} finished cases are kept. To go on, add --resume ${path}`);
    } finally {
      if (kept === 0) rmSync(path, { force: true });
    }
  });
}

function decideAll(
  terminal: Terminal,
  hindsight: Hindsight,
  candidate: Candidate,
  options: CompareOptions,
): Promise<Comparison> {
  const interruption = new AbortController();
  terminal.onInterrupt = (): void => {
    terminal.warn('Finishing the cases that are under way. Press Ctrl-C again to leave at once.');
    interruption.abort();
  };
  return terminal.withProgress('cases', ({ setTotal, advance }) => {
    let shown = 0;
    const onProgress = (done: number, total: number): void => {
      setTotal(total);
      advance(done - shown);
      shown = done;
    };
    return withConsoleOnStderr(() =>
      hindsight.compare({ ...options, onProgress, signal: interruption.signal }, candidate),
    );
  });
}

async function present(terminal: Terminal, flags: Flags, report: Comparison): Promise<void> {
  if (flags.html) {
    await writePrivateFile(
      flags.html,
      comparisonPage(`${flags.candidate} on past ${flags.category} cases`, report),
      true,
    );
  }
  const breaches = breachesOf(report, flags);
  terminal.result(flags, { ...report, breaches }, describeComparison(report));
  for (const { id, caseId, reason } of report.failed) terminal.problem(`Case ${caseId ?? id}: ${reason}`);
  for (const breach of breaches) terminal.problem(breach);
}

/** Why CI must not pass. */
function breachesOf(report: Comparison, { maxCostIncrease, maxChanged }: Flags): string[] {
  const { cases, changed, changes, cost, better, worse } = report;
  const gaps = gapsOf(report);
  if (cases === 0)
    return gaps.length > 0 ? gaps : ['No case matched. Check --store, --tenant, --category and the period.'];
  const check = (flag: string, limit: number | undefined, name: string, value: number | undefined): string[] => {
    if (limit === undefined) return [];
    if (value === undefined) return [`${flag} had nothing to check: there is no outcome to judge the changes by.`];
    return value > limit ? [`${name} is ${value.toFixed(3)}, past ${flag} ${limit}.`] : [];
  };
  // A candidate that only accepts what was declined leaves the cost as it was, however bad it is.
  const turns = changes.some(({ recorded, candidate }) => [recorded.meaning, candidate.meaning].includes('accept'));
  const isJudged = !turns || better + worse > 0;
  const increase = cost && isJudged ? cost.candidate - cost.recorded : undefined;
  return [
    ...gaps,
    ...check('--max-cost-increase', maxCostIncrease, 'The rise in cost per case', increase),
    ...check('--max-changed', maxChanged, 'The share of changed decisions', changed / cases),
  ];
}

function price(text: string, earlier: Prices): Prices {
  const [, model, input = '', output = ''] = /^(.+)=(.+),(.+)$/.exec(text) ?? [];
  if (!model) throw new InvalidArgumentError('Write MODEL=INPUT,OUTPUT, as in googleai/gemini-flash-latest=0.3,2.5.');
  return { ...earlier, [model]: { input: amount(input), output: amount(output) } };
}

function share(text: string): number {
  if (amount(text) > 1) throw new InvalidArgumentError('Write a share from 0 to 1, such as 0.1 for 10%.');
  return amount(text);
}

/** The page replaces an earlier one, so it must not be given the name of anything else. */
function pageName(text: string): string {
  if (!/\.html?$/i.test(text)) throw new InvalidArgumentError('Name a file that ends in .html.');
  return text;
}
