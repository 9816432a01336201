import { setImmediate as nextTurn } from 'node:timers/promises';
import { type HindsightError, hasCode } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import type { KeyAccess, KeyState, Keys, SealTrust } from '../../core/ports/keys.js';
import type { Store } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { strictReader } from '../../core/records/pages.js';
import { isLive, type StoredRecord } from '../../core/records/record.js';
import { keyIdOf } from '../seal.js';
import { type Contents, type Includes, inventoryOf, readList, saveInventory } from './inventory.js';
import {
  decrypted,
  encrypted,
  KEYRING_KEY,
  type Keyring,
  type KeyringRecord,
  newKey,
  usesKeyFile,
  withSecrets,
} from './keyring.js';
import { foreignArchive, noSecret, notItsSecret } from './refusals.js';
import { type KeySurvey, recordsIn, survey } from './survey.js';

/** Keys the tokens of a store in memory that has no secret, and those that are never stored. */
const PROCESS_KEY = newKey();
const MOST_TRIES = 5;

/** The keys and secrets that were read from the store. */
interface FoundKeys {
  /** The given secrets, and then that of the key file. */
  secrets: string[];
  own?: string;
  record?: KeyringRecord;
  ring?: Keyring;
  /** In a store that has no keyring yet. */
  survey?: KeySurvey;
  /** Why this process may not write. */
  refusal?: HindsightError;
}

/** An instance's secrets, checked against its store's keyring at the first call. See "Keys" in docs/architecture.md. */
export class StoreKeys implements Keys {
  private found: FoundKeys;
  private isOldToken?: Includes;
  private checked?: KeyAccess;
  private unreachable = false;
  private readonly checks = new Map<KeyAccess, Promise<void>>();
  private queue: Promise<unknown> = Promise.resolve();
  private generation?: number;
  private looking?: Promise<unknown>;

  constructor(
    private readonly store: Store,
    private readonly given: readonly string[],
    private readonly emit: Emit,
    /** Called when the database turns out to have been wiped or restored. */
    private readonly onReplaced?: () => void,
  ) {
    this.found = { secrets: [...given] };
  }

  whenReady<T>(wanted: KeyAccess, work: () => T): T | Promise<Awaited<T>> {
    // Concurrent calls share one check, and so keep their order.
    this.looking ??= this.lookForReplacement();
    const checked = (): T | Promise<Awaited<T>> => this.whenChecked(wanted, work);
    return this.looking ? (this.looking.then(checked) as Promise<Awaited<T>>) : checked();
  }

  private lookForReplacement(): Promise<unknown> | undefined {
    const notice = (generation?: number): undefined => {
      const before = this.generation ?? generation;
      this.generation = generation;
      if (generation === before) return;
      this.checked = undefined;
      this.found = { ...this.found, survey: undefined };
      this.onReplaced?.();
    };
    const answer = this.store.generation?.();
    if (!(answer instanceof Promise)) return notice(answer);
    // If it fails, the call's own reads and writes meet the same fault, and report it.
    return Promise.allSettled([answer.then(notice)]).finally(() => {
      this.looking = undefined;
    });
  }

  private whenChecked<T>(wanted: KeyAccess, work: () => T): T | Promise<Awaited<T>> {
    if (this.checked === 'write') return work();
    const access = writesAreOff() ? 'read' : wanted;
    if (this.checked === access && this.checks.size === 0) return work();
    const check =
      this.checks.get(access) ?? this.inTurn(() => this.check(access)).finally(() => this.checks.delete(access));
    this.checks.set(access, check);
    return check.then(work) as Promise<Awaited<T>>;
  }

  signer(access: KeyAccess): string | undefined | Promise<string | undefined> {
    const secret = (): string | undefined => {
      const { ring, secrets, refusal } = this.found;
      return refusal ? undefined : (ring?.secrets ?? secrets)[0];
    };
    // The call has just waited for a store that is down, and need not wait again.
    return (this.unreachable && secret()) || this.whenChecked(access, secret);
  }

  token(make: (key: string) => string): string {
    const { ring, secrets, refusal, survey } = this.found;
    // A token under another key would say that a known card has no history.
    if (refusal) throw refusal;
    // A wrapper with no `keySource` could hide a durable store.
    if (secrets.length === 0 && this.store.keySource === undefined) throw noSecret();
    if (this.unreachable && !ring) {
      const reason = "The store's keyring could not be read, so a card may not be matched with its history.";
      this.emit({ type: 'degraded', part: 'secret', reason });
    }
    const key = ring?.tokenKey ?? secrets.at(-1) ?? (this.store.keySource === 'emulator' ? '' : PROCESS_KEY);
    if (!survey?.tokens.length && !ring?.inventories.some(({ tokens }) => tokens > 0)) return make(key);
    const keys = new Set([key, ...(ring?.secrets ?? secrets), '', PROCESS_KEY]);
    return [...keys].map(make).find((token) => this.isOldToken?.(token)) ?? make(key);
  }

