// Runs a command under `firebase emulators:exec`: on loopback, with no login and no telemetry.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { strToU8, zipSync } from 'fflate';
import { EMULATOR_MAIN_CLASS, emulatorObstacle, findEmulatorJar, freePort } from './emulator.js';
import { pathWithJava } from './java.js';

const TOOLS = 'scripts/firebase-tools';
const FIREBASE = `${TOOLS}/node_modules/firebase-tools/lib/bin/firebase.js`;
export const GUARD = `--import=${pathToFileURL(resolve('test/support/guard.mjs'))}`;

/** The Firebase project's folder for this run. It goes when the process ends. */
export const scratch: string = mkdtempSync(join(tmpdir(), 'hindsight-emulator-'));
process.once('exit', () => rmSync(scratch, { recursive: true, force: true }));

function fail(message: string | undefined): never {
  console.error(`The emulators cannot start. ${message}`);
  process.exit(1);
}

export async function run(command: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
  const child = spawn(command, args, { stdio: 'inherit', env: { ...process.env, ...env } });
  // Outlive a signal: the child must stop its emulator before the scratch folder goes.
  process.once('SIGTERM', () => child.kill());
  // Ctrl-C reaches the child by itself. A second one would make firebase-tools leave its emulators running.
  process.on('SIGINT', () => undefined);
  const [code] = await once(child, 'close');
  if (code !== 0) process.exit(code ?? 1);
}

/** firebase-tools runs `java -jar`, and gcloud's jar names no main class, so a jar with only a manifest starts it. */
function writeLauncher(folder: string, jar: string): string {
  const headers = ['Manifest-Version: 1.0', `Main-Class: ${EMULATOR_MAIN_CLASS}`, `Class-Path: ${pathToFileURL(jar)}`];
  // A manifest's line holds 72 bytes, and goes on after a space.
  const manifest = headers.map((header) => `${header.replace(/.{70}(?=.)/g, '$&\n ')}\n`).join('');
  const path = join(folder, 'launcher.jar');
  writeFileSync(path, zipSync({ 'META-INF/MANIFEST.MF': strToU8(manifest) }));
  return path;
}

/** The repository's firebase.json, on free ports unless it is to keep its own. */
async function writeConfig(folder: string, keepPorts: boolean): Promise<string> {
  const config = JSON.parse(readFileSync('firebase.json', 'utf8'));
  for (const file of [config.firestore.rules, config.firestore.indexes]) copyFileSync(file, join(folder, file));
  // The Functions emulator brings those of Eventarc and Tasks with it.
  for (const name of ['firestore', 'functions', 'auth', 'eventarc', 'tasks', 'hub', 'logging']) {
    if (keepPorts && config.emulators[name]) continue;
    config.emulators[name] = { host: '127.0.0.1', port: await freePort() };
  }
  config.emulators.firestore.websocketPort = await freePort();
  const path = join(folder, 'firebase.json');
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** Starts the emulators in `only` and runs `command`, to which this process's arguments are added. */
export async function emulatorsExec(
  only: string,
  command: string,
  env: NodeJS.ProcessEnv = {},
  keepPorts = false,
): Promise<void> {
  process.env.PATH = pathWithJava(21) ?? fail('firebase-tools needs Java 21 or later. Install it, or set JAVA_HOME.');
  if (!existsSync(FIREBASE)) await run('npm', ['ci', '--ignore-scripts', '--prefix', TOOLS]);

  // Empty settings hold no login and no consent to analytics. CI turns off the message of the day, and fails a skip.
  const quiet = { XDG_CONFIG_HOME: scratch, CI: 'true', NO_UPDATE_NOTIFIER: '1', METADATA_SERVER_DETECTION: 'none' };
  if (!findEmulatorJar() && !process.env.FIRESTORE_EMULATOR_JAR) {
    await run(process.execPath, [FIREBASE, 'setup:emulators:firestore'], quiet);
  }
  const jar = findEmulatorJar() ?? fail(emulatorObstacle());

  const line = [command, ...process.argv.slice(2).map((word) => JSON.stringify(word))].join(' ');
  const options = ['--only', only, '--project', 'demo-hindsight', '--config', await writeConfig(scratch, keepPorts)];
  await run(process.execPath, [GUARD, FIREBASE, 'emulators:exec', ...options, line], {
    ...env,
    ...quiet,
    FIRESTORE_EMULATOR_BINARY_PATH: writeLauncher(scratch, jar),
  });
}
