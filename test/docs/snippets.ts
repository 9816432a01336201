import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export const pages = [
  'README.md',
  ...readdirSync(join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export const read = (page) => readFileSync(join(root, page), 'utf8');

/** The source files with an `@example`. */
export const examples = readdirSync(join(root, 'src'), { recursive: true })
  .map((name) => `src/${name}`)
  .filter((file) => file.endsWith('.ts') && !file.includes('/node_modules/') && read(file).includes('@example'));

export const examplesIn = (file) => snippetsOf(file, read(file).replace(/^ \* ?/gm, ''));

const FENCE = /^ *(`{3,}|~{3,}) *(\w*).*\n([\s\S]*?)^ *\1 *$/gm;

/** One side of a diff. The other side's lines are left blank, so that line numbers hold. */
export const applied = (diff, sign) =>
  diff.replace(/^(.)(.*)$/gm, (_, mark, code) => ([' ', sign].includes(mark) ? code : ''));

/** A page's TypeScript, each with the line on which its code starts. A diff gives the code after the change. */
export function snippetsOf(page, markdown = read(page)) {
  return [...markdown.matchAll(FENCE)]
    .filter(([, , language]) => ['ts', 'typescript', 'diff'].includes(language))
    .map(({ 2: language, 3: text, index }) => ({
      page,
      line: markdown.slice(0, index).split('\n').length + 1,
      ...(language === 'diff' ? { code: applied(text, '+'), diff: text } : { code: text }),
    }));
}
