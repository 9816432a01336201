import { expect, it } from 'vitest';
import { postgresError } from '../../src/stores/postgres/failure.js';

it.each([
  ['Tenant or user not found', 'store_misconfigured'],
  ['(ENOTFOUND) tenant/user postgres.abc not found', 'store_misconfigured'],
  ['connection to database not available', 'store_unavailable'],
])("tells what a pooler's XX000 means from its text: %s", (said, code) => {
  expect(postgresError(Object.assign(new Error(said), { code: 'XX000' })).code).toBe(code);
});
