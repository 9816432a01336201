import type { PartitionIndex } from '../../memory/search/index/partition-index.js';

/** A recall, as `search/` has analysed it. Every hash is a feature of `SearchEntry`. */
export interface CandidateQuery {
  /** Searched as one collection: a category's shared memories, and one user's private ones. */
  partitions: string[];
  /** A word that is not telling helps to order memories but makes none relevant. An identifier tells `alone`. */
  words: { feature: number; weight: number; telling: 'no' | 'yes' | 'alone' }[];
  /** The request's embedding, of length 1. Unrelated texts have a cosine of about `baseline`. */
  meaning?: { space: number; vector: Float32Array; baseline: number };
  /** Dates that the request names; `to` is not included. */
  periods: { from: number; to: number }[];
  /** Numbers in the request's text, under the word that names each. */
  numbers: { feature: number; value: number }[];
  /** A fact with a `value` counts by nearness, and one without by match. `exactly` is the label of that very number. */
  facts: { feature: number; weight: number; value?: number; exactly?: number }[];
  /** Labels that a candidate must have. */
  required: number[];
  /** For a required label: the labels of which any will do. */
  alternatives?: Record<number, number[]>;
  /** The key of a record that is never a candidate. */
  except?: string;
  since?: number;
  until?: number;
  /** The moment from which recency is reckoned. */
  now: number;
  limit: number;
  /** How many candidates may be copies of one memory. */
  copies: number;
  /** The label of memories with exactly the request's facts. */
  sameFacts?: number;
  /** What the caller wants beside the candidates. */
  wants?: Wanted;
  /** From a store that ranks a sample of a partition, so that words keep their true rarity. */
  unseen?: Unseen[];
  /** True where no sample will do. */
  whole?: boolean;
  /** Labels whose newest rows such a sample must include. */
  labels?: number[];
  /** It must also include the newest rows that have an outcome, or this one, or are from before `matured`. */
  ended?: { label?: number; matured?: number; most?: number };
  /** Lets `ranker` do its first work on a large index in slices. */
  prepare?(indexes: readonly PartitionIndex[], query: CandidateQuery): Promise<void>;
  /** Takes the place of the plain ranking. This is how a feature reads an index, so that no store knows of it. */
  ranker?(indexes: readonly PartitionIndex[], query: CandidateQuery): Found;
}

/** Each of these fills the field of `Found` with the same name. */
export interface Wanted {
  counts?: boolean;
  decisions?: boolean;
}

/** For a query whose `ranker` only reads the indexes. */
export const NO_SEARCH = { words: [], periods: [], numbers: [], facts: [], required: [], limit: 0, copies: 0 };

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

/** What a `ranker` found beside the candidates. */
export interface Reading {
  /** The records that it rests on. */
  keys: string[];
  /** True for a figure over all rows, which a cache of recent ones must not stand in for. */
  overAll?: boolean;
  /** True for one that would be wrong without the writes that wait in an outbox. */
  exact?: boolean;
}

/** The cases that ended with one label. `young` ones could not have matured yet, and `presumed` ones did. */
export type EndedCount = { label: string } & Record<'cases' | 'young' | 'presumed', number>;

/** How all the cases of one partition stand. */
export interface OutcomeCounts {
  ended: EndedCount[];
  /** Cases that went through, or may have, and have not ended. */
  open: number;
  /** Stored labels that the category has not declared. */
  undeclared: string[];
  /** Changes with any outcome. Absent where the database did the counting. */
  state?: number;
}

/** How the facts bear on an adverse ending. By feature, the log odds move by `slope * (value - centre)`. */
export interface Weights {
  /** Names the outcomes that they were learned from. */
  version: string;
  effects: Record<number, { slope: number; centre: number }>;
}

export interface Found {
  /** Best first. */
  candidates: Candidate[];
  /** The key of a row that comes first whoever ranks the rest. */
  lead?: string;
  /** True where there are more candidates than were asked for, as a pool for a reranker. */
  isPool?: boolean;
  /** The cases that have a label, of those with another row that would otherwise have matured. */
  endedCases?: ReadonlySet<number>;
  /** By partition. Absent where only a sample was ranked. */
  counts?: OutcomeCounts[];
  /** Whether any memory in view has a decision. */
  hasDecisions?: boolean;
  weights?: Weights;
  /** True where only part of the scope was ranked. */
  sampled?: boolean;
  readings?: Record<string, Reading | undefined>;
}
