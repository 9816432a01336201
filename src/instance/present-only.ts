import { checkIsPresent } from '../core/horizon.js';

/** Makes these calls refuse while a past case is being decided again: they tell how things stand today. */
export function inPresentOnly<Name extends string>(
  calls: Record<NoInfer<Name>, (...given: never[]) => Promise<unknown>>,
  names: readonly Name[],
  prefix = '',
): void {
  for (const name of names) {
    const call = calls[name];
    calls[name] = async (...given: never[]): Promise<unknown> => {
      checkIsPresent(prefix + name);
      return call(...given);
    };
  }
}
