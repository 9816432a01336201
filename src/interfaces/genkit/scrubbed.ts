import type { GenerateRequest, Part } from 'genkit';
import type { Category } from '../../core/runtime.js';
import { scrubbed } from '../../memory/scrubbed.js';

function scrubbedPart(part: Part, category: Category): Part {
  const { text, data, toolRequest, toolResponse, metadata } = part;
  // The output's schema names fields, and holds no one's facts.
  if (metadata?.purpose === 'output') return part;
  // Some providers refuse an empty part.
  if (text) return { ...part, text: category.scrub(text) || '(left out)' };
  if (toolRequest) return { ...part, toolRequest: { ...toolRequest, input: scrubbed(toolRequest.input, category) } };
  if (toolResponse) {
    const output = scrubbed(toolResponse.output, category);
    const content = toolResponse.content?.map((each) => scrubbedPart(each, category));
    return { ...part, toolResponse: { ...toolResponse, output, ...(content && { content }) } };
  }
  return data === undefined ? part : { ...part, data: scrubbed(data, category) };
}

/** A copy of a request without the fields that a category hides. The caller's messages stay as they are. */
export function scrubbedRequest(request: GenerateRequest, category: Category): GenerateRequest {
  const docs = request.docs?.map(({ content, metadata }) => ({
    content: content.map((part) => scrubbedPart(part, category) as typeof part),
    ...(metadata && { metadata: scrubbed(metadata, category) }),
  }));
  const messages = request.messages.map((message) => ({
    ...message,
    content: message.content.map((part) => scrubbedPart(part, category)),
  }));
  return { ...request, messages, ...(docs && { docs }) };
}
