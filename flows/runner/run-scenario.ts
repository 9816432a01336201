import type { App } from '../app.js';
import type { Scenario, Step } from '../scenarios/step.js';
import { printStep } from './report.js';
import { explain, warn } from './terminal.js';

/** Plays a scenario to its end, or to the step that fails. */
export async function runScenario(
  app: App,
  scenario: Scenario,
  { store, json }: { store?: string; json?: boolean },
): Promise<{ steps: Step[]; error?: string }> {
  const steps: Step[] = [];
  try {
    for await (const step of scenario(app, store ?? process.env.HINDSIGHT_STORE)) {
      steps.push(step);
      if (!json) printStep(steps.length, step);
    }
    await app.hindsight.flush();
    return { steps };
  } catch (error) {
    warn(`error: step ${steps.length + 1} failed. ${explain(error)}`);
    return { steps, error: explain(error) };
  }
}
