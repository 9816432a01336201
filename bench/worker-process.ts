import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';

/** A worker that is started again whenever it has died. It does one job at a time. */
export class WorkerProcess<Job extends object, Reply> {
  /** Deaths that `kill` did not cause. */
  crashes = 0;
  private child?: ChildProcess;

  constructor(
    readonly folder: string,
    private readonly launch: () => ChildProcess,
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

  /** Kills it, and waits until the next job would go to a new process. */
  async end(): Promise<void> {
    if (this.child) await Promise.all([once(this.child, 'exit'), this.kill()]);
  }

  /** Not by `child.kill`, which would mark the child as killed. */
  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    if (this.child?.pid) process.kill(this.child.pid, signal);
  }

  private async start(): Promise<ChildProcess> {
    const child = this.launch();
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
