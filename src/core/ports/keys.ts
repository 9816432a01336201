import type { HindsightError } from '../errors.js';
import type { StoredRecord } from '../records/record.js';

/** A write needs the store's secret. An erasure can do without any, but not with a wrong one. */
export type KeyAccess = 'read' | 'write' | 'erase';

/** What a seal is checked against. */
export interface SealTrust {
  secrets: readonly string[];
  /** Whether a seal that matches no secret was accepted when the store got its secret, or at a later `rekey`. */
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
  /** Runs `work` once the secret has been checked against the database, or unchecked while that is down. */
  whenReady<T>(access: KeyAccess, work: () => T): T | Promise<Awaited<T>>;
  /** If calls are waiting for the secret's check: resolves once they have started. */
  waiting(): Promise<unknown> | undefined;
  signer(access: KeyAccess): string | undefined | Promise<string | undefined>;
  /** The one token that the store knows a value by. Call it inside `whenReady`. */
  token(make: (key: string) => string): string;
  trust(): Promise<SealTrust>;
  state(): Promise<KeyState>;
  /** Accepts every seal that cannot be checked, under a new keyring if the old cannot be opened. Returns how many. */
  vouchForAll(): Promise<number>;
  /**
   * Merges an archive's keys into the store's, and says whether that changed them. `spare` is one more secret to try.
   */
  takeIn(
    archive: () => AsyncIterable<StoredRecord>,
    keyring?: StoredRecord & { body: string },
    spare?: string,
  ): Promise<boolean>;
}
