// Makes an account in the running emulators, and keeps them running.
import { readFileSync } from 'node:fs';
import { initializeApp } from 'firebase-admin/app';
import { getAuth } from 'firebase-admin/auth';

const PROJECT = 'demo-hindsight';
const officer = { email: 'officer@example.com', password: 'hindsight' };

if (!process.env.EMULATED_FUNCTIONS) throw new Error('Start this with: npm run functions');
const { config } = JSON.parse(process.env.EMULATED_FUNCTIONS);
const { host, port } = JSON.parse(readFileSync(config, 'utf8')).emulators.functions;

const auth = getAuth(initializeApp({ projectId: PROJECT }));
const { uid } = await auth.createUser(officer);
await auth.setCustomUserClaims(uid, { staff: true, tenantId: 'acme', role: 'manager' });

console.log(`
Ready. Open http://${host}:${port}/${PROJECT}/us-central1/dashboard/
and sign in as ${officer.email} with the password ${officer.password}.
docs/deploy.md has calls to try. Ctrl-C stops the emulators, and their data goes with them.`);
setInterval(() => undefined, 60_000);
