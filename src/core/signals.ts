const sources = new WeakMap<AbortSignal, AbortSignal[]>();

/** `AbortSignal.any` holds its sources weakly, so Node 20 collects a timeout among them before it fires. */
export function anySignal(...signals: (AbortSignal | undefined)[]): AbortSignal {
  const given = signals.filter((each) => each !== undefined);
  const signal = AbortSignal.any(given);
  sources.set(signal, given);
  return signal;
}
