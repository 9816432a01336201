import { hasFacts, type Turn } from '../core/domain/memory.js';
import { invalid } from '../core/input/arguments.js';
import { cutTo, LIMITS, overLimit } from '../core/input/limits.js';
import { digest } from '../core/records/digest.js';
import type { Redactor } from '../core/runtime.js';
import { CONTEXT } from './private-errors.js';
import type { HindsightFlowOptions } from './types.js';

/** A context, as the recall tool returns one, quotes other people. Their erasure could not reach a copy here. */
const LEFT_OUT = '(past cases, which are not copied here)';
const ROLES = ['system', 'user', 'model', 'tool'];
const TURN = '{ role, text }, with the role system, user, model or tool';
const MOST_ATTACHMENTS = 1000;

function listOf<T>(
  name: string,
  list: readonly T[] | undefined,
  fits: (each: T) => boolean,
  expected: string,
): readonly T[] {
  if (list === undefined) return [];
  if (!Array.isArray(list)) throw invalid(name, 'an array', list);
  const wrong = list.findIndex((each) => !fits(each));
  if (wrong >= 0) throw invalid(`${name}[${wrong}]`, expected, list[wrong]);
  return list;
}

function isTurn(turn: Turn): boolean {
  return ROLES.includes(turn?.role) && typeof turn.text === 'string';
}

/** What a run's model read beside the request and the context: redacted, and cut to what a record may hold. */
export class Transcript {
  /** Equal for runs that were given the same. Absent where there was only the request. */
  readonly inputs?: string;
  /** The user's earlier turns. */
  readonly earlier: string[];
  toolResults?: string;
  private readonly turns: Turn[];
  private left = 0;

  constructor(
    { history, attachments, facts }: HindsightFlowOptions,
    private readonly redact: Redactor,
  ) {
    const all = listOf('history', history, isTurn, TURN);
    const files = listOf('attachments', attachments, (each: string) => typeof each === 'string', 'a string');
    if (files.length > MOST_ATTACHMENTS) throw overLimit('attachments', `${MOST_ATTACHMENTS} files`, 'Pass fewer.');
    this.left = Math.max(0, all.length - LIMITS.turns);
    this.turns = all.slice(this.left).map((turn) => this.kept(turn));
    this.earlier = this.turns.filter(({ role }) => role === 'user').map(({ text }) => text);
    // Facts are the whole case, whatever prompt they were put in.
    const parts = [...files, ...(hasFacts(facts) ? [] : all.slice(this.left).map(({ text }) => text))];
    if (parts.length > 0) this.inputs = digest(parts.map((part) => this.hashed(part)).join());
  }

  /** A turn from during the run, such as a tool's result. */
  add(turn: Turn): void {
    if (!isTurn(turn)) throw invalid('The turn', TURN, turn);
    if (turn.role === 'tool') this.toolResults = digest(this.toolResults, this.hashed(turn.text));
    if (this.turns.push(this.kept(turn)) > LIMITS.turns) this.left += this.turns.splice(0, 1).length;
  }

  /** The latest turns that fit. */
  get stored(): { turns?: Turn[]; turnsLeftOut?: number } {
    let room: number = LIMITS.turnsBytes;
    const first = this.turns.findLastIndex(({ text }) => {
      room -= Buffer.byteLength(JSON.stringify(text));
      return room < 0;
    });
    const turnsLeftOut = this.left + first + 1;
    return {
      ...(this.turns.length > 0 && { turns: this.turns.slice(first + 1) }),
      ...(turnsLeftOut > 0 && { turnsLeftOut }),
    };
  }

  /** Takes up what another process kept as `stored`. */
  resume({ turns = [], turnsLeftOut = 0 }: Transcript['stored']): void {
    this.turns.push(...turns);
    this.left = turnsLeftOut;
  }

  /** A short text is redacted first, since a card number could be guessed from its digest. */
  private hashed(text: string): string {
    return digest(text.length > 2 * LIMITS.turnBytes ? text : this.redact(text));
  }

  private kept({ role, text }: Turn): Turn {
    const redacted = this.redact(
      text
        .slice(0, LIMITS.contextBytes + 2 * LIMITS.turnBytes)
        .replace(CONTEXT, LEFT_OUT)
        .slice(0, 2 * LIMITS.turnBytes),
    );
    const start = cutTo(redacted, LIMITS.turnBytes);
    return { role, text: start === redacted ? start : `${start}…` };
  }
}
