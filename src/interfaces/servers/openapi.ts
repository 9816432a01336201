import { jsonSchemaOf } from '../operations/operation.js';
import { FAILURE } from '../operations/schemas.js';
import type { Offer } from './mcp.js';

const REFUSALS = {
  400: 'An argument is wrong, or past a limit.',
  401: 'The key is missing or wrong.',
  403: 'The Host or the Origin is foreign.',
  404: 'There is no such run, case or briefing.',
  409: 'The id is taken, or the case can have no notice yet.',
  413: 'The body is too large.',
  415: 'The body is not sent as application/json.',
  429: 'Too many requests, or too many bytes at once. See Retry-After.',
  500: 'The server failed.',
  503: 'The store is down. Try again.',
};

function json(schema: object): object {
  return { 'application/json': { schema } };
}

export function openApiDocument({ version, operations }: Offer, needsKey: boolean): object {
  const refusals = Object.entries(REFUSALS).map(([status, description]) => [
    status,
    { description, content: json({ $ref: '#/components/schemas/Failure' }) },
  ]);
  const paths = operations.map(({ name, description, input, output }) => {
    const responses = {
      200: { description: 'Done.', content: json(jsonSchemaOf(output)) },
      ...Object.fromEntries(refusals),
    };
    const requestBody = { required: true, content: json(jsonSchemaOf(input)) };
    return [`/v1/${name}`, { post: { operationId: name, summary: description, requestBody, responses } }];
  });
  return {
    openapi: '3.1.0',
    info: { title: 'genkitx-hindsight', version },
    components: {
      schemas: { Failure: jsonSchemaOf(FAILURE) },
      securitySchemes: { key: { type: 'http', scheme: 'bearer' } },
    },
    security: needsKey ? [{ key: [] }] : [],
    paths: Object.fromEntries(paths),
  };
}
