import { hasFacts, type Turn } from '../core/domain/memory.js';
import { cutTo, LIMITS } from '../core/input/limits.js';
import { parse } from '../core/input/schema.js';
import { digest } from '../core/records/digest.js';
import type { Redactor } from '../core/runtime.js';
import { CONTEXT } from './private-errors.js';
import { type HindsightFlowOptions, TURN } from './types.js';

/** A context, as the recall tool returns one, quotes other people. Their erasure could not reach a copy here. */
const LEFT_OUT = '(past cases, which are not copied here)';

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
    { history = [], attachments = [], facts }: Pick<HindsightFlowOptions, 'history' | 'attachments' | 'facts'>,
    private readonly redact: Redactor,
  ) {
    this.left = Math.max(0, history.length - LIMITS.turns);
    const latest = history.slice(this.left);
    this.turns = latest.map((turn) => this.kept(turn));
    this.earlier = this.turns.filter(({ role }) => role === 'user').map(({ text }) => text);
    // Facts are the whole case, whatever prompt they were put in.
    const parts = [...attachments, ...(hasFacts(facts) ? [] : latest.map(({ text }) => text))];
    if (parts.length > 0) this.inputs = digest(parts.map((part) => this.hashed(part)).join());
  }

  /** A turn from during the run, such as a tool's result. */
  add(turn: Turn): void {
    parse('The turn', TURN, turn);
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

  /** Takes up what another process kept as `stored`. That is redacted, and no turn is added to it. */
  static resume({ turns = [], turnsLeftOut = 0 }: Transcript['stored']): Transcript {
    const transcript = new Transcript({}, (text) => text);
    transcript.turns.push(...turns);
    transcript.left = turnsLeftOut;
    return transcript;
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
