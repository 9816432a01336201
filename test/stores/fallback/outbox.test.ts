import { localStore } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { trailTag } from '../../../src/audit/loose-ends.js';
import { category, down, fakeClock, machine, refusing, settle, waitFor } from './set-up.js';

beforeEach(fakeClock);
const ann = { subjectId: 'ann' };

describe('in an outage', () => {
  it('recalls what was read, written or queued, and after a restart what was queued', async () => {
    const { primary, path, hindsight, note, ids } = machine();
    const other = machine(primary);
    await other.note('read');
    await ids();
    await other.note('unseen');
    await note('written');
    primary.fault = down;
    await note('queued');
    await hindsight.recordOutcome({ category, id: 'queued', label: 'repaid' });
    expect(await ids()).toEqual(['queued', 'read', 'written']);
    await hindsight.close();
    expect(await machine(primary, path).recall()).toMatchObject([{ id: 'queued', outcome: { label: 'repaid' } }]);
  });

  it('recalls only the latest 5,000 records from the cache', async () => {
    const { primary, hindsight, note, ids } = machine();
    await note('dropped');
    await note('kept');
    await hindsight.retainMany(Array.from({ length: 4999 }, () => ({ category, text: 'car' })));
    primary.fault = down;
    expect(await ids()).toEqual(['kept']);
  });

  it('does not recall a person whom another machine erased a while before', async () => {
    const { primary, note, ids } = machine();
    await note('a', 'boat', 'ann');
    await note('b');
    await machine(primary).hindsight.forget(ann);
    await vi.advanceTimersByTimeAsync(10_000);
    await ids('car');
    await settle();
    primary.fault = down;
    expect(await ids()).toEqual(['b']);
  });
});

describe('replay', () => {
  it('sends writes, outcomes and erasures once and in order', async () => {
    const { primary, hindsight, note, stored } = machine();
    primary.fault = down;
    await note('a');
    await hindsight.recordOutcome({ category, id: 'a', label: 'late' });
    await hindsight.forget(ann);
    await note('b', 'boat b', 'ann');
    await hindsight.recordOutcome({ category, id: 'a', label: 'repaid' });
    const sent: string[] = [];
    primary.fault = ({ method, writes = [] }) => {
      sent.push(...(method === 'erase' ? [method] : writes.map((write) => write.record?.type ?? write.op)));
    };
    expect(await hindsight.flush()).toEqual({ pending: 0 });
    await hindsight.flush();
    expect(sent).toEqual(['category', 'memory', 'append', 'forgetting', 'erase', 'memory', 'append']);
    expect(Object.fromEntries((await stored()).map(({ id, outcome }) => [id, outcome?.label]))).toEqual({
      a: 'repaid',
      b: undefined,
    });
  });

  it("keeps someone else's note that replaced an erased person's", async () => {
    const { primary, hindsight, note, recover, stored } = machine();
    primary.fault = down;
    await note('a', 'boat of Ann', 'ann');
    await note('a', 'boat of Bob', 'bob');
    await hindsight.forget(ann);
    await recover();
    expect(await stored()).toMatchObject([{ text: 'boat of Bob' }]);
  });

  it("keeps a run whose id an erased person's note tried to take", async () => {
    const { primary, hindsight, note, recover, stored } = machine();
    await machine(primary).run('a');
    primary.fault = down;
    await note('a', 'boat of Ann', 'ann');
    await hindsight.forget(ann);
    await recover();
    expect(await stored()).toMatchObject([{ id: 'a', kind: 'interaction' }]);
  });
});

describe.each(['before', 'after'])('a write that timed out and lands %s the replay', (when) => {
  it.each([
    ['a newer write', ['boat, newer']],
    ['an erasure', []],
    ["another machine's erasure", []],
  ])('does not undo %s', async (what, texts) => {
    const { primary, hindsight, note, holdNextWrite, recover, stored, recall } = machine();
    const land = holdNextWrite();
    await waitFor(note('a', 'boat, older', 'ann'));
    if (what === 'a newer write') await note('a', 'boat, newer', 'ann');
    else if (what === 'an erasure') await hindsight.forget(ann);
    else {
      primary.fault = undefined;
      await machine(primary).hindsight.forget(ann);
    }
    if (when === 'before') await land();
    expect(await recover()).toEqual({ pending: 0 });
    await land();
    expect((await stored()).map(({ text }) => text)).toEqual(texts);
    primary.fault = down;
    expect((await recall()).map(({ text }) => text)).toEqual(texts);
  });
});

