import type { HindsightError } from '../errors.js';
import type { StoredRecord } from '../records/record.js';

/** A write needs the store's secret. An erasure can do without any, but not with a wrong one. */
export type KeyAccess = 'read' | 'write' | 'erase';

/** What a seal is checked against. */
export interface Trust {
  secrets: readonly string[];
  /** Whether a seal that none of the secrets made was there when the store got its secret, or at a later `rekey`. */
  vouchesFor(seal: string): boolean;
  vouchedAt?: number;
}

export interface KeyState {
  /** Why this process may not write. */
  refusal?: HindsightError;
  /** Whether this process has a secret. */
  signs: boolean;
  /** Whether the store has been written to with one. */
  isSigned: boolean;
  /** Whether the store's secret is that of a key file. */
  inFile: boolean;
  hasKeyring: boolean;
  /** How many tokens and seals are from before the secret. */
  older: { tokens: number; seals: number };
}

export interface Keys {
  /** Does the work once the secret is checked against the database as it is now, and unchecked while that is down. */
  whenReady<T>(access: KeyAccess, work: () => T): T | Promise<Awaited<T>>;
  /** Where calls are waiting for the check: settles once they have begun. */
  waiting(): Promise<unknown> | undefined;
  signer(access: KeyAccess): string | undefined | Promise<string | undefined>;
  /** The one token that the store knows a value by. Call it inside `whenReady`. */
  token(make: (key: string) => string): string;
  trust(): Promise<Trust>;
  state(): Promise<KeyState>;
  /** Accepts every seal that cannot be checked, under a new keyring if the old cannot be opened. Returns how many. */
  vouchForAll(): Promise<number>;
  /** Adds an archive's keys to the store's, and says whether that changed them. `spare` is one more secret to try. */
  takeIn(
    archive: () => AsyncIterable<StoredRecord>,
    keyring?: StoredRecord & { body: string },
    spare?: string,
  ): Promise<boolean>;
}
