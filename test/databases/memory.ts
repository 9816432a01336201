import { memoryStore } from 'genkitx-hindsight/testing';
import type { Database } from './database.js';

export function memoryDatabase(): Database {
  const store = memoryStore();
  const unlisted = new Set<string>();
  const list = async (query) => (await store.list(query)).filter(({ key }) => !unlisted.has(key));
  const records = async () => structuredClone(await store.scan({ limit: Number.POSITIVE_INFINITY }));
  // The store hands out its own objects. Quotes are set on those, since a write would read them and they may be malformed.
  const setQuotes = async (key, quotes) => Object.assign((await store.get([key]))[0] ?? {}, { quotes });
  const remove = async (key) => {
    await setQuotes(key, undefined);
    await store.apply([{ op: 'drop', key }]);
  };
  const put = async ({ quotes, ...record }) => {
    await remove(record.key);
    unlisted.delete(record.key);
    await store.apply([{ op: 'put', record }]);
    await setQuotes(record.key, quotes);
  };
  return {
    open: () => ({ ...store, list }),
    records,
    put,
    remove,
    unlist: async (key) => void unlisted.add(key),
    move: async (key, at) => put({ ...(await store.get([key]))[0], at }),
    bytes: async () => JSON.stringify(await records()),
  };
}
