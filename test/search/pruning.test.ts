import { describe, expect, it } from 'vitest';
import { PartitionIndex } from '../../src/memory/search/index/partition-index.js';
import { rank } from '../../src/memory/search/rank.js';
import { NOW, query, searchable, times } from '../../src/testing/contract/samples.js';

const WORDS = 'card loan fee refund transfer pin the my is why was not a for it'.split(' ');

function indexOf(rows) {
  const index = new PartitionIndex();
  index.add(rows);
  return index;
}

describe('the shortcuts of ranking', () => {
  it('give the answer that scoring every word of every memory gives', () => {
    let state = 1;
    const next = (below) => {
      state = (state * 48_271) % 2_147_483_647;
      return state % below;
    };
    const text = () => times(3 + next(8), () => WORDS[next(WORDS.length)]).join(' ');
    const index = indexOf(times(5000, (i) => searchable(`key ${i}`, text(), { at: NOW - next(1000) * 1e7 })));
    for (let i = 0; i < 40; i++) {
      const asked = query(`fee ${text()}`, { limit: 4, copies: 1 });
      // A named date makes every score complete, and this one is near no memory.
      const exhaustive = rank([index], { ...asked, periods: [{ from: 0, to: 1 }] });
      expect(exhaustive.candidates).toHaveLength(4);
      expect(rank([index], asked)).toEqual(exhaustive);
    }
  });

  it('rank a large partition from its best blocks, with the scores and nearly always the rows of the whole', () => {
    let state = 1;
    const word = () => {
      state = (state * 48_271) % 2_147_483_647;
      return `w${Math.floor(3000 ** (state / 2_147_483_647)).toString(36)}x`;
    };
    const rows = times(48_000, (i) => searchable(`key ${i}`, i === 5 ? 'a needle w1x' : times(5, word).join(' ')));
    rows[9] = searchable('dated', 'w1x w2x w3x w4x w5x', { at: 1000 });
    const index = indexOf(rows);
    let same = 0;
    for (let i = 0; i < 30; i++) {
      const asked = query(times(3, word).join(' '), { limit: 4, copies: 1 });
      const [bounded, whole] = [asked, { ...asked, until: NOW }].map((each) => rank([index], each).candidates);
      same += whole.filter(({ score }, place) => Math.abs(score - bounded[place].score) < 1e-6).length;
    }
    expect(same).toBeGreaterThan(0.95 * 120);
    const from = (text) => ({ ...query(text, { limit: 4, copies: 1 }), periods: [{ from: 0, to: 2000 }] });
    for (const text of ['w1x', 'unheard']) expect(rank([index], from(text)).candidates[0].key).toBe(rows[9].key);
    const needle = query('needle w1x', { limit: 4, copies: 1 });
    expect(rank([index], needle).candidates[0].key).toBe(rows[5].key);
    index.add([{ ...rows[5], entry: undefined }, searchable('late', 'another needle')]);
    expect(rank([index], needle).candidates.map(({ key }) => key)).toEqual(expect.not.arrayContaining([rows[5].key]));
    expect(rank([index], needle).candidates[0].key).toBe(searchable('late', '').key);
  });

  it('find the newest copy and the other memories behind a flood of copies', () => {
    const others = times(3, (i) => searchable(`other ${i}`, `card ${['lost abroad', 'fee waived', 'pin reset'][i]}`));
    const copies = times(3000, (i) => searchable(`copy ${i}`, 'card declined', { at: NOW - (i === 7 ? 0 : 1000) }));
    const { candidates: found } = rank(
      [indexOf([...others, ...copies])],
      query('card declined', { limit: 4, copies: 1 }),
    );
    expect(found[0].key).toBe(copies[7].key);
    expect(new Set(found.slice(1).map(({ key }) => key))).toEqual(new Set(others.map(({ key }) => key)));
  });
});
