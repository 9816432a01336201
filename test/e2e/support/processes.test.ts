import { join } from 'node:path';
import { localStore } from 'genkitx-hindsight';
import { expect, it, onTestFinished, vi } from 'vitest';
import { hashOf } from '../../../flows/support/keys.js';
import { readTenants } from '../../../flows/support/tenants.js';
import { workspaceFor } from '../launch.js';
import { desk, MINUTE, refunding } from './set-up.js';
import { never, order, restShop } from './shop-server.js';

const workspace = await workspaceFor('start.ts', 'support/serve.ts');

const printed = (server, pattern) => vi.waitFor(() => pattern.exec(server.output.stdout)[0], 50_000);
const urlOf = (server) => printed(server, /http:\/\/127\.0\.0\.1:\d+/);

async function post(url, key, body) {
  const init = { method: 'POST', headers: { authorization: `Bearer ${key}` }, body };
  return (await fetch(`${url}/v1/messages`, init)).json();
}

const entry = (url) => ({
  keyHashes: [hashOf('key-a')],
  connector: { type: 'rest', url, tokenEnv: 'SHOP_TOKEN' },
  refundLimits: { USD: 50 },
});

it('starts with no configuration on loopback, and the call that it prints works', async () => {
  const server = workspace().launch('support/serve.ts', ['--port', '0']);
  const [key, body] = [await printed(server, /sup_[\w-]+/), await printed(server, /{"customerId.*}/)];
  expect((await post(await urlOf(server), key, body)).order).toBe('1004');
  server.child.kill('SIGTERM');
  expect((await server.finished).code).toBe(0);
});

it('pays once across processes, and after the one that was paying is killed', async () => {
  const shop = await restShop([order('1', 'ann')]);
  const { cwd, launch, write } = workspace();
  const path = join(cwd, 'memory.db');
  write('shops.json', [JSON.stringify({ a: entry(shop.url) })]);
  const server = launch('support/serve.ts', ['--port', '0', '--shops', 'shops.json'], {
    SHOP_TOKEN: 't',
    HINDSIGHT_STORE: path,
  });
  const posts = () => shop.requests.filter(({ method }) => method === 'POST');
  shop.before = ({ method }) => method === 'POST' && never();
  const cutOff = post(
    await urlOf(server),
    'key-a',
    JSON.stringify({ customerId: 'ann', message: 'Refund the teapot' }),
  ).catch(String);
  await vi.waitFor(() => expect(posts()).toHaveLength(1), 50_000);

  const store = localStore({ path, volatile: false });
  onTestFinished(() => store.close());
  const here = desk(shop, { store });
  const ask = async () => (await here.say('ann', 'Refund it', refunding('1', 10))).refund;
  expect(await ask()).toBe('unconfirmed');
  server.child.kill('SIGKILL');
  await cutOff;
  shop.before = undefined;
  expect(await ask()).toBe('unconfirmed');
  here.now += 2 * MINUTE;
  expect([await ask(), await ask()]).toEqual(['refunded', 'already_refunded']);
  expect(shop.paid).toEqual([{ orderId: 'id-1', amount: 35, currency: 'USD' }]);
  expect(posts().map(({ headers }) => headers['idempotency-key'])).toEqual(
    Array(2).fill(posts()[0].headers['idempotency-key']),
  );
});

it('makes a key, with the hash that lets it in', async () => {
  const { stdout } = await workspace().launch('support/serve.ts', ['--new-key']).finished;
  expect(stdout).toContain(hashOf(/sup_[\w-]{43}/.exec(stdout)[0]));
});

const sound = entry('https://shop.invalid');
it.each([
  [{ a: { ...sound, keyHashes: ['sup_plain'] } }, /a\.keyHashes\.0: must be a hash/],
  [{ a: sound, b: sound }, /listed twice/],
  [{ a: entry('http://shop.invalid') }, /a\.connector\.url: must be an https/],
  [{ a: { ...sound, connector: { ...sound.connector, tokenEnv: 'UNSET_TOKEN' } } }, /tokenEnv: .*not set/],
  [{ a: { ...sound, refundLimit: 5 } }, /refundLimit/],
])('names the field of a wrong shops file (%#)', (shops, message) => {
  const { cwd, write } = workspace();
  vi.stubEnv('SHOP_TOKEN', 't');
  write('shops.json', [JSON.stringify(shops)]);
  expect(() => readTenants(join(cwd, 'shops.json'))).toThrow(message);
});

it('lets no real shop pay refunds that the offline baseline proposes', () => {
  const { cwd, write } = workspace();
  vi.stubEnv('SHOP_TOKEN', 't');
  const connector = { type: 'rest', url: 'https://shop.example/api', tokenEnv: 'SHOP_TOKEN' };
  const read = (refundLimits, offline) => {
    write('shops.json', [JSON.stringify({ a: { keyHashes: [hashOf('key-a')], connector, refundLimits } })]);
    return readTenants(join(cwd, 'shops.json'), { offline }).size;
  };
  expect(() => read({ USD: 50 }, true)).toThrow(/offline baseline.*Set GEMINI_API_KEY/);
  expect([read({}, true), read({ USD: 50 }, false)]).toEqual([1, 1]);
});

it('shows the scenario before and after memory, alike on a second start', async () => {
  const { start } = workspace();
  for (const _ of [1, 2]) {
    const { code, stdout } = await start(['--flow', 'support']);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /Order 1004.*Order 1003.*DEMO-4471.*known problem.*\brefunded\b.*18 USD.*already_refunded.*18 USD/s,
    );
  }
});
