import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';

export const EMULATOR_MAIN_CLASS = 'com.google.cloud.datastore.emulator.firestore.CloudFirestore';
const START_DEADLINE_MS = 90_000;

export interface Emulator {
  /** `127.0.0.1:PORT`, as FIRESTORE_EMULATOR_HOST takes it. */
  host: string;
  stop(): Promise<void>;
}

/** The jar named by FIRESTORE_EMULATOR_JAR, else the newest in firebase-tools' cache, else gcloud's. */
export function findEmulatorJar(): string | undefined {
  const setting = process.env.FIRESTORE_EMULATOR_JAR;
  if (setting) return existsSync(setting) ? setting : undefined;
  const cache = process.env.FIREBASE_EMULATORS_PATH ?? join(homedir(), '.cache', 'firebase', 'emulators');
  const cached = (existsSync(cache) ? readdirSync(cache) : [])
    .filter((name) => /^cloud-firestore-emulator.*\.jar$/.test(name))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(cache, name));
  const gcloud = ['/usr/lib/google-cloud-sdk', '/usr/lib64/google-cloud-sdk', join(homedir(), 'google-cloud-sdk')].map(
    (root) => join(root, 'platform', 'cloud-firestore-emulator', 'cloud-firestore-emulator.jar'),
  );
  return [...cached, ...gcloud].find((path) => existsSync(path));
}

/** Why the emulator cannot start on this machine, with the cure; undefined when it can. */
export function emulatorObstacle(): string | undefined {
  if (spawnSync('java', ['-version']).status !== 0) return 'Java is not installed. Install Java 21 or later.';
  if (findEmulatorJar()) return undefined;
  return process.env.FIRESTORE_EMULATOR_JAR
    ? `FIRESTORE_EMULATOR_JAR names ${process.env.FIRESTORE_EMULATOR_JAR}, which does not exist. Correct or unset it.`
    : "The emulator's jar is missing. Run `npm run test:emulator` once to download it, or set FIRESTORE_EMULATOR_JAR.";
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts an empty Firestore emulator on loopback, on a free port unless one is given. */
export async function startEmulator(options: { port?: number; longLived?: boolean } = {}): Promise<Emulator> {
  const jar = findEmulatorJar();
  if (!jar) throw new Error(emulatorObstacle());
  const port = options.port ?? (await freePort());
  // By class name, because gcloud's jar names no main class.
  const args = ['-Duser.language=en', '-cp', jar, EMULATOR_MAIN_CLASS, '--host', '127.0.0.1', '--port', String(port)];
  // The optimising compiler costs a short-lived emulator more than it saves.
  const compiler = options.longLived ? [] : ['-XX:TieredStopAtLevel=1'];
  const child = spawn('java', [...compiler, '-XX:+UseSerialGC', ...args], {
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = new Promise((resolve) => child.once('close', resolve));
  const kill = (): void => void child.kill('SIGKILL');
  process.once('exit', kill);
  const stop = async (): Promise<void> => {
    process.off('exit', kill);
    kill();
    await closed;
  };

  const deadline = setTimeout(kill, START_DEADLINE_MS);
  await new Promise<void>((resolve, reject) => {
    let log = '';
    const read = (chunk: Buffer): void => {
      log = (log + chunk).slice(-4000);
      if (log.includes('Dev App Server is now running')) resolve();
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.once('error', (cause) => reject(new Error(emulatorObstacle(), { cause })));
    child.once('close', () => reject(new Error(`The Firestore emulator did not start. It printed:\n${log}`)));
  }).finally(() => clearTimeout(deadline));
  return { host: `127.0.0.1:${port}`, stop };
}
