import { FirebaseAuthError, getAuth } from 'firebase-admin/auth';
import type { Request } from 'firebase-functions/https';
import { type Staff, staffOf } from './staff.js';

/** Firebase Hosting passes on no other cookie. */
export const COOKIE = '__session';
export const SESSION_MS: number = 8 * 60 * 60 * 1000;

export interface Visitor extends Staff {
  name: string;
}

/** The cookie's value, if the token is that of staff. */
export async function startSession(idToken: string): Promise<string | undefined> {
  const token = await getAuth().verifyIdToken(idToken, true).catch(ifRefused);
  return staffOf(token) && getAuth().createSessionCookie(idToken, { expiresIn: SESSION_MS });
}

export async function visitorOf(request: Request): Promise<Visitor | undefined> {
  const cookie = request.get('cookie')?.match(`(?:^|; *)${COOKIE}=([^;]+)`)?.[1];
  const session = cookie && (await getAuth().verifySessionCookie(cookie, true).catch(ifRefused));
  if (!session) return undefined;
  // The cookie has the claims of the sign-in. Someone who has left or moved since must lose their access at once.
  const { customClaims, email, uid } = await getAuth().getUser(session.uid);
  const staff = staffOf(customClaims);
  return staff && { ...staff, name: email ?? uid };
}

/** A token that is not good means nobody. A failure of Auth itself travels on. */
function ifRefused(error: unknown): undefined {
  const refusal = /argument|expired|revoked|invalid-id-token|user-disabled|user-not-found/;
  if (error instanceof FirebaseAuthError && refusal.test(error.code)) return undefined;
  throw error;
}
