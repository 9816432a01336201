import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { bundled } from '../../support/bundled.js';
import { hasEmulator } from '../../support/emulator.js';
import { scratchFile } from '../../support/scratch.js';

const script = await bundled(new URL('./frozen-instance.ts', import.meta.url));

it.skipIf(!hasEmulator)('takes no freeze of its process for an outage', async () => {
  const env = { ...process.env, K_SERVICE: 'loans', HINDSIGHT_STORE: `firestore://demo-${randomUUID().slice(0, 8)}` };
  const child = fork(script, { env, cwd: dirname(scratchFile()), execArgv: [] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const report = await new Promise((resolve) => {
    child.on('exit', resolve);
    child.on('message', (said) =>
      said === 'freezing' ? setTimeout(() => child.kill('SIGCONT'), 3000) : resolve(said),
    );
  });
  expect(report).toEqual({ runs: Array(4).fill(['primary']), events: [] });
});
