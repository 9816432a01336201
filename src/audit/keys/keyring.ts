import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { HindsightError } from '../../core/errors.js';
import { digest } from '../../core/records/digest.js';
import { bodyOf, newRecord, type StoredRecord } from '../../core/records/record.js';
import { keyIdOf } from '../seal.js';
import type { Inventory } from './inventory.js';

const KEYRING = 'keyring';
export const KEYRING_KEY = digest(KEYRING);

/** What a store keeps under its secret, so that the secret can change and the tokens and the trail stay as they are. */
export interface Keyring {
  /** Keys the tokens for the life of the store. */
  tokenKey: string;
  /** Every secret that the store has had. The first signs, and encrypts the keyring. */
  secrets: [string, ...string[]];
  inventories: Inventory[];
}

export type KeyringRecord = StoredRecord & { body: string };

interface Encrypted {
  keyId: string;
  /** True where the secret is in a local store's key file. */
  inFile: boolean;
  iv: string;
  tag: string;
  data: string;
}

export function newKey(): string {
  return randomBytes(32).toString('hex');
}

function cipherKey(secret: string): Buffer {
  return createHmac('sha256', secret).update(KEYRING).digest();
}

export function encrypted(ring: Keyring, inFile: boolean, replaces?: string): KeyringRecord {
  const [secret] = ring.secrets;
  const iv = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', cipherKey(secret), iv);
  const data = Buffer.concat([cipher.update(JSON.stringify(ring)), cipher.final()]).toString('base64');
  const tag = cipher.getAuthTag().toString('base64');
  const body: Encrypted = { keyId: keyIdOf(secret), inFile, iv: iv.toString('base64'), tag, data };
  return newRecord({ key: KEYRING_KEY, type: KEYRING, at: 0 }, body, replaces);
}

/** Decrypts a keyring. Undefined where none of the secrets opens it. */
export function decrypted(record: KeyringRecord, secrets: readonly string[]): Keyring | undefined {
  try {
    const { keyId, iv, tag, data } = bodyOf<Encrypted>(record);
    const secret = secrets.find((each) => keyIdOf(each) === keyId);
    if (secret === undefined) return undefined;
    const decipher = createDecipheriv('aes-256-gcm', cipherKey(secret), Buffer.from(iv, 'base64'), {
      authTagLength: 16,
    }).setAuthTag(Buffer.from(tag, 'base64'));
    return JSON.parse(Buffer.concat([decipher.update(data, 'base64'), decipher.final()]).toString());
  } catch (error) {
    if (error instanceof HindsightError) throw error;
    // A corrupted keyring is treated like one whose secret is lost.
    return undefined;
  }
}

export function usesKeyFile(record: KeyringRecord | undefined): boolean {
  return record?.body.includes('"inFile":true') ?? false;
}

/**
 * The first of `secrets` becomes current, unless the store has had it before: an outdated process must not undo a
 * rotation.
 */
export function withSecrets(ring: Keyring, secrets: readonly string[]): Keyring {
  const [current] = ring.secrets;
  const [first = current] = secrets;
  const signs = ring.secrets.includes(first) ? current : first;
  const others = new Set([...ring.secrets, ...secrets].filter((secret) => secret !== signs));
  return { ...ring, secrets: [signs, ...others] };
}
