import type { Explanation } from './explain.js';
import { type DocumentSection, explanationSections } from './sections.js';

const STYLE = `:root{color-scheme:light dark}body{font:16px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}
h1{font-size:1.4rem}h2{font-size:1.1rem;margin-top:2rem}table{border-collapse:collapse;width:100%}
th,td{border-bottom:1px solid #8884;padding:.3rem .6rem .3rem 0;text-align:left;vertical-align:top}th[scope=row]{width:11rem}
h1,td,pre{overflow-wrap:anywhere}pre{white-space:pre-wrap;background:#8881;padding:1rem;border-radius:6px}`;

/** Replaces control characters, which a terminal would interpret. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === '\r' ? '' : '\ufffd',
  );
}

export function inlineMarkdown(text: string): string {
  return printable(text)
    .replace(/\s+/g, ' ')
    .replace(/[\\`*[\]<>|&~$@]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|:(?=\/\/)|(?<=www)\./giu, '\\$&');
}

function renderMarkdown(section: DocumentSection): string {
  if ('fields' in section) {
    return section.fields
      .map(([name = '', value = '']) => `- **${inlineMarkdown(name).trim()}:** ${inlineMarkdown(value)}`)
      .join('\n');
  }
  if ('table' in section) {
    const [head = [], ...rows] = section.table.map((row) => row.map(inlineMarkdown));
    return [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
  }
  const text = printable(section.text);
  const fence = '`'.repeat(1 + (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2));
  return `${fence}text\n${text}\n${fence}`;
}

export function asMarkdown(explanation: Explanation): string {
  const sections = explanationSections(explanation).map(
    (section) => `## ${section.title}\n\n${renderMarkdown(section)}\n`,
  );
  return [`# Run ${inlineMarkdown(explanation.runId)}\n`, ...sections].join('\n');
}

export function element(tag: string, text: string, attributes = ''): string {
  return `<${tag}${attributes}>${printable(text).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)}</${tag}>`;
}

export function renderHtml(section: DocumentSection): string {
  if ('text' in section) return element('pre', section.text);
  const rows =
    'fields' in section
      ? section.fields.map(([name = '', value = '']) => [element('th', name, ' scope="row"'), element('td', value)])
      : section.table.map((row, i) => row.map((cell) => element(i === 0 ? 'th' : 'td', cell)));
  return `<table>${rows.map((cells) => `<tr>${cells.join('')}</tr>`).join('\n')}</table>`;
}

/** One page with no script, which loads nothing. */
export function page(title: string, body: string[]): string {
  return [
    '<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`,
    `${element('title', title)}<style>${STYLE}</style></head><body><main>${element('h1', title)}`,
    ...body,
    '</main></body></html>\n',
  ].join('\n');
}

export function asHtml(explanation: Explanation): string {
  const sections = explanationSections(explanation).map(
    (section) => element('h2', section.title) + renderHtml(section),
  );
  return page(`Run ${explanation.runId}`, sections);
}
