import type { CompareExecutor, CompareOptions, Comparison } from '../analysis/comparison/types.js';
import type { CategoryOptions } from '../core/domain/category.js';
import type { Facts, Memory, NestedFacts, Note, Outcome } from '../core/domain/memory.js';
import type { DefaultGoodOutcome } from '../core/domain/vocabulary.js';
import type { FactsSchema } from '../core/input/fact-schema.js';
import type { Executor, Finalize, HindsightFlowOptions, HindsightFlowResult, LadderResult } from '../decide/types.js';
import type { Assessment, AssessQuery } from '../evidence/assess.js';
import type { OutcomeReceipt, OutcomeReport } from '../memory/learning/outcomes.js';
import type { HindsightOptions } from './settings.js';

/** The settings whose literal types are inferred. */
type Worded =
  | 'rules'
  | 'triage'
  | 'adverseOutcomes'
  | 'goodOutcomes'
  | 'openOutcomes'
  | 'matures'
  | 'excludeFacts'
  | 'monitorFacts';

/**
 * The `categories` setting, written so that TypeScript infers each category's schema and words from it. The schema is
 * inferred apart from the rest, so that a function among the same category's settings can be typed by it.
 */
type Categories<Schemas, Words> = { [Name in keyof Schemas]: CategoryOptions<Schemas[Name]> } & {
  [Name in keyof Words]: { [Setting in keyof Words[Name] & Worded]?: Words[Name][Setting] };
};

export type TypedOptions<Schemas, Words> = Omit<HindsightOptions, 'categories'> & {
  categories: Categories<Schemas, Words>;
};

/** What an instance's types know of its categories. */
export interface Declared {
  schemas: unknown;
  words: unknown;
}

/** `unknown` for a name that is only known to be a string. */
type At<T, Key> = string extends Key ? unknown : Key extends keyof T ? T[Key] : unknown;
type SchemaOf<D extends Declared, Name> = At<D['schemas'], Name>;
type WordsIn<List> = List extends readonly (infer Word extends string)[] ? Word : never;
type Setting<D extends Declared, Name, Key> = At<At<D['words'], Name>, Key>;

/** The facts that a call may give. */
export type GivenFacts<D extends Declared, Name> =
  SchemaOf<D, Name> extends FactsSchema<infer Input> ? Input : NestedFacts;

/** Refuses a key that `Given` lacks. TypeScript does that by itself for an argument, but not for what a function returns. */
export type NoOthers<T, Given> = T extends Date | readonly unknown[]
  ? unknown
  : T extends object
    ? { [Key in keyof T]: string extends keyof Given ? unknown : NoOthersAt<T[Key], Given, Key> }
    : unknown;

type NoOthersAt<T, Given, Key> = Given extends unknown
  ? Key extends keyof Given
    ? NoOthers<T, Given[Key]>
    : never
  : never;

/** The facts that an executor gets. */
export type RunFacts<D extends Declared, Name> =
  SchemaOf<D, Name> extends FactsSchema<unknown, infer Output> ? Without<Output, HiddenFacts<D, Name>> : Facts;

type HiddenFacts<D extends Declared, Name> =
  WordsIn<Setting<D, Name, 'excludeFacts'>> | keyof Setting<D, Name, 'monitorFacts'>;

type Under<Path, Key> = Path extends `${Key & string}.${infer Rest}` ? Rest : never;

type Without<T, Path> = string extends Path
  ? T
  : [Path] extends [never]
    ? T
    : T extends Date | readonly unknown[]
      ? T
      : T extends object
        ? { [Key in keyof T as Exclude<Key, Path>]: Without<T[Key], Path | Under<Path, Key>> }
        : T;

type Labels<D extends Declared, Name> =
  | WordsIn<Setting<D, Name, 'adverseOutcomes'>>
  | WordsIn<Setting<D, Name, 'openOutcomes'>>
  | (unknown extends Setting<D, Name, 'goodOutcomes'> ? DefaultGoodOutcome : WordsIn<Setting<D, Name, 'goodOutcomes'>>)
  | WordsIn<[At<Setting<D, Name, 'matures'>, 'as'>]>;

/** A label that is written out must be one of the category's, in any letter case. A `string` is checked at run time. */
type KnownLabel<D extends Declared, Name, Label extends string> = string extends Label
  ? Label
  : [WordsIn<Setting<D, Name, 'adverseOutcomes'>>] extends [never]
    ? Label
    : Lowercase<Label> extends Lowercase<Labels<D, Name>>
      ? Label
      : Labels<D, Name>;

/** Settings that are only known to be `CategoryOptions` say nothing either way. */
type HasLadder<Words> = Words extends { triage: infer Triage }
  ? CategoryOptions['triage'] extends Triage | undefined
    ? false
    : HasLadder<Omit<Words, 'triage'>> | (Triage extends false | undefined ? false : true)
  : 'rules' extends keyof Words
    ? true
    : false;

/** `result` is optional in a category that is known to have rules or triage. */
export type RunResult<D extends Declared, Name, T> =
  true extends HasLadder<At<D['words'], Name>> ? LadderResult<T> : HindsightFlowResult<T>;

/** A call's options, with the facts of the category that it names. */
type InCategory<Options, D extends Declared, Name> = Omit<Options, 'category' | 'facts'> & {
  category: Name;
  facts?: GivenFacts<D, Name>;
};

type TypedNote<D extends Declared, Name, Label extends string> = InCategory<Omit<Note, 'outcome'>, D, Name> & {
  outcome?: Omit<Outcome, 'label'> & { label?: KnownLabel<D, Name, Label> };
};

type TypedReport<D extends Declared, Name, Label extends string> = Omit<OutcomeReport, 'category' | 'label'> & {
  category: Name;
  label?: KnownLabel<D, Name, Label> | null;
};

/** The calls that an instance's categories type. */
export interface TypedCalls<D extends Declared> {
  /** For the compiler alone. It is never set. */
  readonly '~declared'?: D;
  /** `runWithHindsight`, on this instance. */
  run<T, Name extends string = string>(
    options: InCategory<HindsightFlowOptions, D, Name>,
    executor: Executor<T, RunFacts<D, Name>>,
    finalize?: Finalize<T>,
  ): Promise<RunResult<D, Name, T>>;
  /**
   * Decides past cases again with a candidate, using only what was known then, and reports what changes. It writes
   * nothing.
   */
  compare<T, Name extends string = string>(
    options: Omit<CompareOptions, 'category'> & { category: Name },
    executor: CompareExecutor<T, RunFacts<D, Name>>,
    finalize?: Finalize<T>,
  ): Promise<Comparison>;
  /** A case's risk estimate, links and base rate. It writes no memory and calls no model. */
  assess<Name extends string>(query: InCategory<AssessQuery, D, Name> & { facts: unknown }): Promise<Assessment>;
  /** Stores a note. The same id in a scope replaces it. */
  retain<Name extends string, Label extends string>(note: TypedNote<D, Name, Label>): Promise<Memory>;
  /**
   * Records the outcome of a run or a note. The latest applies, and all are kept. `null` withdraws a label or a
   * verdict.
   */
  recordOutcome<Name extends string, Label extends string>(
    outcome: TypedReport<D, Name, Label>,
  ): Promise<OutcomeReceipt>;
}

export type DeclaredBy<Instance> = '~declared' extends keyof Instance
  ? NonNullable<Instance['~declared']> extends infer D extends Declared
    ? D
    : Declared
  : Declared;
