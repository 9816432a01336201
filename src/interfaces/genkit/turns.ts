import type { GenerateRequest, GenerateResponseData } from 'genkit';
import type { ModelCall, Tokens } from '../../core/domain/model-call.js';
import { usageOf } from './usage.js';

/** Adds up the turns of one call. Genkit's own `usage` is only the last turn's. */
export class Turns {
  private readonly tokens: Tokens = { input: 0, cached: 0, output: 0, reasoning: 0 };
  private estimated?: boolean;
  private latencyMs?: number;

  async take(request: GenerateRequest, ask: () => Promise<GenerateResponseData>): Promise<GenerateResponseData> {
    const start = performance.now();
    try {
      const response = await ask();
      const { tokens, estimated } = usageOf(request, response);
      for (const kind of Object.keys(tokens) as (keyof Tokens)[]) this.tokens[kind] += tokens[kind];
      this.estimated ||= estimated;
      return response;
    } finally {
      this.latencyMs = (this.latencyMs ?? 0) + performance.now() - start;
    }
  }

  /** Nothing, if no model was asked. */
  sum(model: string, success: boolean): ModelCall | undefined {
    const { tokens, estimated, latencyMs } = this;
    return latencyMs === undefined
      ? undefined
      : { model, success, tokens, estimated, latencyMs: Math.round(latencyMs) };
  }
}
