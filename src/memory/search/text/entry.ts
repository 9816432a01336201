import { type Facts, hasFacts, type Memory } from '../../../core/domain/memory.js';
import { normalizeWord } from '../../../core/domain/vocabulary.js';
import { caseKey } from '../../../core/records/case-row.js';
import { digest } from '../../../core/records/digest.js';
import type { EntryVector, SearchEntry } from '../../../core/records/record.js';
import { type Analysis, analyse } from './analyse.js';
import { statementIn } from './changes.js';
import {
  ANY_NUMBER,
  BY_ESTIMATE,
  BY_PERSON,
  BY_RULE,
  CHANGE,
  DECIDED,
  EXTRACTED,
  factLabel,
  featureHash,
  logScale,
  PINNED,
  REPLACED,
  RUN,
  STATEMENT,
  sizeFeature,
  UNDATED,
  wordHash,
} from './features.js';
import { signsIn } from './signs.js';
import { sketchOf } from './sketch.js';

/** Past this many different words, the rest of a text is stored and not searched. */
const MOST_TERMS = 8000;

/** Goes up whenever a memory would get another entry. */
const VERSION = 2;

export function isCurrent({ version = 1 }: SearchEntry): boolean {
  return version >= VERSION;
}

/** What search keeps of a memory. */
export function searchEntry(memory: Memory, vector?: EntryVector): SearchEntry {
  const text = memory.request ?? memory.text;
  const asked = analyse(text);
  const words = memory.response ? [...asked.words, ...analyse(memory.response).words] : asked.words;
  const hashes = words.map(({ term }) => wordHash(term));
  const counts = new Map<number, number>();
  for (const feature of hashes) {
    const count = counts.get(feature) ?? 0;
    if (count > 0 || counts.size < MOST_TERMS) counts.set(feature, count + 1);
  }
  for (const sign of signsIn(text)) counts.set(wordHash(sign), 1);
  const facts = canonicalFacts(memory.facts);
  for (const label of memoryLabels(memory, facts)) counts.set(label, 1);
  const thread = memory.threadId === undefined ? 0 : featureHash('thread', memory.threadId);
  if (thread !== 0) counts.set(thread, 1);
  const stated = memory.userId === undefined || memory.source !== undefined ? undefined : statementIn(text);
  if (stated) counts.set(stated.isNews ? CHANGE : STATEMENT, 1);
  addFacts(counts, memory.facts ?? {});

  const stance = `${facts}\0${memory.decision ?? ''}`;
  const entry: SearchEntry = {
    version: VERSION,
    features: [...counts.keys()],
    values: [...counts.values()],
    length: words.length,
    fingerprint: digest(text.trim().replace(/\s+/g, ' '), stance),
    stance: featureHash('signature', stance),
    sketch: sketchOf(hashes.filter((_, i) => i < asked.words.length && !/^\d/.test(words[i]!.term))),
  };
  for (const { name, value } of asked.numbers) {
    entry.features.push(featureHash('number', name), ANY_NUMBER);
    entry.values.push(logScale(value), logScale(value));
  }
  if (thread !== 0) entry.turn = describeTurn(thread, memory.text, asked);
  if (memory.caseId !== undefined) entry.caseKey = caseKey(memory, memory.caseId);
  if (memory.decision !== undefined) entry.decision = normalizeWord(memory.decision);
  if (memory.request !== undefined) entry.policy = memory.policyVersion ?? '';
  if (vector) entry.vector = vector;
  return memory.replacedAt === undefined ? entry : withEnding(entry, memory.replacedAt);
}

/** The entry of a memory that leaves recall at this time. */
export function withEnding(entry: SearchEntry, at: string): SearchEntry {
  const high = Math.floor(Date.parse(at) / REPLACED.unit);
  const values = [...entry.values, high, Date.parse(at) - high * REPLACED.unit];
  return { ...entry, features: [...entry.features, REPLACED.high, REPLACED.low], values };
}

function memoryLabels(memory: Memory, factsText: string): number[] {
  const { kind, subjectId = [], facts, request, policyVersion, decision, decidedBy, pinned } = memory;
  const labels = [featureHash('kind', kind), ...[subjectId].flat().map((subject) => featureHash('subject', subject))];
  if (hasFacts(facts)) labels.push(featureHash('fact', factsText));
  if (request !== undefined) labels.push(RUN, caseLabel(memory, policyVersion));
  if (decision !== undefined) labels.push(DECIDED);
  if (decidedBy === 'rule') labels.push(BY_RULE);
  if (decidedBy === 'estimate') labels.push(BY_ESTIMATE);
  if (decidedBy === 'person') labels.push(BY_PERSON, ...overrideLabels(memory, policyVersion));
  if (memory.undated) labels.push(UNDATED);
  if (memory.source !== undefined) labels.push(EXTRACTED);
  return pinned ? [...labels, PINNED] : labels;
}

type Asked = Pick<Memory, 'facts' | 'request' | 'inputs'>;

/** What makes two runs the same case: their facts, or where they have none their request, and what else the model got. */
export function caseText({ facts = {}, request, inputs }: Asked): string {
  return (hasFacts(facts) ? canonicalFacts(facts) : `request ${request}`) + (inputs === undefined ? '' : `\0${inputs}`);
}

export function caseLabel(run: Asked, policyVersion = ''): number {
  return featureHash('case', `${policyVersion}\0${caseText(run)}`);
}

/** The labels of a person's decision on a run like this one, and then on its `caseId` if it has one. */
export function overrideLabels(run: Asked & Pick<Memory, 'caseId'>, policyVersion = ''): number[] {
  const cases = [`run\0${policyVersion}\0${caseText(run)}`, ...(run.caseId === undefined ? [] : [`id\0${run.caseId}`])];
  return cases.map((text) => featureHash('override', text));
}

export function sameFactsLabel(facts: Facts = {}): number | undefined {
  return hasFacts(facts) ? featureHash('fact', canonicalFacts(facts)) : undefined;
}

function describeTurn(thread: number, text: string, { words: [first] }: Analysis): SearchEntry['turn'] {
  const speaker = first && /^[^\n:：]{1,40}(?:: |：)/.test(text) ? wordHash(first.term) : 0;
  return { thread, speaker, asks: /[?？؟]/.test(text) };
}

/** One text for equal facts, whatever their order. A fact that is null is one that is missing. */
function canonicalFacts(facts: Facts = {}): string {
  const names = Object.keys(facts)
    .filter((name) => facts[name] !== null)
    .sort();
  return JSON.stringify(names.map((name) => [name, facts[name]]));
}

/** Likeness ignores the letter case and outer spaces of a value; a filter does not. */
export function likenessLabel(name: string, value: string | boolean): number {
  return factLabel(name, typeof value === 'string' ? value.trim().toLowerCase() : value);
}

function addFacts(features: Map<number, number>, facts: Facts): void {
  for (const [name, fact] of Object.entries(facts)) {
    for (const value of Array.isArray(fact) ? fact : [fact]) {
      features.set(factLabel(name, value), 1);
      if (typeof value === 'number') features.set(sizeFeature(name), logScale(value));
      else if (typeof value === 'string') features.set(likenessLabel(name, value), 1);
    }
  }
}
