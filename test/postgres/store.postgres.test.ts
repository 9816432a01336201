import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { createHindsight, localStore, withFallback } from 'genkitx-hindsight';
import { postgresMigrations, postgresStore } from 'genkitx-hindsight/postgres';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { FAULTS, startFaultProxy } from '../../scripts/fault-proxy.js';
import { startPostgres } from '../../scripts/postgres.js';
import { namedStore } from '../../src/instance/named-store.js';
import { errorWith } from '../run/set-up.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { admin, database, direct, newSchema, poolAt } from './set-up.js';

const category = 'credit';

function instance(store, options = {}) {
  const events = [];
  const hindsight = createHindsight({ store, deadlineMs: 50_000, onEvent: (event) => events.push(event), ...options });
  onTestFinished(() => hindsight.close());
  const ids = async (request, more = {}) =>
    (await hindsight.recall({ category, request, ...more })).map(({ id }) => id);
  return { ...hindsight, events, ids };
}

describe('migrations', () => {
  it('run once when many instances start together', async () => {
    const { open, pool, schema } = database();
    await Promise.all(Array.from({ length: 8 }, (_, i) => instance(open()).retain({ category, text: `loan ${i}` })));
    expect((await pool.query(`SELECT version FROM ${schema}.migrations`)).rows).toEqual([
      { version: 1 },
      { version: 2 },
    ]);
    expect((await instance(open()).stats()).memories).toBe(8);
  });

  it('can be left to a DBA, for a role that may only read and write', async () => {
    const { open, schema } = database();
    const hindsight = instance(open({ migrate: false }));
    await expect(hindsight.retain({ category, text: 'boat' })).rejects.toThrow(/postgresMigrations/);
    const dba = poolAt(admin);
    for (const _ of ['once', 'again']) await dba.query(postgresMigrations({ schema }));
    await expect(hindsight.retain({ category, text: 'boat' })).rejects.toThrow(/permission denied.*[Gg]rant/);
    await dba.query(
      `GRANT USAGE ON SCHEMA ${schema} TO app; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${schema} TO app`,
    );
    await hindsight.retain({ category, id: 'a', text: 'boat' });
    expect(await instance(open()).ids('boat')).toEqual(['a']);
  });

  it('refuse a newer schema by name, and a name that is SQL', async () => {
    const { open, pool, schema } = database();
    await open().get(['a']);
    await pool.query(`INSERT INTO ${schema}.migrations VALUES (99)`);
    await expect(open().get(['a'])).rejects.toMatchObject(errorWith('newer_format'));
    expect(() => open({ schema: 'a"; DROP TABLE b' })).toThrow(/schema must be/);
  });

  it("refuse a misspelt option, the public schema, and one that has the application's tables", async () => {
    expect(() => postgresMigrations({ shema: 'mine' })).toThrow(/no option "shema"/);
    expect(() => postgresMigrations('mine')).toThrow(/must be an object/);
    expect(() => database().open({ schema: 'public' })).toThrow(/a schema of its own/);
    for (const table of ['migrations', 'tags']) {
      const { open, pool, schema } = database();
      await pool.query(`CREATE SCHEMA ${schema}; CREATE TABLE ${schema}.${table} (name text)`);
      await expect(open().get(['a'])).rejects.toMatchObject({
        ...errorWith('store_misconfigured'),
        message: expect.stringContaining('a schema of its own'),
      });
    }
  });
});

it("leaves no erased text in the planner's statistics", async () => {
  const { open, pool, schema } = database();
  const hindsight = instance(open());
  await hindsight.retain({ category, text: 'A roof' });
  await hindsight.retain({ category, id: 'boat', subjectId: 'ann', text: 'Annika owes for a boat' });
  await hindsight.recordOutcome({ category, id: 'boat', label: 'defaulted' });
  await pool.query(`ANALYZE ${schema}.records`);
  await hindsight.forget({ subjectId: 'ann' });
  const { rows } = await pool.query('SELECT s::text FROM pg_stats s WHERE schemaname = $1', [schema]);
  expect(rows.length).toBeGreaterThan(0);
  expect(JSON.stringify(rows)).not.toMatch(/Annika|defaulted/);
});

