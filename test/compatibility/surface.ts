import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

/** A store's arguments are the package's own, so only the names of its methods are promised. */
const OPAQUE = ['Store', 'MemoryStore', 'RecallServer'];
/** A program only hands these back, and never makes one. */
const HANDLES = ['/Hindsight', '/Router'];
const LEAF = ~(ts.TypeFlags.Object | ts.TypeFlags.Intersection);

/**
 * What the types of a checkout promise, one line for each promise, so that a later release must have every line.
 * `takes` is a value that a program may pass, `gives` one that it may get, and `always` a field that is never absent.
 * `needs` is a field or an argument that it must pass.
 */
export function surfaceOf(root: string): string[] {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), (path) => readFileSync(path, 'utf8'));
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const entries = Object.entries(options.paths).map(([name, [path]]) => [name, join(root, path)]);
  const program = ts.createProgram(
    entries.map(([, path]) => path),
    options,
  );
  const checker = program.getTypeChecker();
  const exported = entries.flatMap(([entry, path]) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path))).map((alias) => ({
      name: `${entry.replace('genkitx-hindsight', '')}/${alias.name}`,
      symbol: alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias,
    })),
  );
  const names = new Map(exported.map(({ name, symbol }) => [symbol, name]));
  const isOwn = (symbol) =>
    symbol.declarations?.some((each) => each.getSourceFile().fileName.startsWith(`${root}/src/`));
  const lines = new Set<string>();
  const walked = new Set<string>();

  // `shared` has the fields of every member of a union. Nobody needs one that only a new member has.
  function walk(type, path, way, depth, shared?) {
    // A type parameter also stands for its default and its bound.
    if (type.isTypeParameter() && depth < 6)
      for (const each of [type.getDefault(), type.getConstraint()]) if (each) walk(each, path, way, depth + 1);
    if (type.isUnion() || type.flags & LEAF) {
      const objects = type.isUnion() ? type.types.filter((each) => each.flags & ts.TypeFlags.Object) : [];
      const isTagged = objects.length > 1 && objects.every((each) => each.getProperty('type'));
      const common = isTagged
        ? checker
            .getNonNullableType(type)
            .getProperties()
            .map(({ name }) => name)
        : undefined;
      for (const each of type.isUnion() ? type.types : [type]) {
        // An optional field has a line of its own, and `false` comes with `true`.
        if (each.flags & ts.TypeFlags.Undefined || each === checker.getFalseType()) continue;
        if (each.flags & LEAF) lines.add(`${way} ${path} = ${checker.typeToString(each)}`);
        if (!(each.flags & LEAF) || (each !== type && each.isTypeParameter())) walk(each, path, way, depth, common);
      }
      return;
    }
    if (checker.isArrayType(type) || checker.isTupleType(type) || type.symbol?.name === 'Promise') {
      const step = type.symbol?.name === 'Promise' ? '' : '[]';
      for (const item of checker.getTypeArguments(type)) walk(item, path + step, way, depth);
      return;
    }
    // Whoever is given `A & B` is given an `A`.
    for (const part of way === 'gives' && type.isIntersection() ? type.types : [])
      if (names.has(part.symbol) || part.symbol?.name === 'GenerateMiddleware') walk(part, path, way, depth);
    const name = names.get(type.symbol);
    if (name && name !== path) {
      lines.add(`${way} ${path} = ${name}`);
      if (way === 'takes' && HANDLES.includes(name)) return;
      if (walked.size < walked.add(`${way} ${name}`).size) walk(type, name, way, 0);
    } else if (type.symbol && !/^__/.test(type.symbol.name) && !isOwn(type.symbol)) {
      lines.add(`${way} ${path} = ${type.symbol.name}`);
    } else if (depth < 6) members(type, path, way, depth + 1, shared);
  }

  function members(type, path, way, depth, shared) {
    const member = (symbol, at, own, optional) => {
      lines.add(`${own} ${at}`);
      if (!optional) lines.add(`${own === 'takes' ? 'needs' : 'always'} ${at}`);
      if (!OPAQUE.includes(type.symbol?.name)) walk(checker.getTypeOfSymbol(symbol), at, own, depth);
    };
    for (const field of type.getProperties().filter(isOwn)) {
      member(
        field,
        `${path}.${field.name}`,
        way,
        field.flags & ts.SymbolFlags.Optional || (way === 'takes' && shared?.includes(field.name) === false),
      );
    }
    if (type.getStringIndexType()) walk(type.getStringIndexType(), `${path}.*`, way, depth);
    const calls = [...type.getCallSignatures(), ...type.getConstructSignatures()];
    for (const call of calls) {
      const opposite = way === 'gives' ? 'takes' : 'gives';
      call.parameters.forEach((each, i) => {
        member(
          each,
          `${path}(${i})`,
          opposite,
          calls.some(({ minArgumentCount }) => i >= minArgumentCount),
        );
      });
      walk(call.getReturnType(), `${path}()`, way, depth);
    }
  }

  for (const { name, symbol } of exported) {
    lines.add(`exports ${name}`);
    if (symbol.flags & ts.SymbolFlags.Value) walk(checker.getTypeOfSymbol(symbol), name, 'gives', 0);
    else if (walked.size < walked.add(`gives ${name}`).size)
      walk(checker.getDeclaredTypeOfSymbol(symbol), name, 'gives', 0);
  }
  return [...lines].sort();
}

/** The released promises that are gone, and what a program must newly pass where it passed something before. */
export function breaks(released: string[], current: string[]): string[] {
  const [before, now] = [new Set(released), new Set(current)];
  const lost = released.filter((line) => !line.startsWith('needs ') && !now.has(line));
  const wasCalled = (line) => {
    const parent = line.slice('needs '.length).replace(/(?:\.\w+|\(\d\))$/, '');
    const known = released.map((each) => each.replace(/^\w+ /, ''));
    return known.some((each) => each.startsWith(`${parent}.`) || each.startsWith(`${parent}(`));
  };
  return [...lost, ...current.filter((line) => line.startsWith('needs ') && !before.has(line) && wasCalled(line))];
}
