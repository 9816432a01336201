import type { GenerateRequest, Part } from 'genkit';

type Scrub = (text: string) => string;

function scrubbedValue<T>(value: T, scrub: Scrub): T {
  const json = JSON.stringify(value);
  const left = json && scrub(json);
  return left === json ? value : JSON.parse(left);
}

function scrubbedPart(part: Part, scrub: Scrub): Part {
  const { text, data, toolRequest, toolResponse, metadata } = part;
  // The output's schema names fields, and holds no one's facts.
  if (metadata?.purpose === 'output') return part;
  // Some providers refuse an empty part.
  if (text) return { ...part, text: scrub(text) || '(left out)' };
  if (toolRequest) return { ...part, toolRequest: { ...toolRequest, input: scrubbedValue(toolRequest.input, scrub) } };
  if (toolResponse) {
    const output = scrubbedValue(toolResponse.output, scrub);
    const content = toolResponse.content?.map((each) => scrubbedPart(each, scrub));
    return { ...part, toolResponse: { ...toolResponse, output, ...(content && { content }) } };
  }
  return data === undefined ? part : { ...part, data: scrubbedValue(data, scrub) };
}

/** A copy of a request without the fields that a category hides. The caller's messages stay as they are. */
export function scrubbedRequest(request: GenerateRequest, scrub: Scrub): GenerateRequest {
  const docs = request.docs?.map(({ content, metadata }) => ({
    content: content.map((part) => scrubbedPart(part, scrub) as typeof part),
    ...(metadata && { metadata: scrubbedValue(metadata, scrub) }),
  }));
  const messages = request.messages.map((message) => ({
    ...message,
    content: message.content.map((part) => scrubbedPart(part, scrub)),
  }));
  return { ...request, messages, ...(docs && { docs }) };
}
