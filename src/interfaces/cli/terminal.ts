import type { Writable } from 'node:stream';
import cliProgress, { type Options, SingleBar } from 'cli-progress';

export const EXIT = { done: 0, problem: 1, unusable: 2 } as const;

/** Control characters, and those that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
/** Work that ends within this time shows no progress bar. */
const QUIET_MS = 1000;
const BAR: Options = { formatTime, noTTYOutput: true, notTTYSchedule: 10_000, linewrap: true };

export type OnProgress = (done: number, total?: number) => void;

export function withoutPasswords(text: string): string {
  return text.replace(/(:\/{1,2}[^\s:/]{0,256}:)[^\n]{0,1024}@/g, '$1***@').replace(/(password=)[^\s&]+/gi, '$1***');
}

/** Until it has measured a rate, cli-progress passes a word in place of the seconds. */
function formatTime(seconds: number | string, options: Options, step: number): string {
  return typeof seconds === 'number' ? cliProgress.Format.TimeFormat(seconds, options, step) : '?';
}

/** Results go to `out`, and all else to `err`. Stored text cannot move the cursor or forge a line on either. */
export class Terminal {
  exitCode: number = EXIT.done;
  json = false;
  /** Set by a command that ends by itself on Ctrl-C. */
  onInterrupt?: () => void;

  constructor(
    readonly out: Writable,
    readonly err: Writable & { isTTY?: boolean },
  ) {}

  /** Resolves on Ctrl-C, for a command that serves until then. */
  interrupted(): Promise<void> {
    return new Promise((resolve) => {
      this.onInterrupt = resolve;
    });
  }

  warn(line: string): void {
    // A progress bar may hold the current line.
    this.err.write(`${this.err.isTTY ? '\r\u001b[K' : ''}${withoutPasswords(line).replace(UNSAFE, ' ')}\n`);
  }

  /** Prints the value as JSON, or the lines for a person. `ifEmpty` is printed where there are no lines. */
  result(value: unknown, lines: string[], ifEmpty?: string): void {
    const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
    const shown = lines.length === 0 && ifEmpty ? [ifEmpty] : lines;
    if (this.json) this.out.write(`${JSON.stringify(value).replace(UNSAFE, escaped)}\n`);
    else for (const line of shown) this.out.write(`${line.replace(UNSAFE, ' ')}\n`);
  }

  /** The command ran, and something is wrong or left undone. */
  problem(line?: string): void {
    if (line) this.warn(line);
    this.exitCode = EXIT.problem;
  }

  async withProgress<T>(unit: string, work: (onProgress: OnProgress) => Promise<T>): Promise<T> {
    const began = performance.now();
    let bar: SingleBar | undefined;
    const onProgress = (done: number, total?: number): void => {
      if (!bar && done !== total && performance.now() - began > QUIET_MS) {
        const format = total ? `{bar} {value}/{total} ${unit}, {eta_formatted} left` : `{value} ${unit}`;
        bar = new SingleBar({ ...BAR, format, stream: this.err });
        bar.start(total || Number.MAX_SAFE_INTEGER, done);
      }
      bar?.update(done);
    };
    return work(onProgress).finally(() => bar?.stop());
  }
}
