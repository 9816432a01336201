import { inject } from 'vitest';
import type { Database } from './database.js';
import { STORES } from './list.js';

export const storeName = inject('store');
export const isRemote = 'service' in STORES[storeName];

/** An empty database of the store that this suite is running on. It lasts as long as the test. */
export const create: () => Database = (await import(/* @vite-ignore */ `./${storeName}.ts`))[`${storeName}Database`];
export const open = () => create().open();
