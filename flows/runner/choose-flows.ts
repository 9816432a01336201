import { FLOWS, type FlowName } from '../catalog.js';
import { SCENARIOS } from '../scenarios/index.js';

const TAKE_FILES = Object.keys(FLOWS) as FlowName[];
const NAMES = [...new Set([...TAKE_FILES, ...SCENARIOS.keys()])];

/** The flows whose cases to decide: with no name, those that have a bundled file. */
export function chooseFlows({ flow, input }: { flow?: string; input?: string }): FlowName[] {
  if (flow === undefined) {
    if (input !== undefined) throw new Error(`--input needs --flow. Choose one of: ${TAKE_FILES.join(', ')}.`);
    return TAKE_FILES.filter((name) => !SCENARIOS.has(name));
  }
  if (!NAMES.includes(flow)) throw new Error(`There is no flow "${flow}". Choose one of: ${NAMES.join(', ')}.`);
  if (!(flow in FLOWS)) {
    throw new Error(
      `${flow} holds a conversation, so it takes no file of cases. Leave out --input to see its scenario, or choose one of: ${TAKE_FILES.join(', ')}.`,
    );
  }
  return [flow as FlowName];
}
