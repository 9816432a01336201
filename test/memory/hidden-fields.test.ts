import fc from 'fast-check';
import { expect, it } from 'vitest';
import { factFilter } from '../../src/memory/fact-filter.js';

const { scrub } = factFilter(
  { adverseOutcomes: ['defaulted'], excludeFacts: ['home address', 'guarantor.name'], monitorFacts: { region: true } },
  () => {},
);

it.each([
  ['{"a":1,"sex":"f"}', '{"a":1}'],
  ['Decide {"sex":{"at birth":["f","}"]},"age":-3.4e1} now', 'Decide {} now'],
  ['{"Home Address":"the \\"Elms\\", Leeds","id":12345678901234567890}', '{"id":12345678901234567890}'],
  [
    '{"name":"Ann","guarantor":{"name":"Bob"},"vehicle":{"age":5}}',
    '{"name":"Ann","guarantor":{},"vehicle":{"age":5}}',
  ],
  ['{"profile":{"age":34},"note":"sex: ","b":"c"}', '{"profile":{},"note":"sex: ","b":"c"}'],
  ['{\\"a\\":1,\\"sex\\":\\"f \\\\\\" m\\"}', '{\\"a\\":1}'],
  ["{'sex': 'f', 'a': 1}", "{'a': 1}"],
  ['He is 5\'10" tall. {"region":"north","a":1}', 'He is 5\'10" tall. {"a":1}'],
  [
    'Income: 5\nHome address: 12 High St, Leeds\n- **Marital status**: not yet married\nAccount age: 3',
    'Income: 5\nAccount age: 3',
  ],
  ['Date of birth: March 3, 1990\r\nAge (years): 34\r\nIncome: 5', 'Income: 5'],
  ['region:\n  - north\n  - east\nincome: 5', 'income: 5'],
  ['age: 34, wants a car', 'wants a car'],
  ['/apply?sex=f&income=5', '/apply?income=5'],
  ['A loan, age: 34 years, nurse', 'A loan, nurse'],
  ['He wrote "a\\nsex: f\\nb: 1" today', 'He wrote "a\\n\\nb: 1" today'],
  ['income=5 sex=female term=12', 'income=5 term=12'],
  ['<applicant><sex kind="x">f<br></sex><income>5</income></applicant>', '<applicant><income>5</income></applicant>'],
  ['<vehicle><age>5</age></vehicle>', '<vehicle><age>5</age></vehicle>'],
  ['Decide:\nincome,Home address,term\n5,"1, High St",12\nThanks', 'Decide:\nincome,term\n5,12\nThanks'],
  ['| sex | income |\n|---|---|\n| f | 5 |', '| income |\n|---|\n| 5 |'],
  ['| Field | Value |\n|---|---|\n| **Age** | 34 |\n| Income | 5 |', '| Field | Value |\n|---|---|\n| Income | 5 |'],
  ['Name, age, and more\nare asked, as ever, here', 'Name, age, and more\nare asked, as ever, here'],
  ['A married nurse asks: may I borrow?', 'A married nurse asks: may I borrow?'],
])('scrubs %j', (text, left) => expect(scrub(text)).toBe(left));

it('takes hidden members out of any JSON, and changes nothing else', () => {
  const names = fc.constantFrom('sex', 'Home address', 'region', 'income', 'a "b"', '{');
  const text = fc.string({ unit: fc.constantFrom(...'"\\\'{}[],:= \nx') });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4 }, text, fc.double(), fc.array(tie('value')), fc.dictionary(names, tie('value'))),
  }));
  const without = (name, each) => (['sex', 'Home address', 'region'].includes(name) ? undefined : each);
  const property = fc.property(value, fc.constantFrom(0, 2), (json, indent) => {
    const [whole, left] = [JSON.stringify(json, null, indent), JSON.stringify(json, without, indent)];
    expect(JSON.parse(scrub(whole))).toEqual(JSON.parse(left));
    expect(JSON.parse(JSON.parse(scrub(JSON.stringify({ whole }))).whole)).toEqual(JSON.parse(left));
    if (indent === 0) expect(scrub(`Decide: ${whole}\nThanks`)).toBe(`Decide: ${left}\nThanks`);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
