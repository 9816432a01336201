// Run as a child process: abandons calls on a dead server, closes the store, and must then exit by itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { connectFirestore } from '../../../src/stores/firestore/connect.js';
import { query, record, TAG } from '../../../src/testing/contract/samples.js';

const store = await connectFirestore('demo-dead');
const calls = Promise.allSettled([
  store.apply([{ op: 'put', record: record('a') }]),
  store.get([record('a').key]),
  store.count({ tag: TAG }),
  store.list({ tag: TAG, limit: 1, order: 'oldest' }),
  store.candidates(query('loan')),
]);
await sleep(500);
await store.close();
console.log((await calls).map((call) => (call.status === 'rejected' ? call.reason.code : 'answered')).join());
