/**
 * What is both in Gemini's Schema (cloud.google.com/vertex-ai/docs/reference/rest/v1beta1/FunctionDeclaration) and in
 * OpenAI's strict subset (platform.openai.com/docs/guides/structured-outputs). Only the second has `additionalProperties`,
 * and there it must be false.
 */
const KEYWORDS = ['type', 'description', 'enum', 'properties', 'required', 'items'];
const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object'];

/** Every way in which a tool's parameters fall outside what the provider documents. */
export function schemaProblems(schema, provider = 'openai', at = 'parameters') {
  const known = provider === 'gemini' ? KEYWORDS : [...KEYWORDS, 'additionalProperties'];
  const type = typeof schema?.type === 'string' ? schema.type.toLowerCase() : undefined;
  if (!TYPES.includes(type)) return [`${at} has no single type`];
  const names = Object.keys(schema.properties ?? {});
  const problems = [
    ...Object.keys(schema).map((key) => !known.includes(key) && `has ${key}`),
    ...names.map((name) => !/^[A-Za-z_]\w{0,63}$/.test(name) && `has the name ${name}`),
    ...(schema.required ?? []).map((name) => !names.includes(name) && `requires the absent ${name}`),
    schema.enum?.some((value) => typeof value !== 'string') && 'has an enum that is not of text',
    type === 'object' && names.length === 0 && 'has no properties',
    type === 'object' && provider === 'openai' && schema.additionalProperties !== false && 'is open',
  ];
  return [
    ...problems.filter(Boolean).map((problem) => `${at} ${problem}`),
    ...names.flatMap((name) => schemaProblems(schema.properties[name], provider, `${at}.${name}`)),
    ...(type === 'array' ? schemaProblems(schema.items, provider, `${at}[]`) : []),
  ];
}
