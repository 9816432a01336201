import type { Command } from 'commander';
import { checkNearMiss } from '../../../core/domain/scope.js';
import type { Lesson, LessonScope } from '../../../memory/learning/lesson-book.js';
import { type AuthorFlags, type StoreFlags, storeCommand, withAuthor } from '../flags.js';
import { withHindsight } from '../open.js';
import type { Terminal } from '../terminal.js';

type Flags = StoreFlags & AuthorFlags & { category: string; policy?: string; pin?: boolean };

function scopeOf({ tenant = 'default', category, policy }: Flags): LessonScope & { tenantId: string } {
  return { tenantId: tenant, category, policyVersion: policy };
}

function lineOf({ id, status, reach, by, text }: Lesson & { reach?: string }): string {
  const state = reach === undefined || reach === status ? status : `${status}, ${reach}`;
  return `${id}  [${state}${by === undefined ? '' : `; by ${by}`}]  ${text}`;
}

export function addLessons(program: Command, terminal: Terminal): void {
  const parent = program.command('lessons').description('List, add, pin and retire what later runs are told.');
  const sub = (usage: string, description: string, example: string): Command =>
    storeCommand(parent, usage, description, [`lessons ${example} --category credit`])
      .requiredOption('--category <name>', 'the category')
      .option('--policy <version>', 'the policy version of the runs that read it');
  sub('list', 'List the lessons, and whether runs read each.', 'list').action((flags: Flags) =>
    withHindsight(terminal, flags, 'read', async ({ hindsight, runtime }) => {
      checkNearMiss(flags.category, runtime.categories.keys());
      const lessons = await hindsight.lessons.list(scopeOf(flags));
      terminal.result(flags, { lessons }, lessons.length > 0 ? lessons.map(lineOf) : ['There is no lesson.']);
    }),
  );
  withAuthor(sub('add <text>', 'Add a lesson.', 'add "Ask for three payslips"'))
    .option('--pin', 'show it to every run')
    .action((text: string, flags: Flags) =>
      withHindsight(terminal, flags, 'write', async ({ hindsight }) => {
        const lesson = await hindsight.lessons.add({ ...scopeOf(flags), text, pinned: flags.pin, by: flags.by });
        terminal.result(flags, lesson, [lineOf(lesson)]);
      }),
    );
  const changes = { pin: 'Show a lesson to every run.', retire: 'Show a lesson to no run.' };
  for (const act of ['pin', 'retire'] as const) {
    withAuthor(sub(`${act} <id>`, changes[act], `${act} LESSON_ID`)).action((id: string, flags: Flags) =>
      withHindsight(terminal, flags, 'write', async ({ hindsight }) => {
        const lesson = await hindsight.lessons[act]({ ...scopeOf(flags), id, by: flags.by });
        terminal.result(flags, lesson, [lineOf(lesson)]);
      }),
    );
  }
}
