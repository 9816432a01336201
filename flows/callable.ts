import type { Flow, z } from 'genkit';

/** A Genkit flow, by the types of its input, its output and its chunks. */
export type Callable<Input extends z.ZodTypeAny, Output, Chunk = unknown> = Flow<
  z.ZodType<z.input<Input>>,
  z.ZodType<Output>,
  z.ZodType<Chunk>
>;
