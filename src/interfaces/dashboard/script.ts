/**
 * Keeps what is typed on a card in the tab's own storage, so that it outlasts a filter, a link or a lost connection.
 * Every page works without it.
 */
export const SCRIPT = `
for (const button of document.querySelectorAll('[data-print]')) {
  button.hidden = false;
  button.addEventListener('click', () => print());
}

const form = document.getElementById('desk');
const keyOf = (name) => JSON.stringify(['hindsight', form?.dataset.who, name]);
const draftOf = (name) => JSON.parse(sessionStorage.getItem(keyOf(name)));
const isChoice = (field) => field.type === 'radio' || field.type === 'checkbox';

// A draft with the receipt's own state was typed after it.
for (const { dataset } of document.querySelectorAll('[data-saved]'))
  if (draftOf(dataset.saved)?.state !== dataset.state) sessionStorage.removeItem(keyOf(dataset.saved));

for (const part of document.querySelectorAll('[data-draft]')) {
  const { draft, state } = part.dataset;
  const fields = [...part.querySelectorAll('input, select, textarea')];
  const entered = () => fields.filter((field) => (isChoice(field) ? field.checked : field.value));
  const kept = draftOf(draft)?.values;
  // What the server has sent back is the newer.
  if (kept && entered().length === 0) {
    for (const field of fields) {
      if (isChoice(field)) field.checked = kept[field.name] === field.value;
      else field.value = kept[field.name] ?? '';
    }
    if (entered().length > 0) part.closest('details')?.setAttribute('open', '');
  }
  part.addEventListener('input', () => {
    const values = Object.fromEntries(entered().map(({ name, value }) => [name, value]));
    sessionStorage.setItem(keyOf(draft), JSON.stringify({ state, values }));
  });
}

form?.addEventListener('submit', ({ submitter }) => {
  const [verb, suffix] = submitter?.name === 'act' ? JSON.parse(submitter.value) : [];
  if (verb === 'discard') for (const part of ['verdict', 'decision']) sessionStorage.removeItem(keyOf(part + suffix));
});
`;
