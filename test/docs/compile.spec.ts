import { beforeAll, expect, it } from 'vitest';
import { compile } from './compile.js';
import { examples, examplesIn, pages, read, snippetsOf } from './snippets.js';

const BROKEN = `# A page with a fault in each snippet

~~~ts
import { remember } from 'genkitx-hindsight';
~~~

1. In a list:

   ~~~typescript
   await hindsight.recall({ category: 7, request: 'Car loan' });
   ~~~

~~~diff
-await ai.generate({ prompt: 'Car loan' });
+await ai.generat({ prompt: 'Car loan' });
~~~

~~~ts
const [first] = await hindsight.recall({ category: 'credit', request: 'Car loan' });
console.log(first.id);
~~~

~~~ts
console.log(first);
~~~
`.replaceAll('~', '`');

let errors;
const errorsOf = (page) => errors.filter((error) => error.startsWith(`${page}:`));

beforeAll(() => {
  errors = compile([
    ...pages.flatMap((page) => snippetsOf(page)),
    ...examples.flatMap(examplesIn),
    ...snippetsOf('broken.md', BROKEN),
  ]);
});

it.each(pages)('compiles every snippet of %s', (page) => {
  expect(snippetsOf(page)).toHaveLength(read(page).match(/```(ts|typescript|diff)\b/g)?.length ?? 0);
  expect(errorsOf(page)).toEqual([]);
});

it.each(examples)('compiles every example of %s', (file) => {
  expect(examplesIn(file)).toHaveLength(read(file).match(/@example/g).length);
  expect(errorsOf(file)).toEqual([]);
});

it('gives the free names real types', () => {
  expect(errorsOf('test/docs/ambient.d.ts')).toEqual([]);
});

it('names the page and line of each broken snippet', () => {
  expect(errorsOf('broken.md')).toEqual([
    expect.stringMatching(/^broken.md:4: .*no exported member 'remember'/),
    expect.stringMatching(/^broken.md:10: .*'number' is not assignable to type 'string'/),
    expect.stringMatching(/^broken.md:15: .*'generat' does not exist/),
    expect.stringMatching(/^broken.md:20: .*possibly 'undefined'/),
    expect.stringMatching(/^broken.md:24: Cannot find name 'first'/),
  ]);
});