  trust(): Promise<SealTrust> {
    return this.inTurn(async () => {
      // Another process may have changed the secret, or vouched for more.
      const { ring, secrets, survey } = await this.look(this.found.survey);
      const unsaved = new Set(survey?.seals);
      const inventories = ring?.inventories.filter(({ seals }) => seals > 0) ?? [];
      const saved = await readList(strictReader(this.store), inventories, 'seals');
      const vouchesFor = (seal: string): boolean => unsaved.has(seal) || saved(seal);
      return { secrets: ring?.secrets ?? secrets, vouchesFor, vouchedAt: inventories.at(-1)?.at };
    });
  }

  state(): Promise<KeyState> {
    return this.inTurn(async () => {
      const { ring, secrets, own, record, survey, refusal } = await this.look(this.found.survey);
      const [signs] = ring?.secrets ?? secrets;
      const { tokens = [], seals = [] } = survey ?? {};
      return {
        refusal: refusal ?? this.lack(),
        isSigned: Boolean(record ?? refusal ?? survey?.signed),
        signs: signs !== undefined,
        inFile: ring ? signs === own : usesKeyFile(record),
        hasKeyring: record !== undefined,
        older: (ring?.inventories ?? []).reduce(
          (sum, each) => ({ tokens: sum.tokens + each.tokens, seals: sum.seals + each.seals }),
          { tokens: tokens.length, seals: seals.length },
        ),
      };
    });
  }

  vouchForAll(): Promise<number> {
    return this.inTurn(async () => {
      const found = await this.look();
      const ring = found.ring ?? this.newRing(found);
      if (!ring) throw noSecret();
      const contents = await survey(recordsIn(this.store), ring.secrets, 'all');
      await this.save(found, await this.withInventory(ring, contents));
      return contents.seals.length;
    });
  }

  takeIn(archive: () => AsyncIterable<StoredRecord>, record?: KeyringRecord, spare?: string): Promise<boolean> {
    return this.inTurn(async () => {
      const found = await this.look();
      const lack = this.lack();
      if (lack) throw lack;
      const secrets = [...(found.ring?.secrets ?? found.secrets), ...(spare ? [spare] : [])];
      const theirs = record && decrypted(record, secrets);
      const { signed, ...seen } = record
        ? { tokens: [], seals: [], signed: undefined }
        : await survey(archive(), secrets);
      const opens = record ? theirs : !signed || secrets.some((secret) => keyIdOf(secret) === signed.keyId);
      if (!opens && found.ring) throw foreignArchive();
      // Without its secret, the archive is copied as it is: it can be read, and written to once the secret is there.
      if (!opens) return false;
      if (found.refusal) throw found.refusal;
      if (!record && !signed && seen.tokens.length + seen.seals.length === 0) return false;
      const ours = found.ring ?? this.newRing(found, theirs?.secrets[0]);
      if (!ours) return false;
      const isBare = !found.ring && !found.survey?.tokens.length && !found.survey?.seals.length;
      const [signs] = ours.secrets;
      if (isBare && theirs?.secrets[0] === signs && usesKeyFile(record) === (signs === found.own)) return false;
      const tokenKey = found.ring?.tokenKey ?? theirs?.tokenKey ?? ours.tokenKey;
      if (theirs && theirs.tokenKey !== tokenKey) seen.tokens = (await survey(archive(), [], 'every token')).tokens;
      let ring = withSecrets({ ...ours, tokenKey }, [...ours.secrets, ...(theirs?.secrets ?? [])]);
      const more = theirs?.inventories.filter(({ key }) => !ours.inventories.some((each) => each.key === key)) ?? [];
      ring = { ...ring, inventories: [...ring.inventories, ...more] };
      for (const contents of [found.survey, seen]) ring = await this.withInventory(ring, contents);
      const changed = await this.save(found, ring);
      // The pages of the archive's inventories are still to come.
      this.checked = undefined;
      return changed;
    });
  }

  waiting(): Promise<unknown> | undefined {
    if (this.looking) return this.looking.then(() => nextTurn()).then(() => this.waiting());
    return this.checks.size > 0 ? Promise.allSettled(this.checks.values()).then(() => nextTurn()) : undefined;
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = Promise.allSettled([result]);
    return result;
  }

  private lack(): HindsightError | undefined {
    return this.store.keySource === 'required' && this.given.length === 0 ? noSecret() : undefined;
  }

