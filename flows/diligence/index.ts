import type { Hindsight } from 'genkitx-hindsight';
import type { App } from '../app.js';
import { type Chat, defineChat } from './chat.js';
import { defineEvidence, type Requests } from './evidence.js';
import { defineReview, type Reviews } from './review.js';

/** `deals` is the memory that `openDeals` gives, and not the app's. */
export function defineDiligence(app: App, deals: Hindsight): Reviews & Requests & Chat {
  return { ...defineReview(app, deals), ...defineEvidence(app, deals), ...defineChat(app, deals) };
}
