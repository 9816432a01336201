import { PassThrough } from 'node:stream';
import Ajv from 'ajv/dist/2020.js';
import { expect, onTestFinished } from 'vitest';
import { main } from '../../src/interfaces/cli/program.js';
import { Terminal } from '../../src/interfaces/cli/terminal.js';

/** The `serve` command in this process. `call` holds every answer to the server's own OpenAPI document. */
export async function served(...args: string[]) {
  const [out, err] = [new PassThrough(), new PassThrough()];
  const terminal = new Terminal(out, err);
  const ended = main(['serve', '--port', '0', '--json', ...args], terminal);
  const { url, error } = JSON.parse(await new Promise((resolve) => out.once('data', resolve)));
  if (error) throw new Error(error.message);
  const stop = () => Promise.all([terminal.onInterrupt(), ended]);
  onTestFinished(stop);
  const document = await (await fetch(`${url}openapi.json`)).json();
  const ajv = new Ajv({ strict: false }).addSchema(document, 'api');
  const call = async (name: string, body: unknown, headers = {}) => {
    const sent = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(`${url}v1/${name}`, {
      method: 'POST',
      body: sent,
      headers: { 'content-type': 'application/json', ...headers },
    });
    const [json, { status }] = [await response.json(), response];
    const fits = (part: string, value: unknown) =>
      ajv.validate(`api#/paths/~1v1~1${name}/post/${part}/content/application~1json/schema`, value);
    if (document.paths[`/v1/${name}`]) expect(fits(`responses/${status}`, json) || ajv.errors).toBe(true);
    if (status === 200) expect(fits('requestBody', JSON.parse(sent)) || ajv.errors).toBe(true);
    return { status, headers: response.headers, ...json };
  };
  return { url, call, stop, document };
}
