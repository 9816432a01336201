// Run as a child process: migrates the store in its first argument, and is killed after as many statements as the second says.
import pg from 'pg';
import { localStore } from '../../../src/index.js';
import { Connection } from '../../../src/stores/local/connection.js';
import { postgresStore } from '../../../src/stores/postgres/index.js';

const { path, url, schema } = JSON.parse(process.argv[2]);
let left = Number(process.argv[3]);

for (const [prototype, name] of [
  [Connection.prototype, 'run'],
  [Connection.prototype, 'exec'],
  [pg.Client.prototype, 'query'],
]) {
  const original = prototype[name];
  prototype[name] = function (...args) {
    const result = original.apply(this, args);
    if (--left === 0) process.kill(process.pid, 'SIGKILL');
    return result;
  };
}

const store = path
  ? localStore({ path, volatile: false })
  : postgresStore({ pool: new pg.Pool({ connectionString: url, allowExitOnIdle: true }), schema });
await store.migrate();
await store.close();
