import express from 'express';
import { createHindsight } from 'genkitx-hindsight';
import { dashboard, serveDashboard } from 'genkitx-hindsight/dashboard';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, onTestFinished, test } from 'vitest';
import { listening, pageAt, post, statusUnder, VIEWS } from './set-up.js';

async function twoTenants() {
  const hindsight = createHindsight({ store: memoryStore() });
  for (const tenantId of ['north', 'south']) {
    await hindsight.run(
      { tenantId, category: `${tenantId}-loans`, runId: `${tenantId}-run`, request: `furniture in the ${tenantId}` },
      async () => 'Yes',
      (response) => ({ response, confidenceScore: 0.2 }),
    );
  }
  const outcome = async (tenantId: string) =>
    (await hindsight.audit.explain({ tenantId, runId: `${tenantId}-run` })).outcome;
  return { hindsight, outcome };
}

const VERDICT = 'verdict?tenant=north&of=north-loans&id=north-run';

test('it listens on loopback, and answers only under its own names', async () => {
  const { url, close } = await serveDashboard({
    hindsight: (await twoTenants()).hindsight,
    port: 0,
    hosts: ['admin.example'],
  });
  onTestFinished(close);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  expect(await statusUnder('localhost:1234', url)).toBe(200);
  expect(await statusUnder('admin.example', url)).toBe(200);
  expect(await statusUnder('other.example', url)).toBe(403);
  expect(await statusUnder('127.0.0.1.other.example', url)).toBe(403);
});

test('a verdict from another origin, from none, or of a huge size is refused and not recorded', async () => {
  const { hindsight, outcome } = await twoTenants();
  const url = (await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }))) + VERDICT;
  const form = { correct: 'true', by: 'reviewer' };
  for (const headers of [{ origin: 'https://other.example' }, { origin: 'http://127.0.0.1:1' }, { origin: 'null' }, {}])
    expect((await post(url, form, headers)).status).toBe(403);
  expect((await post(url, { ...form, reason: 'a'.repeat(1_100_000) })).status).toBe(413);
  expect((await post(url, { correct: 'true' })).status).toBe(400);
  expect(await outcome('north')).toBeUndefined();
  expect((await post(url, form)).status).toBe(303);
  expect(await outcome('north')).toMatchObject({ correct: true, by: 'reviewer' });
});

test('a token is asked for, and moves from the address to a cookie', async () => {
  const { hindsight } = await twoTenants();
  const token = 'a-token-of-enough-length';
  const { url, close } = await serveDashboard({ hindsight, port: 0, token });
  onTestFinished(close);
  const { origin, port } = new URL(url);
  expect((await fetch(origin)).status).toBe(401);
  expect((await fetch(`${origin}/?token=wrong`)).status).toBe(401);
  const { headers } = await fetch(url, { redirect: 'manual' });
  expect(headers.get('location')).toBe('/');
  expect((await fetch(origin, { headers: { cookie: headers.get('set-cookie').split(';')[0] } })).status).toBe(200);
  expect((await fetch(origin, { headers: { authorization: `Bearer ${token}` } })).status).toBe(200);
  await expect(serveDashboard({ hindsight, port: Number(port) })).rejects.toThrow(/Choose another/);
  await expect(serveDashboard({ hindsight, port: 0, token: 'short' })).rejects.toThrow(/needs a token/);
  await expect(serveDashboard({ hindsight, port: 0, authorize: undefined })).rejects.toThrow(/authorize is needed/);
});

test('a host that is not known to be loopback needs a token', async () => {
  // The long spelling of ::1, so that a broken check would still listen on loopback alone.
  const options = { hindsight: (await twoTenants()).hindsight, port: 0, host: '0:0:0:0:0:0:0:1' };
  await expect(serveDashboard(options)).rejects.toThrow(/needs a token/);
});

test('mounted in Express, it shows only the signed-in tenant, and records the signed-in reviewer', async () => {
  const { hindsight, outcome } = await twoTenants();
  const handler = dashboard({
    authorize: () => true,
    hindsight,
    tenantId: (request) => request.headers['x-tenant'],
    reviewer: async () => 'signed-in',
  });
  const url = `${await listening(
    express()
      .use(express.urlencoded({ extended: false }))
      .use('/admin', handler),
  )}admin/`;
  const headers = { 'x-tenant': 'south', origin: new URL(url).origin };
  for (const view of Object.values(VIEWS))
    expect(await pageAt(`${url}${view}${view.includes('?') ? '&' : '?'}tenant=north`, { headers })).not.toContain(
      'north',
    );
  expect(await pageAt(url, { headers })).toContain('href="/admin/decision?category=south-loans&amp;id=south-run"');
  expect((await fetch(`${url}decision?tenant=north&id=north-run`, { headers })).status).toBe(404);
  expect((await post(url + VERDICT, { correct: 'true' }, headers)).status).toBe(404);
  expect((await fetch(url)).status).toBe(403);

  const saved = await post(url + VERDICT.replaceAll('north', 'south'), { correct: 'false', by: 'another' }, headers);
  expect(saved.headers.get('location')).toMatch(/^\/admin\/review\?saved=primary&done=/);
  expect(await outcome('south')).toMatchObject({ correct: false, by: 'signed-in' });
  expect(await outcome('north')).toBeUndefined();
});