describe("an erased person's words", () => {
  it('leave waiting writes, quotations, outcomes and set-aside writes, down to the bytes of the file', async () => {
    const { primary, hindsight, note, run, bytes, recover, ids } = machine();
    primary.fault = refusing('zqrefused');
    await expect(note('big', 'boat zqrefused', 'ann')).rejects.toMatchObject({ code: 'record_refused' });
    primary.fault = down;
    await hindsight.recordOutcome({ category, id: 'big', label: 'late', reason: 'zqorphan' });
    await note('a', 'boat loan zqwaiting', 'ann');
    await hindsight.recordOutcome({ category, id: 'a', label: 'late', reason: 'zqreason' });
    expect((await run('r')).context).toContain('zqwaiting');
    const words = () => ['zqrefused', 'zqorphan', 'zqwaiting', 'zqreason'].filter((word) => bytes().includes(word));
    expect(words()).toHaveLength(4);
    expect(await hindsight.forget(ann)).toMatchObject({ erased: 1 });
    expect(words()).toEqual([]);
    expect(await ids()).toEqual(['r']);
    expect(await recover()).toMatchObject({ pending: 0 });
    expect(await ids()).toEqual(['r']);
  });

  it('leave an outcome that was recorded while its run could not be read, and the trail still verifies', async () => {
    const { primary, hindsight, recover, stored } = machine();
    await machine(primary).hindsight.run({ category, ...ann, runId: 'r', request: 'boat' }, async () => 'Approved.');
    primary.fault = down;
    await hindsight.recordOutcome({ category, id: 'r', label: 'late', reason: 'zqreason' });
    await recover();
    expect(await stored()).toMatchObject([{ outcome: { reason: 'zqreason' } }]);
    expect(await hindsight.audit.verify()).toMatchObject({ ok: true });
    await hindsight.forget(ann);
    const trail = await primary.list({ tag: trailTag('default'), limit: 10, order: 'oldest' });
    expect(trail.map(({ type }) => type)).toContain('outcome');
    expect(JSON.stringify(trail)).not.toContain('zqreason');
  });

  it('leave a write that is refused while the erasure is made', async () => {
    const { primary, hindsight, note, bytes } = machine();
    primary.fault = down;
    await note('a', 'boat zqsecret', 'ann');
    primary.fault = async (call) => {
      if (call.method === 'apply') await new Promise((resolve) => setTimeout(resolve, 1000));
      refusing('zqsecret')(call);
    };
    const flushing = hindsight.flush();
    await settle();
    await waitFor(hindsight.forget(ann));
    expect((await waitFor(flushing)).value).toEqual({ pending: 0 });
    await hindsight.close();
    expect(bytes()).not.toContain('zqsecret');
  });
});

describe('an outbox that two stores share', () => {
  it("neither shows nor delivers one's writes to the other", async () => {
    const at = (name) => Object.assign(memoryStore(), { address: { names: () => [name] } });
    const live = machine(at('live'));
    const trial = machine(at('trial'), live.path);
    live.primary.fault = down;
    await live.note('a');
    await trial.note('b');
    await expect(trial.hindsight.flush()).rejects.toThrow('its own outbox file');
    expect(await trial.ids()).toEqual(['b']);
    await live.recover();
    expect([await live.stored(), await trial.stored()]).toMatchObject([[{ id: 'a' }], [{ id: 'b' }]]);
  });
});

describe('a refusal', () => {
  it('is set aside with its reason, blocks nothing and is not recalled', async () => {
    const { primary, path, hindsight, events, ids } = machine();
    primary.fault = down;
    await hindsight.retainMany(['a', 'huge', 'c'].map((id) => ({ category, id, text: `boat ${id}` })));
    await hindsight.recordOutcome({ category, id: 'unknown', label: 'repaid' });
    primary.fault = refusing('huge');
    expect(await hindsight.flush()).toEqual({ pending: 0, setAside: 2 });
    expect(await ids()).toEqual(['a', 'c']);
    primary.fault = down;
    expect(await ids()).toEqual(['a', 'c']);

    const file = localStore({ path });
    const kept = await file.get(events.flatMap((event) => (event.type === 'set_aside' ? event.key : [])));
    await file.close();
    expect(kept.map((record) => JSON.parse(record?.body ?? ''))).toMatchObject([
      { reason: 'Too large.', writes: [{ op: 'put' }] },
      { reason: expect.stringContaining('No record'), writes: [{ op: 'append' }, { record: { type: 'outcome' } }] },
    ]);
  });

  it('is tried again by flush, without the words of a person who was erased since', async () => {
    const { primary, hindsight, note, stored, recover } = machine();
    primary.fault = down;
    await note('a', 'boat huge');
    await note('b', 'boat huge', 'ann');
    primary.fault = refusing('huge');
    expect(await hindsight.flush()).toEqual({ pending: 0, setAside: 2 });
    await machine(primary).hindsight.forget(ann);
    expect(await recover()).toEqual({ pending: 0 });
    expect(await stored()).toMatchObject([{ id: 'a' }]);
  });

  it('of an erasure blocks nothing either', async () => {
    const { primary, hindsight, note, stored } = machine();
    primary.fault = down;
    await hindsight.forget(ann);
    await note('a');
    primary.fault = refusing('"erase"');
    expect(await hindsight.flush()).toEqual({ pending: 0, setAside: 1 });
    expect(await stored()).toHaveLength(1);
  });
});
