import { SingleBar } from 'cli-progress';
import type { ReferenceFlow } from '../catalog.js';
import { decideRows } from './decide-rows.js';
import { printCase, printSummary } from './report.js';
import type { Row } from './rows.js';
import { addToSummary, emptySummary, type Summary } from './summary.js';
import { explain, warn } from './terminal.js';

export interface FlowReport {
  flow: string;
  summary: Summary;
  /** Filled only for `--json`. */
  cases: object[];
}

const SHORT_FILE = 20;

/** Decides every row, and shows the work as it goes. */
export async function runFlow(
  flow: ReferenceFlow,
  rows: readonly Row[],
  { json, verbose }: { json?: boolean; verbose?: boolean },
): Promise<FlowReport> {
  const report: FlowReport = { flow: flow.name, summary: emptySummary(rows.length), cases: [] };
  const { summary, cases } = report;
  const showCases = !json && (verbose || rows.length <= SHORT_FILE);
  const bar = json || showCases ? undefined : new SingleBar({ noTTYOutput: true, linewrap: true });
  const degradedParts = new Set<string>();
  const started = performance.now();

  bar?.start(rows.length, 0);
  for await (const row of decideRows(flow, rows)) {
    bar?.increment();
    if ('error' in row) {
      summary.failed++;
      const error = explain(row.error);
      warn(/^line \d/i.test(error) ? error : `line ${row.line}: ${error}`);
      if (json) cases.push({ line: row.line, error });
      continue;
    }
    addToSummary(summary, row);
    const { decision, reasons, decidedBy, result, reflection, memories, runId, stored, degraded } = row.verdict;
    for (const { part, reason } of degraded) {
      if (!degradedParts.has(part)) warn(`warning: from line ${row.line}, ${part} is degraded: ${reason}`);
      degradedParts.add(part);
    }
    if (showCases) printCase(row);
    if (json) {
      const recalled = memories.map(({ id, caseId }) => ({ id, caseId }));
      const decided = { decision, reasons, decidedBy, result };
      cases.push({ line: row.line, caseId: row.input.caseId, runId, ...decided, reflection, recalled, stored });
    }
  }
  bar?.stop();

  summary.notTried = rows.length - summary.decided - summary.failed;
  if (!json) printSummary(summary, (performance.now() - started) / 1000);
  if (summary.notTried) {
    warn(
      `error: the model keeps failing, so ${summary.notTried} cases were not tried. Check its key, name and address.`,
    );
  }
  if (summary.notStored) warn(`error: ${summary.notStored} decisions have no lasting record. Check the store.`);
  return report;
}
