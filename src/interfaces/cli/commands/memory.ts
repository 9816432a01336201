import type { RecalledMemory } from '../../../core/domain/memory.js';
import { withoutWrites } from '../../../core/read-only.js';
import { precedentLine } from '../../../evidence/precedents/line.js';
import type { Lesson, LessonScope } from '../../../memory/learning/lesson-book.js';
import { recall } from '../../operations/reading.js';
import type { Cli } from '../command.js';
import type { Session } from '../open.js';
import { performWith } from '../operation-command.js';

const LINE_TOKENS = 150;
const NOTHING = "Nothing relevant is remembered. Words match only a memory's text: to match facts, pass --facts.";

type LessonSession = Session<{ policy?: string; pin?: boolean }>;

export function addMemoryCommands(program: Cli): void {
  program
    .defineOperation(recall)
    .example('recall "used car" --category credit')
    .example(`recall --category credit --where '{"outcome": "defaulted"}'`)
    .argument('[request]', 'the same as --request')
    .onCategory(async ({ hindsight, terminal, flags }, request) => {
      const query = { request, ...flags };
      const found = await performWith<{ memories: RecalledMemory[] }>(recall, hindsight, query);
      const lines = found.memories.map((memory) => `${memory.id}  ${precedentLine(memory, LINE_TOKENS)}`);
      terminal.result(found, lines, NOTHING);
    });
  program
    .define('stats', 'Count memories and reflections.')
    .example('stats --category credit --json')
    .option('--category <name>', 'one category (default: all)')
    .onStore('read', async ({ hindsight, terminal, scope }) => {
      const stats = await hindsight.stats(scope);
      terminal.result(stats, [
        `Memories            ${stats.memories}`,
        `In the last 7 days  ${stats.recent}`,
        `Reflections         ${stats.reflections}`,
        `Average confidence  ${stats.averageConfidence?.toFixed(2) ?? 'none stated'}`,
      ]);
      for (const { reason } of stats.degraded) terminal.problem(`These counts are not of all the data. ${reason}`);
    });
  addLessons(program.command('lessons').description('List, add, pin and retire what later runs are told.'));
  addIncidents(program.command('incidents').description('List and close the problems that many users report.'));
}

function addLessons(parent: Cli): void {
  const define = (usage: string, description: string, example: string): Cli =>
    parent
      .define(usage, description)
      .example(`lessons ${example} --category credit`)
      .needsCategory()
      .option('--policy <version>', 'the policy version of the runs that read it');
  define('list', 'List the lessons, and whether runs read each.', 'list').onStore('read', async (session) => {
    const lessons = await session.hindsight.lessons.list(lessonScope(session));
    session.terminal.result({ lessons }, lessons.map(lessonLine), 'There is no lesson.');
  });
  define('add <text>', 'Add a lesson.', 'add "Ask for three payslips"')
    .authorOption()
    .option('--pin', 'show it to every run')
    .onStore('write', async (session: LessonSession, text) => {
      const { pin: pinned, by } = session.flags;
      const lesson = await session.hindsight.lessons.add({ ...lessonScope(session), text, pinned, by });
      session.terminal.result(lesson, [lessonLine(lesson)]);
    });
  for (const change of ['pin', 'retire'] as const) {
    define(`${change} <id>`, `Show a lesson to ${change === 'pin' ? 'every' : 'no'} run.`, `${change} LESSON_ID`)
      .authorOption()
      .onStore('write', async (session, id) => {
        const lesson = await session.hindsight.lessons[change]({ ...lessonScope(session), id, by: session.flags.by });
        session.terminal.result(lesson, [lessonLine(lesson)]);
      });
  }
}

function lessonScope({ scope, flags }: LessonSession): LessonScope & { tenantId: string } {
  return { ...scope, policyVersion: flags.policy };
}

function lessonLine({ id, status, reach, by, text }: Lesson & { reach?: string }): string {
  const state = reach === undefined || reach === status ? status : `${status}, ${reach}`;
  return `${id}  [${state}${by === undefined ? '' : `; by ${by}`}]  ${text}`;
}

function addIncidents(parent: Cli): void {
  parent
    .define('list', 'List the open incidents.')
    .example('incidents list --category support')
    .needsCategory()
    .onStore('read', async ({ hindsight, terminal, scope }) => {
      // Closing a silent incident is left to the app, which has the category's settings.
      const open = await withoutWrites(() => hindsight.incidents.list(scope));
      const lines = open.map(({ kind, users, openedAt }) => `${kind}  ${users} users, since ${openedAt}`);
      terminal.result({ incidents: open }, lines, 'No incident is open.');
    });
  parent
    .define('close <kind>', 'Close an incident.')
    .example('incidents close late_delivery --category support')
    .needsCategory()
    .authorOption()
    .onStore('write', async ({ hindsight, terminal, scope, flags }, kind) => {
      const closed = await hindsight.incidents.close({ ...scope, kind, by: flags.by });
      terminal.result({ closed }, closed ? ['The incident is closed.'] : []);
      if (!closed) terminal.problem(`No incident "${kind}" is open in this category.`);
    });
}
