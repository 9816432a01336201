import { localStore } from 'genkitx-hindsight';
import { describe, expect, it } from 'vitest';
import { credit, errorWith, setUp } from '../run/set-up.js';
import { scratchFile } from '../support/scratch.js';

describe('who sees what', () => {
  it('shows each scope its own memories and its shared ones, however alike the names are', async () => {
    const { hindsight, recalledIds } = setUp({ store: localStore({ path: scratchFile() }) });
    const names = ['a', 'A', 'a ', 'a:a', 'a","a', 'null'];
    const scopes = names.flatMap((tenantId) =>
      names.flatMap((category) => [undefined, ...names].map((userId) => ({ tenantId, category, userId }))),
    );
    const notes = scopes.map((scope, i) => ({ ...scope, id: `note ${i}`, text: `boat loan ${i}` }));
    await hindsight.retainMany(notes);
    for (const scope of scopes) {
      const visible = notes
        .filter(({ tenantId, category }) => tenantId === scope.tenantId && category === scope.category)
        .filter(({ userId }) => userId === undefined || userId === scope.userId);
      expect((await recalledIds({ ...scope, limit: 1000 })).sort()).toEqual(visible.map(({ id }) => id).sort());
    }
  });

  it('takes a missing tenant as the one named "default"', async () => {
    const { decide, recalledIds } = setUp();
    const { runId } = await decide();
    expect(await recalledIds({ tenantId: 'default' })).toEqual([runId]);
  });

  it('makes one applicant’s case precedent for the next', async () => {
    const { decide } = setUp();
    const { runId } = await decide({ subjectId: 'ann' });
    expect((await decide({ subjectId: 'bob' })).memories).toMatchObject([{ id: runId }]);
  });

  it('keeps a note from replacing one of the same id in another scope', async () => {
    const { hindsight } = setUp();
    await hindsight.retain({ category: 'credit', id: 'rule', text: 'boat loans need a survey' });
    await hindsight.retain({ category: 'credit', id: 'rule', text: 'my boat is red', userId: 'ann' });
    expect(await hindsight.recall(credit)).toMatchObject([{ text: 'boat loans need a survey' }]);
  });

  it('shares the lesson of a private run, and none of its words, facts or ids', async () => {
    const { decide } = setUp();
    const run = {
      userId: 'secret-user',
      runId: 'secret-run',
      request: 'secret boat loan',
      facts: { secret: 'secret' },
    };
    const { reflection } = await decide(run, {
      response: 'Unclear, secret.',
      confidenceScore: 0.123,
      decision: 'secret',
    });
    for (const userId of ['bob', undefined]) {
      const { context, memories } = await decide({ userId, readOnly: true });
      expect(memories).toEqual([]);
      expect(context).toContain(reflection.improvements[0]);
      expect(context).not.toMatch(/secret|0\.12/);
    }
  });

  it('lets no other scope’s memories move a score', async () => {
    const { hindsight, decide } = setUp();
    await decide();
    const recall = () => hindsight.recall({ ...credit, request: 'boat loan survey', asOf: '2030-01-01' });
    const before = await recall();
    for (const scope of [{ userId: 'ann' }, { tenantId: 'other' }, { category: 'fraud' }])
      await decide({ ...scope, request: 'survey' });
    expect(before).toHaveLength(1);
    expect(await recall()).toEqual(before);
  });

  it('refuses to publish into a private category', async () => {
    const { hindsight, decide } = setUp({ categories: { credit: { private: true } } });
    await expect(decide()).rejects.toMatchObject(errorWith('user_required'));
    await expect(hindsight.retain({ category: 'credit', text: 'boat' })).rejects.toMatchObject(
      errorWith('user_required'),
    );
    expect((await decide({ userId: 'ann' })).stored).toBe('primary');
  });

  it.each(['', null, 0, ['ann']])('never widens a scope for an id of %j', async (id) => {
    const { hindsight } = setUp();
    for (const name of ['tenantId', 'userId']) {
      const wrong = { ...credit, text: 'boat', [name]: id };
      await expect(hindsight.recall(wrong)).rejects.toMatchObject(errorWith('invalid_argument'));
      await expect(hindsight.retain(wrong)).rejects.toMatchObject(errorWith('invalid_argument'));
    }
  });
});

it.each(['userID', 'user_id', 'user', 'uid', 'tenantID', 'subject_id', 'readonly', 'as_of'])(
  'refuses %s, which would widen a scope if ignored',
  async (key) => {
    const { hindsight } = setUp();
    const run = hindsight.run({ category: 'chat', request: 'my diagnosis', [key]: 'u1' }, async () => 'noted');
    await expect(run).rejects.toMatchObject({ code: 'invalid_argument', message: expect.stringContaining(key) });
    expect(await hindsight.recall({ category: 'chat', request: 'diagnosis' })).toEqual([]);
  },
);
