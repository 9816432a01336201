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
  /** A fact with a `value` counts by nearness, and one without by match. */
  facts: { feature: number; weight: number; value?: number }[];
  /** Labels that a candidate must have. */
  required: number[];
  /** The key of a record that is never a candidate. */
  except?: string;
  since?: number;
  until?: number;
  /** The moment from which recency is reckoned. */
  now: number;
  limit: number;
  /** How many candidates may have one signature. */
  copies: number;
  /** The label of memories with exactly the request's facts. */
  sameFacts?: number;
  /** The outcome labels that the weights of facts are learned against. */
  adverse?: number[];
  /** The hash of a case whose outcomes are left out. */
  blindTo?: number;
  /** From a store that ranks a sample of a partition, so that words keep their true rarity. */
  unseen?: Unseen[];
  /** Asks how the `size` closest cases ended. `declining` are the labels of decisions that leave no outcome. */
  survey?: { size: number; declining: number[] };
  /** For a run: the label of its policy, the label of runs of the same case, and how many pinned notes it takes. */
  run?: { policy: number; sameCase: number; pinned: number };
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
}

export interface Survey {
  /** The commonest first. `example` is the key of a record that has the label. */
  endings: { label: number; cases: number; example: string }[];
  declined: number;
  open: number;
}

export interface Found {
  /** Best first. */
  candidates: Candidate[];
  survey?: Survey;
  /** The key of the latest run of the same case and policy. It is also the first candidate, if there may be any. */
  previous?: string;
  /** Keys, newest first. */
  pinned?: string[];
  /** Names the outcomes that the weights of facts were learned from. */
  weights?: string;
}

export interface TallyQuery {
  partition: string;
  until?: number;
}

/** The sum of one feature's values in a partition, and the latest few records that added to it. */
export interface Tally {
  feature: number;
  sum: number;
  latest: { key: string; at: number; tick: number }[];
}
