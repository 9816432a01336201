import type { Memory } from '../../core/domain/memory.js';
import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import { analyse } from '../search/index.js';

export interface Synthesis {
  /** Markdown. Empty when nothing is remembered. */
  text: string;
  /** The ids of the memories that it is based on. */
  sources: string[];
}

const MOST_POINTS = 6;
const SENTENCES_EACH = 2;
const SENTENCE_TOKENS = 50;
const CHARACTERS_READ = 20_000;

/** Escapes Markdown links, images, HTML and code. */
export function unlinked(text: string): string {
  return text.replace(/[\\`[\]<]|:(?=\/\/)|(?<=www)\.|@/gi, '\\$&');
}

function plain(text: string, tokens: number): string {
  return unlinked(JSON.parse(quotation(text.trim(), tokens)) as string).replace(/[*_~&]/g, '\\$&');
}

function tellingTerms(text: string): Set<string> {
  return new Set(analyse(text).words.flatMap(({ term, telling }) => (telling ? term : [])));
}

/** The sentence closest to the question, and the one after it, which tends to give the reason. */
function closestPassage(text: string, asked: ReadonlySet<string>): string {
  const sentences = text
    .slice(0, CHARACTERS_READ)
    .split(/(?<=[.!?])\s|(?<=[。！？])|\n/)
    .filter((each) => each.trim());
  const hasChoice = asked.size > 0 && sentences.length > SENTENCES_EACH;
  const score = (sentence: string): number => [...tellingTerms(sentence)].filter((term) => asked.has(term)).length;
  const scores = hasChoice ? sentences.map(score) : [0];
  const from = Math.max(0, Math.min(scores.indexOf(Math.max(...scores)), sentences.length - SENTENCES_EACH));
  return sentences
    .slice(from, from + SENTENCES_EACH)
    .map((sentence) => plain(sentence, SENTENCE_TOKENS))
    .join(' ');
}

function bulletPoint(
  { text, request, response = '', trust, decision, outcome }: Memory,
  asked: ReadonlySet<string>,
  freeText: boolean,
): string {
  const said = (words: string): string => `${trust === 'model' ? 'A model said: ' : ''}${closestPassage(words, asked)}`;
  return [
    outcome?.correct === false && '**Proved wrong.**',
    freeText && (request === undefined ? said(text) : `${closestPassage(request, asked)} — ${said(response)}`),
    decision !== undefined && `Decision: ${plain(decision, LABEL_TOKENS)}.`,
    outcome?.label !== undefined && `Outcome: ${plain(outcome.label, LABEL_TOKENS)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** A dated list of the memories' own sentences, with no repeats. */
export function selectSentences(memories: readonly Memory[], question: string, freeText: boolean): Synthesis {
  const asked = tellingTerms(question);
  const points = new Map<string, Memory>();
  for (const memory of memories) {
    const point = bulletPoint(memory, asked, freeText);
    if (point !== '' && !points.has(point)) points.set(point, memory);
    if (points.size === MOST_POINTS) break;
  }
  return {
    text: Array.from(points, ([point, { at }]) => `- ${at.slice(0, 10)}: ${point}`).join('\n'),
    sources: [...new Set(Array.from(points.values(), ({ id }) => id))],
  };
}
