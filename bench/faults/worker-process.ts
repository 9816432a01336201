import { type ChildProcess, fork } from 'node:child_process';
import type { Job, Reply } from './jobs.js';

/** A worker that is started again whenever it has died. It does one job at a time. */
export class WorkerProcess {
  /** Deaths that `kill` did not cause. */
  crashes = 0;
  private child?: ChildProcess;

  constructor(
    readonly folder: string,
    private readonly store: NodeJS.ProcessEnv,
    /** How far its clock is ahead, in milliseconds. */
    private readonly lead: number,
  ) {}

  /** Nothing where the worker died first. `onSent` is called once the worker has the job. */
  async send(job: Job, onSent?: () => void): Promise<Reply | undefined> {
    const child = this.child ?? (await this.start());
    const reply = nextMessage<Reply>(child);
    // A failure to send means that the worker has died, which `reply` tells.
    child.send(job, () => undefined);
    onSent?.();
    return reply;
  }

  kill(): boolean {
    return this.child?.killed === false && this.child.kill('SIGKILL');
  }

  private async start(): Promise<ChildProcess> {
    const env = { ...process.env, ...this.store };
    const child = fork(new URL('./worker.ts', import.meta.url), [this.folder, String(this.lead)], { env });
    child.once('exit', () => {
      this.child = undefined;
      if (!child.killed) this.crashes++;
    });
    if (!(await nextMessage(child))) throw new Error('A worker did not start.');
    this.child = child;
    return child;
  }
}

function nextMessage<T>(child: ChildProcess): Promise<T | undefined> {
  return new Promise((resolve) => {
    const settle = (message?: unknown): void => {
      child.off('message', settle).off('exit', died);
      resolve(message as T | undefined);
    };
    const died = (): void => settle();
    child.on('message', settle).on('exit', died);
  });
}
