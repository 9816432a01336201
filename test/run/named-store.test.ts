import { createHindsight, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, vi } from 'vitest';
import { lazyStore } from '../../src/stores/lazy-store.js';

it.each([
  ['"postgres://app:1234@127.0.0.1/app"', 'no quotes'],
  [' postgres://app:1234@127.0.0.1/app', 'starts with its scheme'],
  ['postgres:/app:1234@127.0.0.1/app', 'two slashes'],
  ['jdbc:postgresql://127.0.0.1/app?password=1234', 'starts with its scheme'],
  ['postgres://localhost:1234?x@127.0.0.1/app', 'percent-encoded'],
])('refuses the mistyped URL %s, and does not repeat its password', (store, cure) => {
  const open = () => createHindsight({ store });
  expect(open).toThrow(cure);
  expect(open).not.toThrow('1234');
});

it('passes on the events of a store that is opened at its first call', async () => {
  const [inner, onEvent] = [memoryStore(), vi.fn()];
  const event = { type: 'degraded', part: 'connection', reason: 'It was reset.' };
  const store = lazyStore(async () => ({ ...inner, observe: (emit) => emit(event) }));
  await createHindsight({ store: withFallback(store, memoryStore()), onEvent }).stats();
  expect(onEvent).toHaveBeenCalledExactlyOnceWith(event);
});
