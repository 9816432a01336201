import { randomUUID } from 'node:crypto';
import type { GivenTime } from '../../core/domain/memory.js';
import { checkTenant } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { inArm, narrowed, pastCase, unanswerable } from '../../core/horizon.js';
import { checkBoolean, checkId, checkKeys, checkTime, optional } from '../../core/input/arguments.js';
import { overLimit } from '../../core/input/limits.js';
import { CONTEXT_TOKENS } from '../../core/input/quotation.js';
import { keep, type Runtime } from '../../core/runtime.js';
import { wasStoredThen } from '../own-case.js';
import type { Calibration } from './calibration.js';
import { type LedgerScope, ledgerOf } from './counters.js';
import { type Learned, learnedIn } from './learned.js';
import { type Edit, editRecord, type LessonStatus, type RatedLesson } from './lessons.js';
import { type Reach, reachOf } from './reach.js';
import { summaryRemoval } from './summary.js';

const MOST_ADDED = 20;

/** Lessons are shared in a category, and belong to one policy version. */
export interface LessonScope {
  tenantId?: string;
  category: string;
  policyVersion?: string;
}

export interface Lesson {
  id: string;
  text: string;
  source: RatedLesson['source'];
  status: LessonStatus;
  /** How many runs gave rise to it, and the ids of the latest that are not private. */
  evidence: { count: number; ids: string[] };
  /** How many runs that read it proved right, and how many wrong. */
  helped: number;
  didNotHelp: number;
  /** Who last added, pinned or retired it, where they gave a name. */
  by?: string;
}

export interface Lessons {
  /** `reach` says whether runs read each one. */
  list(scope: LessonScope & { asOf?: GivenTime }): Promise<(Lesson & { reach: Reach })[]>;
  /** A pinned lesson comes first in every context, and never retires by itself. */
  add(lesson: LessonScope & { text: string; pinned?: boolean; by?: string }): Promise<Lesson>;
  pin(lesson: LessonScope & { id: string; by?: string }): Promise<Lesson>;
  retire(lesson: LessonScope & { id: string; by?: string }): Promise<Lesson>;
}

type Checked = LedgerScope & { policyVersion?: string; until?: number; by?: string };

function check(name: string, given: LessonScope & { asOf?: unknown; by?: unknown }, ...more: string[]): Checked {
  checkKeys(name, given, ['tenantId', 'category', 'policyVersion', ...more]);
  return {
    tenantId: checkTenant(given.tenantId),
    category: checkId('category', given.category),
    policyVersion: optional('policyVersion', given.policyVersion, checkId),
    by: optional('by', given.by, checkId),
    until: optional('asOf', given.asOf, checkTime),
  };
}

async function learnedBy(asking: Runtime, asked: Checked): Promise<Learned> {
  if (!pastCase()) return learnedIn(asking, asked);
  const { runtime, query } = inArm({ runtime: asking, query: { ...asked, until: narrowed(asked).until } });
  // A ledger's counts cannot leave one case out.
  if (await wasStoredThen(runtime, query)) throw unanswerable('A question about lessons or calibration');
  return learnedIn(runtime, query);
}

function lessonOf({ id, text, why = '', source, status, evidence, helped, didNotHelp, by }: RatedLesson): Lesson {
  const lesson = { id, text: text + why, source, status, evidence: structuredClone(evidence), helped, didNotHelp };
  return by === undefined ? lesson : { ...lesson, by };
}

async function list(runtime: Runtime, scope: Checked): Promise<Lesson[]> {
  return (await learnedBy(runtime, scope)).lessons.map(lessonOf);
}

async function edit(runtime: Runtime, scope: Checked, lesson: Lesson, status: LessonStatus): Promise<Lesson> {
  const said: Edit = {
    id: lesson.id,
    status,
    policyVersion: scope.policyVersion,
    by: scope.by,
    ...(lesson.source === 'person' && { text: lesson.text }),
  };
  await keep(runtime, [
    { op: 'put', record: editRecord(ledgerOf(scope), said, runtime.now()) },
    ...summaryRemoval(scope),
  ]);
  const { by: _earlier, ...rest } = lesson;
  return { ...rest, status, ...(scope.by !== undefined && { by: scope.by }) };
}

export async function setStatus(
  runtime: Runtime,
  given: Parameters<Lessons['pin']>[0],
  status: LessonStatus,
): Promise<Lesson> {
  const scope = check('The lesson', given, 'id', 'by');
  const id = checkId('id', given.id);
  const lesson = (await list(runtime, scope)).find((each) => each.id === id);
  if (lesson) return edit(runtime, scope, lesson, status);
  throw new HindsightError(
    'not_found',
    `The category "${scope.category}" has no lesson "${id}" under this policyVersion. List them first.`,
  );
}

export function lessonBook(runtime: Runtime): Lessons {
  const add: Lessons['add'] = async (given) => {
    const scope = check('The lesson', given, 'text', 'pinned', 'by');
    const text = runtime.redactor(scope.tenantId)(checkId('text', given.text));
    const status = optional('pinned', given.pinned, checkBoolean) ? 'pinned' : 'active';
    const added = (await list(runtime, scope)).filter((each) => each.source === 'person' && each.status !== 'retired');
    if (added.length >= MOST_ADDED)
      throw overLimit('The number of added lessons', String(MOST_ADDED), 'Retire one first.');
    const fresh: Lesson = {
      id: randomUUID(),
      text,
      source: 'person',
      status,
      evidence: { count: 0, ids: [] },
      helped: 0,
      didNotHelp: 0,
    };
    return edit(runtime, scope, added.find((each) => each.text === text) ?? fresh, status);
  };
  const listed: Lessons['list'] = async (given) => {
    const scope = check('lessons.list', given, 'asOf');
    const { lessons } = await learnedBy(runtime, scope);
    const { contextTokens = CONTEXT_TOKENS } = runtime.category(scope.category);
    const now = scope.until ?? pastCase()?.until ?? runtime.now();
    return lessons.map((each) => ({ ...lessonOf(each), reach: reachOf(each, lessons, now, contextTokens) }));
  };
  return {
    list: listed,
    add,
    pin: (given) => setStatus(runtime, given, 'pinned'),
    retire: (given) => setStatus(runtime, given, 'retired'),
  };
}

export async function calibration(
  runtime: Runtime,
  given: Omit<LessonScope, 'policyVersion'> & { asOf?: GivenTime },
): Promise<Calibration> {
  return structuredClone((await learnedBy(runtime, check('calibration', given, 'asOf'))).calibration);
}
