// Builds the Cloud Functions' upload, installs it, and runs a command while the emulators serve it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { emulatorsExec, GUARD, run, scratch } from './emulators-exec.js';

interface Deployment {
  secrets: Record<'GEMINI_API_KEY' | 'HINDSIGHT_SECRET' | 'WEBHOOK_SECRET', string>;
  /** Where Gemini's stand-in listens. */
  modelUrl?: string;
  /** Those of firebase.json, in place of free ones. */
  keepPorts?: boolean;
}

function writeDotenv(path: string, values: Record<string, string>): void {
  const lines = Object.entries(values).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(path, lines.join(''));
}

export async function functionsExec(line: string, { secrets, modelUrl = '', keepPorts }: Deployment): Promise<void> {
  const { source, configDir, predeploy } = JSON.parse(readFileSync('firebase.json', 'utf8')).functions;

  // Outside the repository, as in Google's build, so that a package which the upload fails to declare is missing.
  const upload = join(scratch, source);
  const [command, ...words] = predeploy.split(' ');
  await run(command, [...words, '--', upload]);
  await run('npm', ['ci', '--prefix', upload, '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund']);

  const loopbackOnly = { NODE_OPTIONS: GUARD, METADATA_SERVER_DETECTION: 'none' };

  // The process that lists the functions inherits no environment, but gets this file's.
  writeDotenv(join(scratch, configDir, '.env.local'), {
    ...loopbackOnly,
    GEMINI_BASE_URL: modelUrl,
    WEB_API_KEY: 'any',
  });
  // The emulator asks Secret Manager for any secret that is not here.
  writeDotenv(join(upload, '.secret.local'), secrets);

  // The function inherits this environment. It must get none of a developer's keys, credentials or proxies.
  const personal =
    /^(GEMINI|GOOGLE|GCLOUD|GROQ|OLLAMA|GENKIT|OTEL|HINDSIGHT)_|^(FIREBASE_TOKEN|ENABLE_FIREBASE_MONITORING)$|_proxy$/i;
  const cleared = Object.keys(process.env).filter((name) => personal.test(name));

  const env = {
    ...Object.fromEntries(cleared.map((name) => [name, undefined])),
    ...loopbackOnly,
    // gcloud's default credentials are under the home folder.
    HOME: scratch,
    APPDATA: scratch,
    // firebase-tools runs `npm show firebase-functions` to look for an update.
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
    // The list of functions comes by a file, not from a server on every interface. The seconds allow for a busy machine.
    FIREBASE_FUNCTIONS_DISCOVERY_OUTPUT_PATH: scratch,
    FUNCTIONS_DISCOVERY_TIMEOUT: '120',
    EMULATED_FUNCTIONS: JSON.stringify({ modelUrl, secrets, config: join(scratch, 'firebase.json') }),
  };
  await emulatorsExec('functions,firestore,auth', line, env, keepPorts);
}
