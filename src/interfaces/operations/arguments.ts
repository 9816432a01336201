import { z } from 'zod';
import { nearMiss, optionMeant } from '../../core/input/spelling.js';
import { parseRequest } from './size.js';

/** These arguments narrow a call's scope, so they are never silently ignored. */
const NARROWING = ['tenantId', 'userId', 'subjectId', 'caseId', 'category'];
const JSON_TEXT = /^\s*(?:[[{]|(?:-?\d+(?:\.\d+)?|true|false|null)\s*$)/;

/** Coerces a model's arguments to the schema's types, and lists those that its client added for itself. */
export function coerceArguments(schema: z.AnyZodObject, given: object): { taken: object; ignored: string[] } {
  const shape: z.ZodRawShape = schema.shape;
  const known = [...Object.keys(shape), ...Object.values(shape).flatMap((field) => Object.keys(shapeOf(field) ?? {}))];
  // A misspelt or misplaced argument stays, for the schema to refuse.
  const isMeant = (name: string): boolean =>
    known.includes(name) || Boolean(nearMiss(name, known) ?? optionMeant(name, NARROWING));
  const sent = Object.entries(given);
  return {
    taken: fieldsAsMeant(shape, Object.fromEntries(sent.filter(([name]) => isMeant(name)))),
    ignored: sent.map(([name]) => name).filter((name) => !isMeant(name)),
  };
}

function shapeOf(field: z.ZodTypeAny): z.ZodRawShape | undefined {
  if (field instanceof z.ZodOptional) return shapeOf(field.unwrap());
  return field instanceof z.ZodObject ? field.shape : undefined;
}

function fieldsAsMeant(shape: z.ZodRawShape, given: object): object {
  const fieldOf = (name: string): z.ZodTypeAny | undefined => (Object.hasOwn(shape, name) ? shape[name] : undefined);
  const fields = Object.entries(given).map(([name, value]) => [name, valueAsMeant(fieldOf(name), value)] as const);
  // Strict clients send null for all that they leave out. So a null label beside a verdict withdraws nothing.
  const mayWithdraw = fields.every(([name, value]) => value === null || !fieldOf(name)?.isNullable());
  return Object.fromEntries(
    fields.filter(([name, value]) => value !== null || (mayWithdraw && fieldOf(name)?.isNullable())),
  );
}

function valueAsMeant(field: z.ZodTypeAny | undefined, value: unknown): unknown {
  if (!field || value === null) return value;
  const fits = field.safeParse(value).success;
  // A larger number has lost digits, and would name another case.
  if (!fits && Number.isSafeInteger(value)) return field.safeParse(`${value}`).success ? `${value}` : value;
  const parsed =
    !fits && typeof value === 'string' && JSON_TEXT.test(value) ? parseRequest(value, 'An argument') : value;
  const shape = shapeOf(field);
  const isObject = typeof parsed === 'object' && parsed !== null && !Array.isArray(parsed);
  return shape && isObject ? fieldsAsMeant(shape, parsed) : parsed;
}
