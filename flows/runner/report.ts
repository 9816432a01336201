import type { Facts } from 'genkitx-hindsight';
import type { Step } from '../scenarios/step.js';
import type { Decided } from './decide-rows.js';
import type { Summary } from './summary.js';
import { print } from './terminal.js';

export function printCase({ line, input, verdict }: Decided): void {
  const { memories, reflection, result, decidedBy, kept } = verdict;
  const seen = Object.entries(input.facts).filter(([name]) => kept.includes(name));
  print();
  print(`${input.caseId ?? `line ${line}`}: ${listFacts(seen) || input.text}`);
  printField(
    'recalled',
    memories.map((memory) => `${memory.caseId ?? memory.id} (${memory.at.slice(0, 10)}): ${memory.decision ?? 'note'}`),
    'nothing',
  );
  printField('decision', [[verdict.decision, verdict.reasons.join('; ')].filter(Boolean).join(': ')]);
  if (decidedBy !== 'model')
    printField('decided by', [`${decidedBy}, ${result ? 'over the model' : 'with no model call'}`]);
  if (result) printField('confidence', [result.confidence_score.toFixed(2)]);
  printField(
    'reflection',
    [...reflection.issues.map(({ message }) => message), ...reflection.improvements],
    'no issues',
  );
}

export function printStep(number: number, { title, said, shown }: Step): void {
  print();
  print(`${number}. ${title}`);
  for (const [label, text] of Object.entries({ input: said, ...shown })) printField(label, text.split('\n'));
}

export function printSummary(summary: Summary, seconds: number): void {
  print();
  print(`Decided ${summary.decided} of ${summary.rows} cases in ${seconds.toFixed(1)} s.`);
  for (const [decision, { count, outcomes }] of Object.entries(summary.decisions).sort()) {
    const known = Object.values(outcomes).reduce((sum, cases) => sum + cases, 0);
    const ended = Object.entries(outcomes)
      .sort()
      .map(([outcome, cases]) => `${cases} ${outcome} (${Math.round((100 * cases) / known)}%)`);
    print(`  ${decision.padEnd(10)}${String(count).padStart(6)}   ${ended.join(', ')}`.trimEnd());
  }
  print(`${summary.withPrecedent} recalled earlier cases; reflection flagged ${summary.needsReview} for review.`);
  if (summary.withoutModel) print(`${summary.withoutModel} were decided with no model call.`);
  print(`Columns left out of the prompt and of memory: ${summary.leftOut.join(', ') || 'none'}.`);
  if (summary.failed) print(`${summary.failed} failed, each reported with its line.`);
}

function printField(label: string, lines: string[], whenEmpty = ''): void {
  for (const [index, line] of (lines.length ? lines : [whenEmpty]).entries()) {
    print(`  ${(index ? '' : label).padEnd(11)} ${line}`);
  }
}

function listFacts(facts: [string, Facts[string]][]): string {
  return facts.map(([name, value]) => `${name}=${value}`).join(', ');
}
