/** The rooms of src/, and what each may import of the others. A new room can import nothing until it is listed. */
const imports = {
  core: [],
  stores: ['core', 'memory/search', 'memory/outcome-event.ts', 'memory/records.ts', 'memory/learning/upgrade.ts'],
  memory: ['core', 'evidence'],
  evidence: ['core', 'memory'],
  audit: ['core'],
  routing: ['core', 'memory/search'],
  decide: ['core', 'memory', 'evidence', 'audit'],
  analysis: ['core', 'memory', 'evidence', 'audit', 'routing', 'decide', 'files/reading', 'instance', 'testing'],
  files: ['core', 'stores', 'memory', 'evidence/risk/model', 'audit'],
  instance: [
    'core',
    'stores',
    'memory',
    'evidence',
    'audit',
    'routing',
    'decide',
    'analysis/(comparison|monitoring|reports)',
  ],
  interfaces: ['core', 'stores', 'memory', 'evidence', 'audit', 'routing', 'decide', 'analysis', 'files', 'instance'],
  testing: ['core', 'stores', 'memory/search', 'memory/records.ts'],
};

/** The only folder of src/ that may import each package. */
const owners = {
  'commander|cli-progress': 'interfaces/cli',
  libsql: 'stores/local',
  'firebase-admin|@google-cloud': 'stores/firestore',
  'd3-(scale|shape)': 'interfaces/dashboard',
  'hono|@hono': 'interfaces/(dashboard|http|servers)',
  '@modelcontextprotocol': 'interfaces/servers',
  'zod|zod-to-json-schema': 'interfaces/operations',
  '@vectorize-io': 'memory/vectorize',
  pg: 'stores/postgres',
  'genkit|genkitx-[^/]+|@genkit-ai': 'interfaces/genkit',
};

const rule = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    rule('no-cycles', {}, { circular: true }),
    rule('every-import-resolves', {}, { couldNotResolve: true }),
    ...Object.entries(imports).map(([folder, allowed]) =>
      rule(
        `layer-${folder}`,
        { path: `^src/${folder}/` },
        { path: '^src/', pathNot: `^src/(${[folder, ...allowed].join('|')})(/|$)` },
      ),
    ),
    rule(
      'search-stands-alone',
      { path: '^src/memory/search/' },
      { path: '^src/', pathNot: '^src/(core|memory/search)/' },
    ),
    rule(
      'only-stores-know-the-index',
      { path: '^src/', pathNot: '^src/(memory/search|stores)/' },
      { path: '^src/memory/search/', pathNot: '^src/memory/search/index\\.ts$' },
    ),
    rule('only-assistants-read-evidence', { path: '^src/memory/(?!assistants/)' }, { path: '^src/evidence/' }),
    rule(
      'folder-is-listed',
      { path: '^src/([^/]+)/', pathNot: `^src/(${Object.keys(imports).join('|')})/` },
      { path: '^src/', pathNot: '^src/$1/' },
    ),
    ...Object.entries(owners).map(([packages, folder]) =>
      rule(
        `dependency-of-${folder}`,
        { path: '^src/', pathNot: `^src/${folder}/` },
        { path: `node_modules/(${packages})/` },
      ),
    ),
    rule(
      'search-does-no-io',
      { path: '^src/memory/search/' },
      { dependencyTypes: ['core'], path: '^(node:)?(fs|net|tls|dns|dgram|http|https|http2|child_process)(/|$)' },
    ),
    rule('package-stands-alone', { path: '^src/' }, { path: '^(flows|bench|scripts|test)/' }),
    rule(
      'package-declares-its-dependencies',
      { path: '^src/' },
      {
        dependencyTypes: ['npm-dev', 'npm-no-pkg', 'npm-unknown'],
        dependencyTypesNot: ['npm-peer'],
        // scripts/build.ts puts these inside the package.
        pathNot:
          'node_modules/(cockatiel|@opentelemetry/api|hono|@hono|d3-[^/]+|@modelcontextprotocol|zod[^/]*|commander|cli-progress|csv-[^/]+|read-excel-file|fflate|escalade|lru-cache|porter2|safe-stable-stringify|@types)/',
      },
    ),
    rule(
      'flows-import-the-package-by-name',
      { path: '^flows/' },
      { path: '^src/', dependencyTypesNot: ['aliased-tsconfig-paths'] },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
