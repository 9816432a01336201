import { memoryStore } from 'genkitx-hindsight/testing';
import type { Database } from './database.js';

export function memoryDatabase(): Database {
  const store = memoryStore();
  const unlisted = new Set<string>();
  const list = async (query) => (await store.list(query)).filter(({ key }) => !unlisted.has(key));
  const records = async () => structuredClone(await store.scan({ limit: Number.POSITIVE_INFINITY }));
  const remove = async (key) => void (await store.apply([{ op: 'drop', key }]));
  const put = async (record) => {
    await remove(record.key);
    unlisted.delete(record.key);
    await store.apply([{ op: 'put', record }]);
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
