import { html } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { HindsightError, messageOf } from '../../../core/errors.js';
import { author, type Form, parseList, type Reply, refusal, STATUS } from '../forms.js';
import type { Page } from '../parts.js';
import { banner, type Content } from '../parts.js';
import { queuePlace, review } from '../views/review.js';
import { FIRST_PAGE, type Params, Visit } from '../visit.js';
import { deskCards, formAround } from './card-form.js';
import { type Act, button, type Card, hasDraft, parseSeen, postedCards } from './cards.js';
import { workCase } from './decisions.js';
import { type Done, encodeCases, receiptBanner } from './receipts.js';
import { recordVerdict, undoVerdict } from './verdicts.js';

const WAITING = new Map([
  ['outbox', 'is kept, and will reach the store when that is up again.'],
  ['volatile', 'is only on a disk that vanishes with this server. Tell whoever runs the system.'],
]);
const ON_ONE_CASE = ['decide', 'take', 'release'];

/** Handles one button press. Whatever fails, the response keeps all that was typed and not recorded. */
class Press {
  readonly done: Done[] = [];
  readonly banners: Content[] = [];
  status?: ContentfulStatusCode;

  constructor(
    private readonly visit: Visit,
    private readonly cards: Card[],
  ) {}

  async attempt(card: Card | undefined, work: () => Promise<Done | undefined>): Promise<void> {
    try {
      const done = await work();
      if (done) this.done.push(done);
      if (done && WAITING.has(done.saved))
        this.banners.push(banner('warn', `What you recorded on ${done.id} ${WAITING.get(done.saved)}`));
      if (card?.problem) this.status ??= 409;
    } catch (error) {
      const status = error instanceof HindsightError ? STATUS[error.code] : undefined;
      if (!status) this.visit.site.runtime.emit({ type: 'degraded', part: 'dashboard', reason: messageOf(error) });
      this.status ??= status ?? 503;
      // A store's message can name its address.
      const text = status
        ? `Not recorded. ${messageOf(error)}`
        : 'The store did not answer. What you typed is still here: send it again in a minute.';
      if (card)
        card.problem = [banner('bad', text), status === 404 && button('Discard mine', ['discard', card.suffix])];
      else this.banners.push(banner('bad', text));
    }
  }

  async carryOut(form: Form, act: Act): Promise<undefined> {
    const [visit, cards, [verb, suffix, , seen]] = [this.visit, this.cards, act];
    const card = cards.find((each) => each.suffix === suffix);
    if (verb === 'page') return;
    if (card && verb === 'discard') {
      card.typed = {};
      return;
    }
    const by = author(visit, form);
    if (form.as !== undefined && form.as !== by)
      throw refusal(`This page was ${form.as}'s, and you are signed in as ${by}. Send it again if all of it is yours.`);
    const undone = parseSeen(parseList(form.case)[0]);
    if (undone) await this.attempt(undefined, () => undoVerdict(visit, undone, by));
    else if (card && ON_ONE_CASE.includes(verb)) await this.attempt(card, () => workCase(visit, card, act, by));
    else {
      for (const each of cards.filter(({ isCarried }) => !isCarried))
        await this.attempt(each, () => recordVerdict(visit, each, by, each === card ? seen : undefined));
      if (this.done.length === 0 && !this.status)
        throw refusal('Say whether a decision was right or wrong, or what happened. To decide, press its own button.');
    }
  }
}

export async function pressButton(visit: Visit, form: Form): Promise<Reply> {
  const cards = postedCards(visit, form);
  const [verb = 'record', ...rest] = parseList(form.act).map((each) => (typeof each === 'string' ? each : undefined));
  const [act, press] = [[verb, ...rest] as Act, new Press(visit, cards)];
  const isRefused = ON_ONE_CASE.includes(verb) && !visit.fixed.decides;
  if (isRefused) press.banners.push(banner('bad', 'Not recorded. You may give verdicts here, and not decide cases.'));
  else await press.attempt(undefined, () => press.carryOut(form, act));
  const { done, banners } = press;
  const status = isRefused ? 403 : press.status;
  const receipt = { saved: done.at(-1)?.saved, done: done.length > 0 ? encodeCases(done) : undefined };
  const own = visit.params.from === '/decision' ? (done[0] ?? cards[0]) : undefined;
  const moved: Params = { ...FIRST_PAGE, [act[1] ?? '']: act[2] };
  const place = queuePlace(verb === 'page' ? { ...visit.params, ...moved } : visit.params);
  const kept = cards.filter((card) => hasDraft(card) || card.problem);
  // A redirect would lose what is typed.
  if (kept.length === 0 && banners.length === 0)
    return own ? visit.caseLink(own, receipt) : visit.link('/review', { ...place, ...receipt });

  const { tenant, category } = visit.params;
  const params = { tenant, category, chosen: category, ...place, ...receipt };
  const fixed = { ...visit.fixed, name: form.by ?? visit.fixed.name };
  const next = new Visit(visit.site, visit.base, own ? '/decision' : '/review', params, fixed);
  if (verb === 'page') for (const card of kept) card.isCarried = true;
  const queue = own ? undefined : await next.tolerate(next.readNames().then(() => review(next, kept)));
  const page = queue ?? (await (own ? leftOver(next, cards, { from: '/decision' }) : leftOver(next, kept, place)));
  return { status: status ?? 200, visit: next, page: { ...page, body: [banners, page.body] } };
}

/** The posted cards alone. It needs no store. */
async function leftOver(visit: Visit, cards: Card[], place: Params): Promise<Page> {
  const receipt = await visit.tolerate(receiptBanner(visit));
  const back = html`<p><a href="${visit.link('/review', queuePlace(visit.params))}">The review queue</a></p>`;
  return { title: 'What you typed', body: [receipt, formAround(visit, place, await deskCards(visit, cards)), back] };
}
