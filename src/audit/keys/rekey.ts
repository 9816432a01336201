import { ID, options, parseOptions } from '../../core/input/schema.js';
import type { Runtime } from '../../core/runtime.js';
import { plainEntry } from '../entries.js';

const REKEY = options({ by: ID });

/** Lets a store whose secret is lost be written to again, and says so in the default tenant's trail. */
export async function rekey({ keys, trail, now }: Runtime, query: { by: string }): Promise<{ vouched: number }> {
  const { by } = parseOptions('rekey', REKEY, query);
  const vouched = await keys.vouchForAll();
  await trail.catchUp('default');
  await trail.append('default', [plainEntry('rekeying', now(), { by, vouched })]);
  return { vouched };
}
