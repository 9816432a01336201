import { serveDashboard } from 'genkitx-hindsight/dashboard';
import { expect, it, onTestFinished } from 'vitest';
import { cli, decide, history, recordsIn, using, workspace } from '../cli/set-up.js';
import { newSchema, pooled } from './set-up.js';

/** A folder for the outbox, and an empty schema behind the pooler. */
function onPostgres(url = `${pooled}?schema=${newSchema()}`) {
  const space = workspace();
  const cwd = process.cwd();
  process.chdir(space.folder);
  onTestFinished(() => process.chdir(cwd));
  return { ...space, url, remote: (...args) => cli(...args, '--store', url, '--config', space.config(), '--json') };
}

it('moves a store to Postgres and back, whole', async () => {
  const { run, remote, store, path, config } = onPostgres();
  await history(store);
  await run('verify', '--config', config(), '--save', path('checkpoint.json'));
  await run('export', path('a.jsonl'));
  expect(await remote('import', path('a.jsonl'))).toMatchObject({ code: 0, err: '' });
  expect(await remote('verify', '--checkpoint', path('checkpoint.json'))).toMatchObject({ code: 0, err: '' });
  await remote('export', path('b.jsonl'));
  await cli('import', path('b.jsonl'), '--store', path('back.db'));
  expect(await recordsIn(path('back.db'))).toEqual(await recordsIn(store));
});

it('makes its tables at an import and at no other command, and erases a person', async () => {
  const { remote, file, path } = onPostgres();
  const loans = file('loans.csv', 'id,subjectId,text\n1,ann,A boat\n2,bob,A roof\n');
  for (const command of [
    ['doctor'],
    ['verify'],
    ['stats'],
    ['export', path('a.csv')],
    ['forget', '--subject', 'ann'],
  ]) {
    const { code, out, err } = await remote(...command);
    expect({ command, failed: code > 0, said: out + err }).toMatchObject({
      failed: true,
      said: expect.stringContaining('no store of this version'),
    });
  }
  expect((await remote('import', loans, '--category', 'credit')).json).toMatchObject({ added: 2 });
  const doctor = await remote('doctor');
  expect(doctor.code).toBe(0);
  expect(doctor.out).not.toContain('app-password');
  expect((await remote('forget', '--subject', 'ann')).json).toMatchObject({ erased: 1, pending: 0 });
  expect((await remote('export', path('out.csv'))).json).toMatchObject({ records: 1 });
});

it.each(['doctor', 'verify'])('%s names a wrong password, and does not print it', async (command) => {
  const { code, out, err } = await onPostgres(pooled.replace('app-password', 'hunter2')).remote(command);
  expect(code).toBeGreaterThan(0);
  expect(out + err).toContain('authentication failed');
  expect(out + err).not.toContain('hunter2');
});

it('shows every page of the dashboard', async () => {
  await using(onPostgres().url, async (hindsight) => {
    await decide(hindsight, 'ann');
    const server = await serveDashboard({ hindsight, port: 0 });
    onTestFinished(() => server.close());
    const [links, pages] = [new Set([server.url]), []];
    for (const link of links) {
      const response = await fetch(link);
      const page = await response.text();
      expect({ link, status: response.status }).toMatchObject({ status: 200 });
      pages.push(page);
      for (const [, href] of page.matchAll(/<a [^>]*href="([^"#]+)"/g))
        links.add(new URL(href.replaceAll('&amp;', '&'), link).href);
    }
    expect([...links].join()).toMatch(/\/memories.*\/decision\?/);
    expect(pages.join()).toContain('Car loan for ann');
  });
});
