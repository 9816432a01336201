import { runWithHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { localEmbedder } from 'genkitx-hindsight/embedders';

export async function POST() {
  const { stored, degraded, memories } = await runWithHindsight(
    { category: 'credit', request: 'Car loan for a nurse' },
    async () => 'Approved: steady salary.',
  );
  const others = [dashboard, localEmbedder].map((each) => typeof each);
  return Response.json({ stored, degraded, recalled: memories.length, others });
}
