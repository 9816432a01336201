import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { describeComparison, incompleteNotes } from '../../../analysis/comparison/describe.js';
import { comparisonPage } from '../../../analysis/comparison/page.js';
import type { ComparedCase, CompareExecutor, CompareOptions, Comparison } from '../../../analysis/comparison/types.js';
import { withoutWrites } from '../../../core/read-only.js';
import { digest } from '../../../core/records/digest.js';
import { writePrivateFile } from '../../../files/private-file.js';
import { configWith } from '../category.js';
import type { Cli } from '../command.js';
import { amount } from '../flags.js';
import { loadConfig, loadDecider, withConsoleOnStderr } from '../modules.js';
import type { Session } from '../open.js';
import { openResumeFile, withCodeDigest } from '../resume-file.js';

type CandidateExecutor = CompareExecutor<unknown>;
type Prices = CompareOptions['prices'];

type CompareFlags = { candidate: string; price?: Prices } & Partial<
  Record<'since' | 'until' | 'resume' | 'html', string>
> &
  Partial<Record<'limit' | 'sample' | 'concurrency' | 'maxSpend' | 'maxCostIncrease' | 'maxChanged', number>>;

export function addCompare(program: Cli): void {
  program
    .define('compare', 'Decide past cases again with a new prompt, model or rule. It stores nothing.')
    .example('compare --category credit --candidate candidate.mjs --sample 300 --max-spend 5 --html changes.html')
    .example('compare --category credit --candidate candidate.mjs --max-cost-increase 0.02 --max-changed 0.1')
    .needsCategory()
    .settingOptions()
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
    .action(async (flags: CompareFlags & { config?: string; category: string }, command: Cli): Promise<void> => {
      const { loaded, code } = await withCodeDigest(async () => ({
        config: configWith(await loadConfig(flags.config), flags),
        candidate: await loadDecider<CandidateExecutor>('--candidate', flags.candidate),
      }));
      await command.openStoreWith<CompareFlags>(loaded.config, 'read', (session) =>
        withoutWrites(() => compare(session, loaded.candidate, code)),
      );
    });
}

/** `code` is a digest of the candidate. */
async function compare(session: Session<CompareFlags>, candidate: CandidateExecutor, code: string): Promise<void> {
  const { hindsight, config, name, terminal, flags, scope } = session;
  const { user: userId, since, until, limit, sample, price: prices, concurrency, maxSpend: maxCost } = flags;
  const query = { ...scope, userId, since, until, limit, sample, prices };
  const path = flags.resume ?? join(tmpdir(), `hindsight-compare-${randomUUID().slice(0, 8)}.jsonl`);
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
  const interruption = new AbortController();
  terminal.onInterrupt = (): void => {
    terminal.warn('Finishing the cases that are under way. Press Ctrl-C again to leave at once.');
    interruption.abort();
  };
  // With no end to the period, the cases that arrive meanwhile would move the limit and the sample.
  const options = { ...query, until: until ?? began, concurrency, maxCost, resume: finished, onCase };
  try {
    const report = await terminal.withProgress('cases', (onProgress) =>
      withConsoleOnStderr(() => hindsight.compare({ ...options, onProgress, signal: interruption.signal }, candidate)),
    );
    await present(session, report);
    // Cases with no price would stop the next try at once.
    if (incompleteNotes(report).length === 0 || report.stopped === 'unpriced') kept = 0;
    if (kept > 0) terminal.warn(`${kept} finished cases are kept. To go on, add --resume ${path}`);
  } finally {
    if (kept === 0) rmSync(path, { force: true });
  }
}

async function present({ terminal, flags }: Session<CompareFlags>, report: Comparison): Promise<void> {
  const title = `${flags.candidate} on past ${flags.category} cases`;
  if (flags.html) await writePrivateFile(flags.html, comparisonPage(title, report), true);
  const breaches = findBreaches(report, flags);
  terminal.result({ ...report, breaches }, describeComparison(report));
  for (const { id, caseId, reason } of report.failed) terminal.problem(`Case ${caseId ?? id}: ${reason}`);
  for (const breach of breaches) terminal.problem(breach);
}

/** The breached limits that should fail a CI job. */
function findBreaches(report: Comparison, { maxCostIncrease, maxChanged }: CompareFlags): string[] {
  const { cases, changed, changes, cost, better, worse } = report;
  const gaps = incompleteNotes(report);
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