it('takes its options from a URL too', async () => {
  const [schema, outbox] = [newSchema(), () => memoryStore()];
  const named = (options) => instance(namedStore(`${direct}?schema=${schema}&${options}`, 50_000, outbox));
  for (const [options, reason] of [
    ['migrate=false', /postgresMigrations/],
    ['migrate=no', /migrate must be true or false/],
    ['cachedMemories=', /cachedMemories must be/],
  ]) {
    const { retain, events } = named(options);
    await retain({ category, text: 'boat' });
    expect(events[0]?.reason).toMatch(reason);
  }
  const hindsight = named('migrate=true&cachedMemories=0');
  await hindsight.retain({ category, id: 'a', text: 'boat' });
  expect([await hindsight.ids('boat'), hindsight.events]).toEqual([['a'], []]);
});

it('sees a write that commits after a later one has been read', async () => {
  const { open, schema } = database(direct);
  const [writer, reader] = [instance(open()), instance(open())];
  await writer.retain({ category, id: 'first', text: 'red boat' });
  await reader.ids('boat');
  const slowPool = poolAt(direct);
  let commit;
  const waiting = new Promise((reached) => {
    slowPool.on('connect', (client) => {
      const query = client.query.bind(client);
      client.query = async (sql, ...rest) => {
        if (sql === 'COMMIT') {
          await new Promise((resolve) => {
            commit = resolve;
            reached();
          });
        }
        return query(sql, ...rest);
      };
    });
  });
  const slow = instance(postgresStore({ pool: slowPool, schema })).retain({
    category,
    id: 'slow',
    text: 'old green boat',
  });
  await waiting;
  await writer.retain({ category, id: 'quick', text: 'fast blue sailing boat' });
  expect((await reader.ids('boat')).sort()).toEqual(['first', 'quick']);
  commit();
  await slow;
  expect((await reader.ids('boat')).sort()).toEqual(['first', 'quick', 'slow']);
});

describe('a scope that is too large for the process', () => {
  const WORDS = 'boat car roof tuition wedding tractor piano kitchen dental holiday laptop'.split(' ');
  const notes = Array.from({ length: 600 }, (_, i) => ({
    category,
    id: `n${i}`,
    kind: i % 7 ? 'note' : 'decision',
    text: `loan for a ${WORDS[i % 11]} and a ${WORDS[(i * 7 + (i >> 4)) % 11]} in town t${i % 97}x`,
    at: new Date(Date.UTC(2024, 0, 1 + i)),
  }));
  const embedder = {
    id: 'vessels',
    embed: async (texts) =>
      texts.map((text) => Float32Array.of(Number(/yacht|dinghy/.test(text)), Number(!/yacht|dinghy/.test(text)))),
  };

  it("gives the local store's answers, filters included, and nothing of another tenant", async () => {
    const [server, local] = [instance(database().open({ cachedMemories: 0 })), instance(memoryStore())];
    for (const each of [server, local])
      await each.retainMany([...notes, { category, tenantId: 'rival', text: 'boat t5x' }]);
    for (const more of [{}, { where: { kind: 'decision' } }, { since: '2025-01-01' }]) {
      for (const request of ['boat in t5x', 'a piano for t40x', 'zebra']) {
        expect(await server.ids(request, more)).toEqual(await local.ids(request, more));
      }
    }
  });

  it('finds the same case, and pinned notes, for a run', async () => {
    const hindsight = instance(database().open({ cachedMemories: 0 }));
    await hindsight.retain({ category, text: 'Always ask for payslips', pinned: true });
    const run = () =>
      hindsight.run({ category, request: 'loan' }, async (context, { previous }) => ({
        context,
        previous: previous?.id,
      }));
    const { runId } = await run();
    expect((await run()).result).toEqual({ context: expect.stringContaining('payslips'), previous: runId });
  });

  it('is searched by meaning with pgvector, and says so where that is missing', async () => {
    const found = async (url) => {
      const hindsight = instance(database(url).open({ cachedMemories: 0 }), { embedder });
      await hindsight.retainMany([
        ...notes.slice(0, 200),
        { category, id: 'dinghy', text: 'a dinghy', at: '2020-01-01' },
      ]);
      return [await hindsight.ids('yacht'), hindsight.events.map(({ reason }) => reason)];
    };
    expect(await found(direct)).toEqual([['dinghy'], []]);
    expect(await found(direct.replace(/app$/, 'postgres'))).toEqual([
      [],
      [expect.stringContaining('CREATE EXTENSION vector')],
    ]);
  });
});

