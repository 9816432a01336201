import { randomUUID } from 'node:crypto';
import * as v from 'valibot';
import { TENANT } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { narrowHorizon, pastCase, redirectToArm, unanswerable } from '../../core/horizon.js';
import { overLimit } from '../../core/input/limits.js';
import { CONTEXT_TOKENS } from '../../core/input/quotation.js';
import { definedOnly, ID, type Input, options, parseOptions, TIME } from '../../core/input/schema.js';
import { applyWarningIfVolatile, type Runtime } from '../../core/runtime.js';
import { wasStoredThen } from '../own-case.js';
import type { Calibration } from './calibration.js';
import { ledgerTag } from './counters.js';
import { type Learned, type PolicyScope, readLearned, summaryRemoval } from './learned.js';
import { advice, type Edit, editRecord, type LessonStatus, type RatedLesson } from './lessons.js';
import { type Reach, reachOf } from './reach.js';

const MOST_ADDED = 20;

const SCOPE = options({ ...TENANT, category: ID, policyVersion: v.optional(ID) });
const LIST = options({ ...SCOPE.entries, asOf: v.optional(TIME) });
const ADD = options({ ...SCOPE.entries, text: ID, pinned: v.optional(v.boolean()), by: v.optional(ID) });
const EDIT = options({ ...SCOPE.entries, id: ID, by: v.optional(ID) });

/** Lessons are shared in a category, and belong to one policy version. */
export type LessonScope = Input<typeof SCOPE>;

export type Lesson = Pick<
  RatedLesson,
  'id' | 'text' | 'source' | 'status' | 'evidence' | 'helped' | 'didNotHelp' | 'by'
>;

export interface Lessons {
  /** `reach` says whether runs read each one. */
  list(scope: Input<typeof LIST>): Promise<(Lesson & { reach: Reach })[]>;
  /** A pinned lesson comes first in every context, and never retires by itself. */
  add(lesson: Input<typeof ADD>): Promise<Lesson>;
  pin(lesson: Input<typeof EDIT>): Promise<Lesson>;
  retire(lesson: Input<typeof EDIT>): Promise<Lesson>;
}

async function learnedBy(asking: Runtime, asked: PolicyScope): Promise<Learned> {
  if (!pastCase()) return readLearned(asking, asked);
  const { runtime, query } = redirectToArm({ runtime: asking, query: { ...asked, until: narrowHorizon(asked).until } });
  // A ledger's counts cannot leave one case out.
  if (await wasStoredThen(runtime, query)) throw unanswerable('A question about lessons or calibration');
  return readLearned(runtime, query);
}

function publicLesson({ id, text, why = '', source, status, evidence, helped, didNotHelp, by }: RatedLesson): Lesson {
  return definedOnly({
    id,
    text: text + why,
    source,
    status,
    evidence: structuredClone(evidence),
    helped,
    didNotHelp,
    by,
  });
}

/** Stores a person's edit of a lesson, which has its new `status` and `by`. */
async function edit(runtime: Runtime, scope: PolicyScope, lesson: RatedLesson): Promise<Lesson> {
  const { id, status, by, source, text } = lesson;
  const said: Edit = { id, status, policyVersion: scope.policyVersion, by, ...(source === 'person' && { text }) };
  const record = editRecord(ledgerTag(scope), said, runtime.now());
  await applyWarningIfVolatile(runtime, [{ op: 'put', record }, ...summaryRemoval(scope)]);
  return publicLesson(lesson);
}

export async function setStatus(runtime: Runtime, given: Input<typeof EDIT>, status: LessonStatus): Promise<Lesson> {
  const { id, by, ...scope } = parseOptions('The lesson', EDIT, given);
  const lesson = (await learnedBy(runtime, scope)).lessons.find((each) => each.id === id);
  if (lesson) return edit(runtime, scope, { ...lesson, status, by });
  const message = `The category "${scope.category}" has no lesson "${id}" under this policyVersion. List them first.`;
  throw new HindsightError('not_found', message);
}

async function add(runtime: Runtime, given: Input<typeof ADD>): Promise<Lesson> {
  const { text: words, pinned, by, ...scope } = parseOptions('The lesson', ADD, given);
  const text = runtime.redactor(scope.tenantId)(words);
  const { lessons } = await learnedBy(runtime, scope);
  const added = lessons.filter(({ source, status }) => source === 'person' && status !== 'retired');
  if (added.length >= MOST_ADDED)
    throw overLimit('The number of added lessons', String(MOST_ADDED), 'Retire one first.');
  const fresh = { ...advice(randomUUID(), text, runtime.now()), helped: 0, didNotHelp: 0 };
  const lesson = added.find((each) => each.text === text) ?? fresh;
  return edit(runtime, scope, { ...lesson, status: pinned ? 'pinned' : 'active', by });
}

async function list(runtime: Runtime, given: Input<typeof LIST>): ReturnType<Lessons['list']> {
  const { asOf: until, ...scope } = parseOptions('lessons.list', LIST, given);
  const { lessons } = await learnedBy(runtime, { ...scope, until });
  const { contextTokens = CONTEXT_TOKENS } = runtime.category(scope.category);
  const now = until ?? pastCase()?.until ?? runtime.now();
  return lessons.map((each) => ({ ...publicLesson(each), reach: reachOf(each, lessons, now, contextTokens) }));
}

export function lessonBook(runtime: Runtime): Lessons {
  return {
    list: (given) => list(runtime, given),
    add: (given) => add(runtime, given),
    pin: (given) => setStatus(runtime, given, 'pinned'),
    retire: (given) => setStatus(runtime, given, 'retired'),
  };
}

/** It is the same under every policy. A `policyVersion` is let through, so that the scope of lessons serves here too. */
export async function calibration(
  runtime: Runtime,
  given: Omit<Input<typeof LIST>, 'policyVersion'>,
): Promise<Calibration> {
  const { asOf: until, ...scope } = parseOptions('calibration', LIST, given);
  return structuredClone((await learnedBy(runtime, { ...scope, until })).calibration);
}
