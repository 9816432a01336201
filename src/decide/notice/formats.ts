import { element, inlineMarkdown, page, printable } from '../../audit/render.js';

/** A string is a paragraph, and an array is a list. */
type NoticeBlock = string | string[];

function line(text: string): string {
  return printable(text).replace(/\s+/g, ' ').trim();
}

/** At the start of a line, a few more characters mean something. */
function markdownLine(text: string): string {
  return inlineMarkdown(line(text))
    .replace(/^[#+=-]/, '\\$&')
    .replace(/^(\d+)([.)])(?= |$)/, '$1\\$2');
}

function lines(blocks: NoticeBlock[], write: (text: string) => string): string {
  const written = (block: NoticeBlock): string =>
    Array.isArray(block) ? block.map((item) => `- ${write(item)}`).join('\n') : write(block);
  return `${blocks.map(written).join('\n\n')}\n`;
}

function html(block: NoticeBlock): string {
  return Array.isArray(block) ? `<ul>${block.map((item) => element('li', item)).join('')}</ul>` : element('p', block);
}

export const FORMATS = {
  markdown: (title: string, blocks: NoticeBlock[]): string => `# ${lines([title, ...blocks], markdownLine)}`,
  text: (title: string, blocks: NoticeBlock[]): string => lines([title, ...blocks], line),
  html: (title: string, blocks: NoticeBlock[]): string => page(title, blocks.map(html)),
};
