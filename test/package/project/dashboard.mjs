import { once } from 'node:events';
import { createServer } from 'node:http';
import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';

const server = createServer(
  dashboard({ authorize: () => true, allTenants: true, hindsight: createHindsight() }),
).listen(0, '127.0.0.1');
await once(server, 'listening');
console.log((await fetch(`http://127.0.0.1:${server.address().port}/`)).status);
server.closeAllConnections();
server.close();
