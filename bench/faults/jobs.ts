import type { Scope } from 'genkitx-hindsight';
import type { WorkerProcess } from '../worker-process.js';

export type RunScope = Scope & { tenantId: string };

/** With `forgets`, its executor erases the run's own user. */
export interface RunJob {
  kind: 'run';
  run: number;
  scope: RunScope;
  text: string;
  forgets?: boolean;
}

export type Job =
  | RunJob
  | { kind: 'burst'; runs: RunJob[] }
  | { kind: 'outcome'; run: number; scope: RunScope }
  | { kind: 'forget'; tenantId: string; userId: string }
  | { kind: 'flush' };

export interface Reply {
  ms: number;
  /** The first job of a process, which loads Firestore's client. */
  first?: boolean;
  error?: string;
  stored?: string;
  pending?: number;
  setAside?: number;
  /** The runs whose marks were in the recalled memories or the context. */
  shown?: number[];
  /** Of a burst: one for each run. */
  replies?: Reply[];
}

export type Worker = WorkerProcess<Job, Reply>;

/** A run's id, and the first word of its request, so that its text can be traced wherever it turns up. */
export function markOf(run: number): string {
  return `mark${run}x`;
}

export function marksIn(value: unknown): number[] {
  return [...new Set([...JSON.stringify(value).matchAll(/mark(\d+)x/g)].map(([, run]) => Number(run)))];
}