test('under node:http it serves from its base path, and points to the tenants that have memories', async () => {
  const url = await listening(
    dashboard({
      authorize: () => true,
      allTenants: true,
      hindsight: (await twoTenants()).hindsight,
      basePath: '/admin/',
    }),
  );
  expect(await pageAt(`${url}admin`)).toContain('href="/admin/?tenant=north"');
  expect((await fetch(`${url}admin/style.css`)).headers.get('content-type')).toContain('text/css');
});

test('an unset or misspelt tenant is an error, and does not open every tenant', async () => {
  const { hindsight } = await twoTenants();
  expect(() => dashboard({ authorize: () => true, hindsight, tenantId: undefined })).toThrow(/tenantId must be/);
  expect(() => dashboard({ authorize: () => true, hindsight, tenant: 'north' })).toThrow(/no option "tenant"/);
});

test("another site on the dashboard's own machine is a foreign origin", async () => {
  const { hindsight, outcome } = await twoTenants();
  const token = 'a-token-of-enough-length';
  // A spelling of loopback that is not known as such, so that the machine's own names are allowed as Host.
  const { url, close } = await serveDashboard({ hindsight, port: 0, host: '::ffff:127.0.0.1', token });
  onTestFinished(close);
  const origin = `http://127.0.0.1:${new URL(url).port}`;
  const from = (site: string) =>
    post(
      `${origin}/${VERDICT}`,
      { correct: 'true', by: 'reviewer' },
      { origin: site, authorization: `Bearer ${token}` },
    );
  expect((await from('http://127.0.0.1')).status).toBe(403);
  expect(await outcome('north')).toBeUndefined();
  expect((await from(origin)).status).toBe(303);
});

test('a form that cannot be read is a bad request, and no failure of the dashboard', async () => {
  const url = await listening(
    dashboard({ authorize: () => true, allTenants: true, hindsight: (await twoTenants()).hindsight }),
  );
  const headers = { origin: new URL(url).origin, 'content-type': 'multipart/form-data; boundary=x' };
  const response = await post(url + VERDICT, { correct: 'true' }, headers);
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('form could not be read')]);
});

test('an address in place of a host name is an error, since it could never match', async () => {
  const { hindsight } = await twoTenants();
  expect(() =>
    dashboard({ authorize: () => true, allTenants: true, hindsight, hosts: ['https://admin.example'] }),
  ).toThrow(/hosts\[0\] must be a host name/);
});

test('no value of any filter makes a view fail', async () => {
  const url = await listening(
    dashboard({ authorize: () => true, allTenants: true, hindsight: (await twoTenants()).hindsight }),
  );
  const values = ['<b>', '\0', '-1', '1e99', '0000-01-01', '+275760-09-13', '9999-12-31', 'e30', 'x'.repeat(600)];
  const filters = {
    '': ['tenant', 'category', 'from', 'to'],
    memories: ['from', 'to', 'flag', 'after', 'before', 'q', 'user'],
    decision: ['id', 'user', 'attempt', 'saved'],
    review: ['after', 'before', 'done', 'order'],
    evidence: ['of', 'page'],
    incident: ['of', 'kind'],
    lessons: ['policy'],
    routing: ['from', 'to', 'after'],
  };
  const failed = [];
  for (const [view, names] of Object.entries(filters))
    for (const name of names)
      for (const value of values) {
        const query = new URLSearchParams({ tenant: 'north', category: 'north-loans', id: 'north-run', [name]: value });
        const response = await fetch(`${url}${view}?${query}`);
        if ((await response.text()).includes('<b>') || response.status >= 500) failed.push([view, name, value]);
      }
  expect(failed).toEqual([]);
});

test('lessons and incidents can be changed only where the host opts in, and under the guards of a verdict', async () => {
  const { hindsight } = await twoTenants();
  const [form, path] = [{ text: 'Ask for payslips', by: 'typed' }, 'lesson?tenant=south&of=north-loans'];
  const added = async (tenantId: string) =>
    (await hindsight.lessons.list({ tenantId, category: 'north-loans' })).filter(({ source }) => source === 'person');
  const released = await listening(dashboard({ authorize: () => true, hindsight, tenantId: 'north' }));
  expect(await pageAt(`${released}lessons`)).not.toContain('method="post"');
  for (const each of [path, 'incident?of=north-loans&kind=late'])
    expect((await post(released + each, form)).status).toBe(403);

  const manage = (request) => request.headers['x-role'] === 'lead';
  const url = await listening(
    dashboard({ authorize: () => true, hindsight, tenantId: 'north', reviewer: 'signed-in', manage }),
  );
  const lead = { origin: new URL(url).origin, 'x-role': 'lead' };
  expect((await post(url + path, form)).status).toBe(403);
  for (const each of [path, 'incident', 'undo']) {
    expect((await post(url + each, form, { ...lead, origin: 'https://other.example' })).status).toBe(403);
    expect((await post(url + each, { text: 'a'.repeat(1_100_000) }, lead)).status).toBe(413);
  }
  expect(await added('north')).toEqual([]);
  await post(url + path, form, lead);
  const [{ id }] = await added('north');
  await post(url + path, { act: JSON.stringify(['retire', id]) }, lead);
  expect([await added('north'), await added('south')]).toMatchObject([[{ status: 'retired', by: 'signed-in' }], []]);
});
