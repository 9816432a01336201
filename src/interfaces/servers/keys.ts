import { HindsightError } from '../../core/errors.js';
import { ID, parse } from '../../core/input/schema.js';
import { isSecret } from '../http/access.js';
import { SHORTEST_KEY } from '../http/listen.js';

export type ApiKeys = readonly { tenantId: string; key: string }[];

/** Reads "north=KEY,south=KEY". No message repeats any of it, since a mistake may put a key in a tenant's place. */
export function parseApiKeys(list = ''): ApiKeys {
  const keys = list
    .split(',')
    .filter((entry) => entry.trim() !== '')
    .map((entry, i) => {
      const [, tenantId, key = ''] = /^\s*([^=]+)=(\S+)\s*$/.exec(entry) ?? [];
      if (key.length >= SHORTEST_KEY) return { tenantId: parse('A tenant', ID, tenantId), key };
      const message = `Entry ${i + 1} of HINDSIGHT_API_KEYS must be TENANT=KEY, with a key of ${SHORTEST_KEY} characters or more. Make one with: openssl rand -hex 32`;
      throw new HindsightError('invalid_argument', message);
    });
  if (new Set(keys.map(({ key }) => key)).size === keys.length) return keys;
  throw new HindsightError('invalid_argument', 'HINDSIGHT_API_KEYS has one key twice. Give each tenant its own.');
}

/** The tenant of an API key. It compares with every key, so that timing does not reveal which one matched. */
export function tenantWith(keys: ApiKeys, given = ''): string | undefined {
  return keys.filter(({ key }) => isSecret(given, key))[0]?.tenantId;
}
