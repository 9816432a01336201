import { SingleBar } from 'cli-progress';
import { type BacktestReport, backtest, readCases } from 'genkitx-hindsight';
import type { App } from '../app.js';
import type { ReferenceFlow } from '../catalog.js';
import { type FactFlags, settingsOf } from './fact-filter.js';
import type { FileFormat } from './rows.js';
import { explain } from './terminal.js';

export interface BacktestFlags {
  lag?: number;
  outcomeDate?: string;
  adverse?: string[];
  good?: string[];
  open?: string[];
  revealDeclined?: boolean;
  reviewAs?: 'declined' | 'accepted';
  costBad?: number;
  costGood?: number;
}

export async function runBacktest(
  { ai }: App,
  flow: ReferenceFlow,
  path: string,
  flags: BacktestFlags & FactFlags & FileFormat & { json?: boolean },
): Promise<BacktestReport> {
  if (!flow.backtest)
    throw new Error(`${flow.name} neither accepts nor declines, so it has no backtest. Use credit or fraud.`);
  const { answer, request, adverseOutcome } = flow.backtest;
  const { decimal, dateOrder, separator, encoding, sheet, lag, outcomeDate, revealDeclined } = flags;
  const bar = flags.json ? undefined : new SingleBar({ noTTYOutput: true, linewrap: true });
  let started = false;
  // The context of every call in this process. It keeps a replay out of the router's log.
  ai.registry.context = { hindsight: { readOnly: true } };
  return backtest({
    rows: readCases(path, { decimal, dateOrder, separator, encoding, sheet }),
    decide: (context, run) =>
      answer(run.request, context, run).catch((cause: unknown) => {
        throw new Error(explain(cause), { cause });
      }),
    request,
    settings: {
      ...settingsOf(flow.category, flags),
      adverseOutcomes: flags.adverse ?? [adverseOutcome],
      goodOutcomes: flags.good,
      openOutcomes: flags.open,
    },
    lag,
    outcomeDate,
    revealDeclined,
    undecidedAs: flags.reviewAs,
    costs: { acceptedBad: flags.costBad, declinedGood: flags.costGood },
    onProgress(done: number, total: number): void {
      if (started) bar?.update(done);
      else bar?.start(total, done);
      started = true;
    },
  }).finally(() => bar?.stop());
}
