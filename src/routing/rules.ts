import { estimateTokens } from '../core/input/quotation.js';
import type { Complexity } from './types.js';

const HARD = /\b(?:forecast|predict|afford|optimi[sz])|\bshould\s+i\b/i;
const WANTS_EXPLANATION =
  /\b(?:why|explain|explanation|how\s+come|how\s+(?:does|do)\b.*\bwork|compare|analy[sz]e|describe|summari[sz]e)\b/i;
const SHORT_CHARACTERS = 35;
/** More context than this makes a short question MEDIUM, and a call of more tokens than that is COMPLEX. */
const TOKENS = { context: 200, whole: 8000 };

export function complexityOf(prompt: string, contextTokens: number): Complexity {
  if (HARD.test(prompt) || estimateTokens(prompt) + contextTokens > TOKENS.whole) return 'COMPLEX';
  const short = prompt.trim().length < SHORT_CHARACTERS && contextTokens <= TOKENS.context;
  return short && !WANTS_EXPLANATION.test(prompt) ? 'SIMPLE' : 'MEDIUM';
}

/** MEDIUM takes the middle tier, and the cheaper where there are two in the middle. */
export function tierByRule(complexity: Complexity, tiers: number): number {
  return { SIMPLE: 0, MEDIUM: Math.floor((tiers - 1) / 2), COMPLEX: tiers - 1 }[complexity];
}