it.each([
  ['a wrong password', direct.replace('app-password', 'hunter2'), /password authentication failed/],
  ['a wrong password at a pooler', process.env.TEST_POOLER.replace('app-password', 'hunter2'), /authentication failed/],
  ['a wrong database', `${direct}le`, /"apple" does not exist/],
  ['a wrong port', 'postgres://app:hunter2@127.0.0.1:1/app', /127.0.0.1:1.*host and port/],
  ['a password that breaks the URL', 'postgres://app:hunter2#x@127.0.0.1/app', /percent-encoded/],
  ['a percent sign in a password', 'postgres://app:hunter2%ab@127.0.0.1:1/app', /percent-encoded/],
  ['a missing certificate', `${direct}?sslrootcert=missing.pem`, /missing.pem.*certificate/],
  ['a server that only reads', `${direct}?options=-c%20default_transaction_read_only%3Don`, /read-only.*replica/],
  ['a setting that a pooler refuses', `${process.env.TEST_POOLER}?lock_timeout=5`, /lock_timeout.*out of the URL/],
])('names %s, and never the password', async (_, url, message) => {
  const reasons = [];
  try {
    const hindsight = instance(namedStore(url, 50_000, () => memoryStore()));
    await hindsight.retain({ category, text: 'boat' });
    reasons.push(...hindsight.events.map(({ reason }) => reason));
  } catch (error) {
    reasons.push(error.message);
  }
  expect(reasons.join()).toMatch(message);
  expect(reasons.join()).not.toMatch(/hunter2|app-password/);
});

it.each(FAULTS)('goes on when connections %s, and catches up', async (fault) => {
  const { host } = new URL(direct);
  const proxy = await startFaultProxy(host);
  const { open } = database(direct.replace(host, proxy.host));
  const hindsight = instance(
    withFallback(open(), localStore({ path: scratchFile(), volatile: false }), { deadlineMs: 1000 }),
  );
  const run = (runId) => hindsight.run({ category, request: 'boat', runId }, async () => runId);
  await run('before');
  await vi.waitFor(async () => expect(await hindsight.flush()).toEqual({ pending: 0 }), 30_000);
  proxy.fail(fault);
  expect(await run('during')).toMatchObject({ result: 'during', stored: 'outbox' });
  proxy.heal();
  await vi.waitFor(async () => expect(await hindsight.flush()).toEqual({ pending: 0 }), 30_000);
  expect(await hindsight.audit.verify()).toMatchObject({ ok: true, checked: 2 });
  await proxy.stop();
});

it('loses nothing of four writer processes when the server crashes and restarts', { timeout: 180_000 }, async () => {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const url = `${server.url}?schema=${newSchema()}`;
  const writers = ['a', 'b', 'c', 'd'].map((name) => {
    const child = spawn(process.execPath, ['--import', 'tsx', 'test/postgres/writer.ts', url, scratchFolder(), name], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    onTestFinished(() => void child.kill());
    const lines = [];
    createInterface(child.stdout).on('line', (line) => lines.push(line.split(' ')));
    return { child, lines, closed: once(child, 'close') };
  });
  const untilEachStoresMore = async () => {
    const stored = () => writers.map(({ lines }) => lines.filter(([, where]) => where === 'primary').length);
    const before = stored();
    await vi.waitUntil(() => stored().every((count, i) => count >= before[i] + 10), { timeout: 80_000 });
  };
  await untilEachStoresMore();
  await server.restart();
  await untilEachStoresMore();
  for (const { child } of writers) child.stdin.end();
  expect(await Promise.all(writers.map(({ closed }) => closed))).toEqual(writers.map(() => [0, null]));

  const runs = writers.flatMap(({ lines }) => lines);
  expect(new Set(runs.map(([, where]) => where))).toEqual(new Set(['primary', 'outbox']));
  const reader = instance(namedStore(url, 50_000, () => memoryStore()));
  expect(await reader.audit.verify()).toMatchObject({ ok: true, checked: runs.length });
  expect((await reader.stats()).memories).toBe(runs.length);
  await reader.close();
});
