import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { startPostgres } from './postgres.js';

const server = await startPostgres({ port: 54_329 });
console.log(`HINDSIGHT_STORE=${server.url}\nHINDSIGHT_SECRET=${randomUUID()}\nIts data goes when you press Ctrl+C.`);
await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
await server.stop();
