import { readFileSync } from 'node:fs';
import { z } from 'genkit';
import { restConnector } from './connectors/rest.js';
import { shopifyConnector } from './connectors/shopify.js';
import type { Shop } from './shop.js';

export type Tenants = ReadonlyMap<string, Shop & { keyHashes: string[] }>;

/** The name of an environment variable, so that the file holds no secret. */
const TokenEnv = z.string().refine((name) => process.env[name], 'names an environment variable that is not set');
const Url = z
  .string()
  .regex(
    /^(https:\/\/[^\s?#]+|http:\/\/(127\.0\.0\.1|localhost)(:\d+)?(\/[^\s?#]*)?)$/,
    'must be an https URL, or http on loopback',
  );
const Domain = z.string().regex(/^[a-z0-9-]+\.myshopify\.com$/i, 'must be NAME.myshopify.com');

const Entry = z
  .object({
    keyHashes: z.array(z.string().regex(/^[0-9a-f]{64}$/, 'must be a hash from --new-key, never the key')).min(1),
    connector: z.discriminatedUnion('type', [
      z
        .object({
          type: z.literal('shopify'),
          domain: Domain,
          clientId: z.string().min(1).optional(),
          tokenEnv: TokenEnv,
        })
        .strict(),
      z.object({ type: z.literal('rest'), url: Url, tokenEnv: TokenEnv }).strict(),
    ]),
    policy: z.string().max(4000).default(''),
    refundLimits: z
      .record(z.string().regex(/^[A-Z]{3}$/, 'must be a code such as USD'), z.number().positive())
      .default({}),
  })
  .strict();

const File = z
  .record(z.string().regex(/^[\w.-]{1,64}$/, 'must be up to 64 letters, digits, _ . or -'), Entry)
  .refine((shops) => {
    const hashes = Object.values(shops).flatMap(({ keyHashes }) => keyHashes);
    return new Set(hashes).size === hashes.length;
  }, 'a hash is listed twice in keyHashes; make a key for each shop');

export function problemsIn({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message)).join('; ');
}

/** The offline baseline takes the word "refund" for a request, so `offline` lets only a shop on loopback pay. */
export function readTenants(path: string, { offline = false } = {}): Tenants {
  const { data, error } = File.safeParse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  if (error) throw new Error(`${path}: ${problemsIn(error)}`);
  return new Map(
    Object.entries(data).map(([tenantId, { connector, ...shop }]) => {
      const isLocal = connector.type === 'rest' && connector.url.startsWith('http://');
      if (offline && !isLocal && Object.keys(shop.refundLimits).length > 0) {
        throw new Error(
          `${tenantId} would pay refunds that the offline baseline proposes by keyword. Set GEMINI_API_KEY, GROQ_API_KEY or OLLAMA_MODEL, or remove its refundLimits.`,
        );
      }
      const token = process.env[connector.tokenEnv] ?? '';
      const connected =
        connector.type === 'rest' ? restConnector({ ...connector, token }) : shopifyConnector({ ...connector, token });
      return [tenantId, { ...shop, connector: connected }];
    }),
  );
}
