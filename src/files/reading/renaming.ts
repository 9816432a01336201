import { HindsightError } from '../../core/errors.js';
import { columnName, type Field, MAX_COLUMNS, quoted } from './rows.js';

const NAMES_SHOWN = 30;

/** Gives a file's columns the names under which they are read. */
export class Renaming {
  /** One column can play two parts, such as the id and the subject. */
  readonly #targets = new Map<string, string[]>();
  readonly #taken = new Set<string>();
  readonly #seen = new Set<string>();

  constructor(columns: Record<string, string | undefined> = {}) {
    for (const [target, header] of Object.entries(columns)) {
      if (header === undefined) continue;
      const source = columnName(header);
      this.#targets.set(source, [...(this.#targets.get(source) ?? []), columnName(target)]);
      this.#taken.add(columnName(target));
    }
  }

  apply(fields: Field[]): Field[] {
    if (this.#targets.size === 0) return fields;
    return fields.flatMap(([name, value]): Field[] => {
      if (this.#seen.size < MAX_COLUMNS || this.#targets.has(name)) this.#seen.add(name);
      const names = this.#targets.get(name) ?? [this.#taken.has(name) ? `${name}_original` : name];
      return names.map((target) => [target, value]);
    });
  }

  /** Once every row has been seen. A misspelt name would otherwise turn an outcome into a fact. */
  check(path: string): void {
    const missing = [...this.#targets.keys()].find((source) => !this.#seen.has(source));
    if (missing === undefined || this.#seen.size === 0) return;
    const columns = [...this.#seen].slice(0, NAMES_SHOWN).join(', ');
    throw new HindsightError(
      'invalid_file',
      `${path} has no values in a column ${quoted(missing)}. It has: ${columns}.`,
    );
  }
}
