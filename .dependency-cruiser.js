/** The folders of src/ that each folder may import. A new folder can import nothing until it is listed. */
const imports = {
  // For one type: the store port hands a partition's index to a ranker.
  core: ['search/index'],
  search: ['core'],
  cases: ['core'],
  stores: ['core', 'search'],
  embedders: ['core'],
  memory: ['core', 'search'],
  checks: ['core', 'search', 'learning'],
  learning: ['core', 'search', 'memory'],
  risk: ['core'],
  evidence: ['core', 'risk', 'search', 'memory', 'learning'],
  assistants: ['core', 'search', 'memory', 'evidence'],
  audit: ['core'],
  monitoring: ['core', 'search', 'memory', 'risk', 'evidence'],
  routing: ['core', 'search'],
  reports: ['core', 'search', 'memory', 'learning', 'assistants', 'audit', 'monitoring'],
  run: ['core', 'memory', 'evidence', 'checks', 'learning', 'audit'],
  instance: [
    'core',
    'stores',
    'embedders',
    'memory',
    'evidence',
    'learning',
    'assistants',
    'audit',
    'routing',
    'reports',
    'monitoring',
    'run',
  ],
  backtest: ['core', 'cases', 'risk', 'evidence', 'run', 'instance', 'testing'],
  dashboard: [
    'core',
    'http',
    'memory',
    'learning',
    'evidence',
    'assistants',
    'audit',
    'routing',
    'monitoring',
    'reports',
    'instance',
  ],
  http: ['core'],
  operations: ['core', 'memory', 'monitoring', 'run', 'instance'],
  servers: ['core', 'http', 'instance', 'operations'],
  transfer: ['core', 'cases', 'risk', 'stores', 'memory', 'learning', 'audit'],
  cli: [
    'core',
    'monitoring',
    'cases',
    'evidence',
    'risk',
    'stores',
    'memory',
    'audit',
    'instance',
    'backtest',
    'transfer',
    'operations',
    'servers',
    'reports',
    'routing',
    'learning',
    'assistants',
    'dashboard',
  ],
  vectorize: ['core', 'memory', 'assistants'],
  genkit: ['core', 'memory', 'evidence', 'checks', 'run', 'instance', 'routing', 'operations'],
  testing: ['core', 'search', 'stores'],
};

/** The only folder of src/ that may import each package. */
const owners = {
  'commander|cli-progress': 'cli',
  libsql: 'stores/local',
  'firebase-admin|@google-cloud': 'stores/firestore',
  'd3-[^/]+': 'dashboard',
  'hono|@hono': '(dashboard|http|servers)',
  '@modelcontextprotocol': 'servers',
  'zod|zod-to-json-schema': 'operations',
  '@vectorize-io': 'vectorize',
  pg: 'stores/postgres',
  'genkit|genkitx-[^/]+|@genkit-ai': 'genkit',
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
        { path: '^src/', pathNot: `^src/(${[folder, ...allowed].join('|')})/` },
      ),
    ),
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
      { path: '^src/search/' },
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
          'node_modules/(cockatiel|@opentelemetry/api|hono|@hono|d3-[^/]+|@modelcontextprotocol|zod[^/]*|commander|cli-progress|csv-[^/]+|read-excel-file|fflate|@types)/',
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
