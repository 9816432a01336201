import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';

/** What Firebase's telemetry logs of one model call, once `start` has run. */
async function logsAfter(start) {
  const metadata = createServer((_, response) => response.writeHead(404).end()).listen(0, '127.0.0.1');
  await once(metadata, 'listening');
  onTestFinished(() => void metadata.close());
  const script = `
    import { __useJsonFormatForTesting } from '@genkit-ai/google-cloud';
    import { genkit } from 'genkit';
    import { flushTracing } from 'genkit/tracing';
    const ai = genkit({});
    // In development the telemetry prints its logs, and exports nothing.
    process.env.GENKIT_ENV = 'dev';
    __useJsonFormatForTesting();
    ${start};
    const message = { role: 'model', content: [{ text: 'Declined for arrears' }] };
    const model = ai.defineModel({ name: 'underwriter' }, async () => ({ message }));
    await ai.defineFlow('credit', async (prompt) => (await ai.generate({ model, prompt })).text)('A beekeeper');
    await flushTracing();
    process.stdout.write('', () => process.exit());`;
  const env = {
    ...process.env,
    ENABLE_FIREBASE_MONITORING: 'true',
    GCLOUD_PROJECT: 'demo-hindsight',
    GCE_METADATA_HOST: `127.0.0.1:${metadata.address().port}`,
  };
  const args = ['--import', 'tsx', '--input-type=module', '--eval', script];
  return (await promisify(execFile)(process.execPath, args, { env })).stdout;
}

it("keeps a model's input and output, which Firebase's telemetry would log, out of it", async () => {
  const [usual, ours] = await Promise.all([
    logsAfter("await (await import('@genkit-ai/firebase')).enableFirebaseTelemetry()"),
    logsAfter("await (await import('./flows/functions/telemetry.ts')).startTelemetry()"),
  ]);
  expect(usual).toContain('beekeeper');
  expect(ours).toContain('underwriter');
  expect(ours).not.toMatch(/beekeeper|arrears/);
});
