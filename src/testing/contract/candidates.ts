import assert from 'node:assert/strict';
import { digest } from '../../core/records/digest.js';
import { finds, put } from './calls.js';
import {
  ANN,
  type Clauses,
  embedded,
  erasureOf,
  event,
  meaning,
  PARTITION,
  query,
  record,
  searchable,
  times,
} from './samples.js';

const PRIVATE = digest('private partition');

export const candidateClauses: Clauses = {
  async 'finds the relevant records, best first, with the signals that counted'(store): Promise<void> {
    await finds(store, query('boat loan'), []);
    await put(
      store,
      searchable('both', 'boat loan'),
      searchable('one', 'house loan'),
      searchable('none', 'card theft'),
    );
    await finds(store, query('boat loan'), ['both', 'one']);
    await finds(store, query('boat loan', { limit: 1 }), ['both']);
    const [best, next] = (await store.candidates(query('boat loan'))).candidates;
    assert.ok(best && next && best.score > next.score && (best.signals.text ?? 0) > 0);
  },

  async 'ranks by the nearness of numbers, in the text and in facts'(store): Promise<void> {
    await put(store, searchable('near', 'income 94,000'), searchable('far', 'income 9500'));
    await finds(store, query('income 95000'), ['near', 'far']);
    await put(store, ...[900, 90_000].map((amount) => searchable(`of ${amount}`, 'loan', {}, { facts: { amount } })));
    await finds(store, query('loan', { facts: { amount: 1000 } }), ['of 900', 'of 90000']);
  },

  async 'searches the partitions that it is asked for, and no others'(store): Promise<void> {
    await put(store, searchable('shared', 'boat'), searchable('private', 'boat', { partition: PRIVATE }));
    await finds(store, query('boat'), ['shared']);
    await finds(store, query('boat', { partitions: [PRIVATE] }), ['private']);
    await finds(store, query('boat', { partitions: [PARTITION, PRIVATE, digest('empty')] }), ['private', 'shared']);
  },

  async 'filters by label, time and key before the limit'(store): Promise<void> {
    await put(store, ...times(5, (at) => searchable(`r${at}`, 'boat', { at }, { kind: at === 0 ? 'rare' : 'note' })));
    await finds(store, query('boat', { where: { kind: 'rare' }, limit: 1 }), ['r0']);
    await finds(store, query('boat', { since: 1, until: 2, limit: 3 }), ['r2', 'r1']);
    await finds(store, query('boat', { except: digest('r4'), limit: 1 }), ['r3']);
  },

  async 'finds by meaning among many, within one embedder and partition, until the record is erased'(
    store,
  ): Promise<void> {
    await put(
      store,
      embedded(searchable('hers', 'yacht', { owners: [ANN] }), [1, 0, 0]),
      embedded(searchable('near', 'dinghy', { at: 5 }), [1, 0.4, 0]),
      embedded(searchable('private', 'canoe', { partition: PRIVATE }), [1, 0, 0]),
      ...times(100, (i) => embedded(searchable(`far ${i}`, `card${i}`), [0, 0, 1])),
      embedded(searchable('other embedder', 'ferry'), [1, 0, 0], 'other'),
    );
    const boat = { meaning: meaning([1, 0, 0]) };
    await finds(store, query('boat', boat), ['hers', 'near']);
    await finds(store, query('boat', { ...boat, until: 5, limit: 1 }), ['near']);
    await finds(store, query('boat', { meaning: meaning([1, 0, 0], 'other') }), ['other embedder']);
    await store.erase(erasureOf(ANN));
    await finds(store, query('boat', boat), ['near']);
  },

  async 'lets no more copies of one text in than it is asked to'(store): Promise<void> {
    await put(store, searchable('other', 'house loan'), ...times(4, (i) => searchable(`copy ${i}`, 'boat loan')));
    await finds(store, query('boat loan', { copies: 2, limit: 3 }), ['copy 3', 'copy 2', 'other']);
  },

  async 'finds a replaced record once, by its new words alone, whatever arrives late'(store): Promise<void> {
    const [late, first, second] = [searchable('a', 'car'), searchable('a', 'boat'), searchable('a', 'house')];
    await put(store, first);
    await finds(store, query('boat'), ['a']);
    await put(store, second);
    await put(store, late);
    await store.apply([{ op: 'append', key: first.key, event: event(1) }]);
    await finds(store, query('boat car'), []);
    await finds(store, query('house'), ['a']);
  },

  async 'stops finding a record that is erased, dropped, moved or left with no entry'(store): Promise<void> {
    await put(store, searchable('erased', 'boat', { owners: [ANN] }));
    await put(store, ...['dropped', 'moved', 'bare', 'kept'].map((name) => searchable(name, 'boat')));
    await finds(store, query('boat'), ['kept', 'bare', 'moved', 'dropped', 'erased']);
    await store.erase(erasureOf(ANN));
    await finds(store, query('boat'), ['kept', 'bare', 'moved', 'dropped']);
    await store.apply([{ op: 'drop', key: digest('dropped') }]);
    await finds(store, query('boat'), ['kept', 'bare', 'moved']);
    await put(store, searchable('moved', 'boat', { partition: PRIVATE }), record('bare', { partition: PARTITION }));
    await finds(store, query('boat'), ['kept']);
    await finds(store, query('boat', { partitions: [PRIVATE] }), ['moved']);
  },

  async 'scores as if an erased record had never been written'(store): Promise<void> {
    await put(store, searchable('a', 'boat loan'), searchable('b', 'house loan'));
    const before = await store.candidates(query('boat loan'));
    await put(store, searchable('hers', 'boat boat and a trailer', { owners: [ANN] }));
    assert.notDeepEqual(await store.candidates(query('boat loan')), before);
    await store.erase(erasureOf(ANN));
    assert.deepEqual(await store.candidates(query('boat loan')), before);
  },
};
