import { html } from 'hono/html';

/** Made only by the `html` template, which escapes every string that is put in. */
export type Markup = ReturnType<typeof html>;
export type Content = Markup | string | number | false | undefined | Content[];

export function badge(text: string, tone: 'good' | 'bad' | 'warn' | 'plain' = 'plain'): Markup {
  return html`<span class="badge ${tone}">${text}</span> `;
}

/** A warning links to its evidence by the `id`. */
export function card(title: string, body: Content, id?: string): Markup {
  return html`<section class="card"${id && html` id="${id}"`}><h2>${title}</h2>${body}</section>`;
}

/** A card with a table, omitted where there are no rows. */
export function tableCard(title: string, head: string[], rows: Content[][], after?: Content): Content {
  return rows.length > 0 && card(title, [table(head, rows), after]);
}

export function anchor(href: string, text: Content): Markup {
  return html`<a href="${href}">${text}</a>`;
}

export function bullets(items: readonly Content[] = []): Content {
  return items.length > 0 && html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;
}

/** Keeps its line breaks. */
export function prose(text = ''): Markup {
  return html`<p class="text">${text}</p>`;
}

export function note(text: Content): Markup {
  return html`<p class="note">${text}</p>`;
}

export function empty(title: string, next: Content): Markup {
  return html`<div class="empty"><p><strong>${title}</strong></p><p>${next}</p></div>`;
}

export function figures(items: [name: string, value: Content, detail?: Content][]): Markup {
  const each = items.map(
    ([name, value, detail]) =>
      html`<div class="card"><dt>${name}</dt><dd class="figure">${value}</dd><dd class="note">${detail}</dd></div>`,
  );
  return html`<dl class="figures">${each}</dl>`;
}

/** Leaves out the fields that have no value. */
export function fields(values: Record<string, Content> | [name: string, value: Content][]): Markup {
  const given = (Array.isArray(values) ? values : Object.entries(values)).filter(
    ([, value]) => value !== undefined && value !== false,
  );
  return html`<dl class="fields">${given.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

/** On a narrow screen each row becomes a block, and a cell shows its `data-label`. */
export function table(head: string[], rows: Content[][]): Markup {
  const row = (cells: Content[]): Markup =>
    html`<tr>${cells.map((cell, i) => html`<td data-label="${head[i]}"><div>${cell}</div></td>`)}</tr>`;
  return html`<table><thead><tr>${head.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead><tbody>${rows.map(row)}</tbody></table>`;
}

export function banner(tone: 'good' | 'bad' | 'warn', content: Content): Markup {
  return html`<div class="banner ${tone}" role="${tone === 'bad' ? 'alert' : 'status'}">${content}</div>`;
}

export function pair(...cards: Content[]): Content {
  return cards.some(Boolean) && html`<div class="pair">${cards}</div>`;
}

export interface Page {
  title: string;
  lead?: Content;
  /** The view's own fields, beside the tenant. A page without any has no form. */
  filters?: Content;
  body: Content;
}
