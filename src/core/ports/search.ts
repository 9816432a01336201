import type { VocabularyOptions } from '../domain/vocabulary.js';

/** A recall, as plain data. A feature or label is a hash that a `SearchEntry` may have. */
export interface CandidateQuery {
  /** Searched as one collection: one user's private memories, if any, and then the category's shared ones. */
  partitions: string[];
  /**
   * `telling`: whether a match makes a memory relevant. With "no" it only affects order; an identifier suffices
   * "alone".
   */
  words: { feature: number; weight: number; telling: 'no' | 'yes' | 'alone' }[];
  /** The request's embedding, of length 1. Unrelated texts have a cosine of about `baseline`. */
  meaning?: { space: number; vector: number[]; baseline: number };
  /** Dates that the request names; `to` is not included. */
  periods: { from: number; to: number }[];
  /** Numbers in the request's text, under the word that names each. */
  numbers: { feature: number; value: number }[];
  /** A fact with a `value` counts by nearness, and one without by match. */
  facts: { feature: number; weight: number; value?: number }[];
  /** The label of memories with exactly the request's facts. */
  sameFacts?: number;
  /** The features of facts that must get no weight. */
  ignored?: number[];

  /** Labels that a candidate must have. */
  required: number[];
  /** For a required label: the labels of which any will do. */
  alternatives?: Record<number, number[]>;
  /** The outcome that a candidate must have, in lower case. */
  outcome?: string;
  /** Runs under any other policy are not candidates. "" means no policy. */
  policy?: string;
  /** The key of a record that is never a candidate. */
  except?: string;
  /** Known hash collisions, which the ranker skips. */
  falseMatches?: FalseMatch[];
  since?: number;
  until?: number;
  /** The time from which recency and maturity are measured. */
  now: number;

  /** What the category's labels and decisions mean. */
  vocabulary?: VocabularyOptions;
  /** The outcomes of older cases count for nothing. */
  expiredBefore?: number;
  /** The `caseKey` of a case whose outcomes are left out. */
  blindTo?: string;

  limit: number;
  /** How many candidates may be copies of one memory. */
  copies: number;
  /** How many candidates a reranker wants. Where precedents are chosen by their outcomes, it gets none. */
  pool?: number;
  /** Labels that identify the same case, by priority. The newest row with the first that matches is `Found.lead`. */
  leads?: number[];
  /** The labels of the people whom the case is about. One of their cases from before `caseAt` is a precedent. */
  subjects?: number[];
  caseAt?: number;
  wants?: Wanted;

  /** Labels whose newest rows must be ranked, even where only a sample is. */
  labels?: number[];
}

/** What a caller wants of a search beside the best matches. Most fill the field or list of `Found` with their name. */
export interface Wanted {
  /** Chooses the candidates for what their outcomes teach. */
  precedents?: boolean;
  neighbours?: boolean;
  counts?: boolean;
  decisions?: boolean;
  pinned?: boolean;
  extracted?: boolean;
  statements?: boolean;
  /** The most memories that a user may have for all of them to be listed. */
  history?: number;
}

/** A hash collision: the record has the feature, but not the value that the query means. */
export interface FalseMatch {
  key: string;
  feature: number;
}

/** The rows that a sample leaves out: how many, their words in all, and how many have each word of the query. */
export interface Unseen {
  rows: number;
  length: number;
  frequencies: Map<number, number>;
}

export interface Candidate {
  key: string;
  score: number;
  signals: Record<string, number>;
  /** In a pool for a reranker: the key of the turn before it in its thread. */
  follows?: string;
}

/** The cases that ended with one label. `young` ones are too recent to mature; `presumed` ones got it by maturing. */
export type EndedCount = { label: string } & Record<'cases' | 'young' | 'presumed', number>;

/** The outcome totals of one partition's cases. */
export interface OutcomeCounts {
  ended: EndedCount[];
  /** Cases that were accepted, or may have been, and have not ended. */
  open: number;
  /** Stored labels that the category has not declared. */
  undeclared: string[];
  /** A count sketch: each ended case adds 1 or -1 at a place given by its hash. Absent where the database counted. */
  sketch?: number[];
}

/** How the closest cases with a known outcome ended. */
export interface NeighbourCounts {
  /** The commonest first. */
  ended: { label: string; cases: number }[];
  /** Cases that are as close and have no outcome. */
  declined: number;
  open: number;
}

/** How the facts affect the risk of an adverse ending. By feature, the log odds move by `slope * (value - centre)`. */
export interface Weights {
  /** Identifies the outcomes that the weights were learned from. */
  version: string;
  effects: Record<number, { slope: number; centre: number }>;
}

/** The result of a search, as plain data. */
export interface Found {
  /** Best first. */
  candidates: Candidate[];
  /** The key of a person's decision on the same case, or else of its latest run. It comes first, unless it is a rule's. */
  lead?: string;
  /** True where there are more candidates than were asked for, as a pool for a reranker. */
  isPool?: boolean;
  /** The keys of pinned notes, and of the user's own memories. With a `history` there are no `statements`. */
  lists?: Partial<Record<'pinned' | 'extracted' | 'statements' | 'history', string[]>>;
  /** Of all those keys, the ones that do not mature, since another memory of their case has an outcome. */
  overtaken?: string[];
  /** True where only part of the scope was ranked. There are then no `counts`. */
  sampled?: boolean;
  /** By partition. */
  counts?: OutcomeCounts[];
  /** The same without the case that the query is blind to. */
  blindCounts?: OutcomeCounts[];
  neighbours?: NeighbourCounts;
  /** Whether any memory in view has a decision. */
  hasDecisions?: boolean;
  weights?: Weights;
}
