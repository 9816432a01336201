import type { Command } from 'commander';
import type { RecalledMemory } from '../../../core/domain/memory.js';
import type { Assessment } from '../../../evidence/assess.js';
import { precedentLine } from '../../../evidence/precedents/line.js';
import { assess, recall } from '../../operations/reading.js';
import { type CategoryFlags, withCategory } from '../category.js';
import { operationCommand, performWith } from '../operation-command.js';
import type { Terminal } from '../terminal.js';

const LINE_TOKENS = 150;
const MOST_FACTORS = 8;
const NOTHING = "Nothing relevant is remembered. Words match only a memory's text: to match facts, pass --facts.";

export function addRecall(program: Command, terminal: Terminal): void {
  operationCommand(program, recall, [
    'recall "used car" --category credit',
    `recall --category credit --where '{"outcome": "defaulted"}'`,
  ])
    .argument('[request]', 'the same as --request')
    .action((request: string | undefined, flags: CategoryFlags) =>
      withCategory(terminal, flags, false, async ({ hindsight }) => {
        const found = await performWith<{ memories: RecalledMemory[] }>(recall, hindsight, {
          request,
          ...flags,
        } as CategoryFlags);
        const lines = found.memories.map((memory) => `${memory.id}  ${precedentLine(memory, LINE_TOKENS)}`);
        terminal.result(flags, found, lines.length > 0 ? lines : [NOTHING]);
      }),
    );
}

function linesOf({ risk, links = [] }: Assessment): string[] {
  const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
  const estimate = risk
    ? [
        `Risk ${percent(risk.probability)}, against ${percent(risk.overall)} over ${risk.cases} cases (version ${risk.version})`,
        ...risk.factors
          .slice(0, MOST_FACTORS)
          .map(({ fact, value, effect }) => `  odds x${Math.exp(effect).toFixed(2)}  ${fact}: ${value ?? 'not given'}`),
      ]
    : ['There is no risk estimate. It needs --adverse or a --config with adverseOutcomes, and outcomes of both kinds.'];
  const linked = links.map(
    ({ fact, value, total, cases, known, adverse }) =>
      `${fact} ${value}: ${total} earlier cases, ${cases.day} in a day; ${adverse} of ${known} known outcomes are bad`,
  );
  return [...estimate, ...linked];
}

export function addAssess(program: Command, terminal: Terminal): void {
  operationCommand(program, assess, [
    `assess --category credit --adverse defaulted --facts '{"income": 41000}'`,
  ]).action((flags: CategoryFlags) =>
    withCategory(terminal, flags, false, async ({ hindsight }) => {
      const assessment = await performWith<Assessment>(assess, hindsight, flags);
      terminal.result(flags, assessment, linesOf(assessment));
      if (assessment.degraded.length > 0) terminal.problem();
    }),
  );
}
