import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/**
 * `drop`: requests arrive and their answers vanish. `stall`: bytes are held, and arrive late, even from a client that
 * has died. `reset`: every connection, old or new, gets a TCP reset.
 */
export const FAULTS = ['drop', 'stall', 'reset'] as const;
export type Fault = (typeof FAULTS)[number];

export interface FaultProxy {
  /** `127.0.0.1:PORT`. */
  host: string;
  fail(fault: Fault): void;
  heal(): void;
  stop(): Promise<void>;
}

/** A TCP proxy on loopback in front of a server on loopback, given as `HOST:PORT`. It adds `delayMs` to a round trip. */
export async function startFaultProxy(target: string, delayMs = 0): Promise<FaultProxy> {
  const clients = new Set<Socket>();
  const held: (() => void)[] = [];
  let fault: Fault | undefined;
  const arrive = (step: () => void): void => void (fault === 'stall' ? held.push(step) : step());
  const pass = (step: () => void): void => void (delayMs > 0 ? setTimeout(arrive, delayMs / 2, step) : arrive(step));
  const resetAll = (): void => {
    for (const client of clients) client.resetAndDestroy();
  };

  const server = createServer({ noDelay: true }, (client) => {
    client.on('error', () => client.destroy());
    if (fault === 'reset') return void client.resetAndDestroy();
    const upstream = connect({ host: '127.0.0.1', port: Number(target.split(':').at(-1)), noDelay: true });
    clients.add(client);
    upstream.on('error', () => upstream.destroy());
    client.on('data', (bytes) => pass(() => upstream.write(bytes)));
    upstream.on('data', (bytes) => fault !== 'drop' && pass(() => client.write(bytes)));
    client.on('close', () => {
      clients.delete(client);
      pass(() => upstream.destroySoon());
    });
    upstream.on('close', () => pass(() => client.destroy()));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const heal = (): void => {
    // A stream with a gap in it cannot go on.
    if (fault === 'drop') resetAll();
    fault = undefined;
    for (const step of held.splice(0)) step();
  };
  return {
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    fail: (next: Fault): void => {
      heal();
      fault = next;
      if (next === 'reset') resetAll();
    },
    heal,
    stop: async (): Promise<void> => {
      heal();
      resetAll();
      await once(server.close(), 'close');
    },
  };
}