  private async check(access: KeyAccess): Promise<void> {
    if (this.checked === 'write') return;
    const lack = this.lack();
    if (lack && access === 'write') throw lack;
    if (this.checked === access) return;
    try {
      await (access === 'read' || lack ? this.checkToRead() : this.checkToWrite());
      this.unreachable = false;
    } catch (error) {
      // The call's own reads and writes meet the same fault, and report it. The next call checks again.
      this.unreachable = true;
      if (hasCode(error, 'invalid_argument')) throw error;
      return;
    }
    // Whoever has lost the key must still be able to erase. The entry in the trail is then unsigned.
    const { refusal } = this.found;
    if (refusal && (access === 'write' || (access === 'erase' && this.given.length > 0))) throw refusal;
  }

  private async checkToRead(): Promise<void> {
    const found = await this.look(this.found.survey);
    await this.use(found);
    if (found.ring) this.checked = 'read';
    else if (!found.record && !found.survey && !found.refusal) this.checked = 'write';
  }

  private async checkToWrite(): Promise<void> {
    for (let tries = 1; ; tries++) {
      const found = await this.look();
      await this.use(found);
      if (found.refusal) return;
      const ring = found.ring ? withSecrets(found.ring, this.given) : this.newRing(found);
      try {
        if (ring) await this.save(found, await this.withInventory(ring, found.survey));
        this.checked = 'write';
        return;
      } catch (error) {
        if (!hasCode(error, 'conflict') || tries === MOST_TRIES) throw error;
      }
    }
  }

  /** Reads the store's keys, and writes nothing. `known` saves a second scan of a store that has no keyring. */
  private async look(known?: KeySurvey): Promise<FoundKeys> {
    const { store, given } = this;
    const keyFile = typeof store.keySource === 'object' ? store.keySource : undefined;
    const secretsNow = (): Pick<FoundKeys, 'own' | 'secrets'> => {
      const own = keyFile?.read();
      return { own, secrets: own === undefined ? [...given] : [...given, own] };
    };
    const [record] = await strictReader(store).get([KEYRING_KEY]);
    if (isLive(record)) {
      const mine = secretsNow();
      const ring = decrypted(record, mine.secrets);
      return { ...mine, record, ring, refusal: ring ? undefined : notItsSecret(given.length > 0, usesKeyFile(record)) };
    }
    if (given.length === 0 && !keyFile && store.keySource !== 'required') return { secrets: [] };
    const seen = known ?? (await survey(recordsIn(store), secretsNow().secrets));
    // Read again, since a process that has just signed a record made its key file first.
    const mine = secretsNow();
    if (!seen.signed) return { ...mine, survey: seen };
    const [newest] = await strictReader(store).list({ tag: seen.signed.trail, limit: 1, order: 'newest' });
    const keyId = newest?.seal?.keyId ?? seen.signed.keyId;
    if (mine.secrets.some((secret) => keyIdOf(secret) === keyId)) return { ...mine, survey: seen };
    return { ...mine, refusal: notItsSecret(given.length > 0, false) };
  }

  private async use(found: FoundKeys): Promise<void> {
    const unsaved = new Set(found.survey?.tokens);
    const saved = await readList(strictReader(this.store), found.ring?.inventories ?? [], 'tokens');
    this.isOldToken = (token: string): boolean => unsaved.has(token) || saved(token);
    this.found = found;
  }

  /** The token key is one of the secrets, so that a process that starts in an outage makes the same tokens. */
  private newRing(found: FoundKeys, key = newKey()): Keyring | undefined {
    const { keySource } = this.store;
    if (found.secrets.length === 0 && typeof keySource === 'object') {
      found.own = keySource.make(key);
      found.secrets = [found.own];
    }
    const [first, ...older] = found.secrets;
    if (first === undefined) return undefined;
    return { tokenKey: this.given.at(-1) ?? first, secrets: [first, ...older], inventories: [] };
  }

  private async withInventory(ring: Keyring, contents?: Contents): Promise<Keyring> {
    if (!contents || contents.tokens.length + contents.seals.length === 0) return ring;
    const inventory = inventoryOf(contents, ring.tokenKey, Date.now());
    if (ring.inventories.some(({ key }) => key === inventory.key)) return ring;
    await saveInventory(this.store, inventory, contents);
    return { ...ring, inventories: [...ring.inventories, inventory] };
  }

  /** A `conflict` where another process has changed the keyring since it was found. */
  private async save({ secrets, own, record: before, ring: stored }: FoundKeys, ring: Keyring): Promise<boolean> {
    if (JSON.stringify(ring) === JSON.stringify(stored)) return false;
    const record = encrypted(ring, ring.secrets[0] === own, before?.revision);
    await this.store.apply([{ op: 'put', record, ifRevision: before?.revision ?? null }]);
    await this.use({ secrets, own, record, ring });
    return true;
  }
}
