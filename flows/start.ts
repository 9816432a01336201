import { Command, CommanderError, Option } from 'commander';
import { EXIT, exitOnInterrupt } from './runner/exit.js';
import type { StartOptions } from './runner/run.js';
import { explain, warn } from './runner/terminal.js';

function addNames(list: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...list
      .split(',')
      .map((name) => name.trim())
      .filter(Boolean),
  ];
}

/** An option that means nothing outside a backtest. */
function ofBacktest(flags: string, description: string): Option {
  return new Option(flags, description).implies({ backtest: true });
}

const command = new Command('npm start --')
  .description('Run the reference flows on a bundled scenario, or on a file of your own.')
  .option(
    '--flow <name>',
    'credit, fraud, aml, expenses, market, advisor, diligence, support or copilot (default: the first two)',
    (name: string): string => name.toLowerCase(),
  )
  .option('--input <file>', 'cases as CSV, .xlsx or JSON Lines, for one of the first five flows')
  .option('--store <store>', 'a file or firestore://PROJECT (default: HINDSIGHT_STORE, else .hindsight/hindsight.db)')
  .option('--exclude-facts <names>', 'columns to leave out, besides the protected attributes (a,b,c)', addNames)
  .option('--include-facts <names>', 'the only columns to use; protected attributes stay out (a,b,c)', addNames)
  .option('--links <names>', "the columns that name a thing with a history (a,b,c; default: the flow's)", addNames)
  .option('--amount-fact <name>', "the column that has the amount (default: the flow's)")
  .addOption(new Option('--decimal <mark>', "the file's decimal mark").choices(['.', ',']))
  .addOption(new Option('--date-order <order>', 'how to read 03/04/2026').choices(['dmy', 'mdy']))
  .option('--sheet <name>', 'the sheet, in a workbook that has several')
  .option('--separator <character>', "the file's column separator")
  .option('--encoding <name>', "the file's encoding, such as windows-1252 (default: utf-8)")
  .option('--verbose', 'show every case of a long file, in place of the progress bar')
  .option('--json', 'print one JSON document with every decision and the summary')
  .addOption(new Option('--backtest', 'replay --input with and without memory; stores nothing').conflicts('store'))
  .addOption(ofBacktest('--lag <n>', 'how late outcomes are known: days, or cases if undated').argParser(Number))
  .addOption(ofBacktest('--outcome-date <column>', 'the column that says when each outcome was known'))
  .addOption(ofBacktest('--adverse <labels>', 'the bad outcomes (default: defaulted, or fraud)').argParser(addNames))
  .addOption(
    ofBacktest('--good <labels>', 'the good outcomes (default: repaid, genuine and the like)').argParser(addNames),
  )
  .addOption(ofBacktest('--open <labels>', 'the labels that are no ending yet').argParser(addNames))
  .addOption(ofBacktest('--reveal-declined', 'let memory learn the outcomes of declined cases too'))
  .addOption(ofBacktest('--review-as <decision>', 'what a review counts as').choices(['declined', 'accepted']))
  .addOption(
    ofBacktest('--cost-bad <n>', 'the cost of accepting a bad case (default: 3, or 10 for fraud)').argParser(Number),
  )
  .addOption(ofBacktest('--cost-good <n>', 'the cost of declining a good case (default: 1)').argParser(Number))
  .exitOverride();

exitOnInterrupt();
try {
  const options = command.parse().opts<StartOptions>();
  // Loaded late, so that --help is quick.
  const { run } = await import('./runner/run.js');
  process.exitCode = (await run(options)) ? EXIT.done : EXIT.incomplete;
} catch (error) {
  if (!(error instanceof CommanderError)) warn(`error: ${explain(error)}`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.done : EXIT.unusable;
}
