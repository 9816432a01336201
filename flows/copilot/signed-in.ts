import { UserFacingError } from 'genkit';
import { callerOf, type Identity } from 'genkitx-hindsight/genkit';
import type { App } from '../app.js';

/** From verified claims, and never from a flow's input. */
export function signedIn({ ai }: App): Identity {
  const caller = callerOf(ai);
  if (!caller.userId) throw new UserFacingError('UNAUTHENTICATED', 'Nobody is signed in. Pass context.auth.uid.');
  return caller;
}
