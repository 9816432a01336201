import { createHindsight } from 'genkitx-hindsight';

// Stops itself a moment into a run, with calls under way. The test thaws it.
const events = [];
const hindsight = createHindsight({ onEvent: ({ type }) => type === 'store_down' && events.push(type) });
const run = async () => {
  const { stored, degraded } = await hindsight.run({ category: 'notes', request: 'boat loan' }, async () => 'Yes.');
  return [stored, ...degraded];
};
const runs = [];
for (let i = 0; i < 2; i++) {
  const running = run();
  setTimeout(() => process.send('freezing', () => process.kill(process.pid, 'SIGSTOP')), 5);
  runs.push(await running, await run());
}
await hindsight.close();
process.send({ runs, events }, () => process.disconnect());
