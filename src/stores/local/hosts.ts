import { HindsightError } from '../../core/errors.js';
import { invalid } from '../../core/input/schema.js';

/** The hosts whose disk goes when an instance does, by a variable that each sets. */
const HOSTS: Record<string, string> = {
  FUNCTION_TARGET: 'Cloud Functions',
  K_SERVICE: 'Cloud Run',
  CLOUD_RUN_JOB: 'Cloud Run',
  CLOUD_RUN_WORKER_POOL: 'Cloud Run',
  GAE_SERVICE: 'App Engine',
  GAE_INSTANCE: 'App Engine',
  GAE_ENV: 'App Engine',
  VERCEL: 'Vercel',
  NETLIFY: 'Netlify',
  AWS_LAMBDA_FUNCTION_NAME: 'AWS Lambda',
  ECS_CONTAINER_METADATA_URI_V4: 'Amazon ECS',
  ECS_CONTAINER_METADATA_URI: 'Amazon ECS',
  FUNCTIONS_WORKER_RUNTIME: 'Azure Functions',
  FUNCTIONS_EXTENSION_VERSION: 'Azure Functions',
  CONTAINER_APP_NAME: 'Azure Container Apps',
  CONTAINER_APP_JOB_NAME: 'Azure Container Apps',
  DYNO: 'Heroku',
  RENDER: 'Render',
  FLY_MACHINE_ID: 'Fly.io',
  RAILWAY_REPLICA_ID: 'Railway',
};

/** Those that freeze an instance between requests. On the others, a process runs until it is stopped. */
const FREEZING = ['Cloud Functions', 'App Engine', 'Vercel', 'Netlify', 'AWS Lambda', 'Azure Functions'];

/** An emulator counts, so that a program behaves on it as it will when deployed. Cloud Run's jobs are never frozen. */
export function isShortLived({ env }: NodeJS.Process = process): boolean {
  if (env.K_SERVICE || env.FUNCTIONS_EMULATOR === 'true') return true;
  return Object.entries(HOSTS).some(([name, host]) => env[name] && FREEZING.includes(host));
}

/** These tools set a host's variables on a developer's own machine. */
function isEmulated({ env }: NodeJS.Process = process): boolean {
  return (
    env.FUNCTIONS_EMULATOR === 'true' ||
    env.NETLIFY_DEV === 'true' ||
    env.VERCEL_ENV === 'development' ||
    (env.AZURE_FUNCTIONS_ENVIRONMENT === 'Development' && !env.WEBSITE_SITE_NAME)
  );
}

export interface Disk {
  volatile: boolean;
  /** Throws where the disk vanishes and the user has not said so. */
  checkAsPrimary(): void;
}

/** What is known of this machine's disk: from the option, or else HINDSIGHT_VOLATILE, or else the host. */
export function detectDisk(volatile: boolean | undefined = volatileInEnvironment()): Disk {
  const [variable, host] = Object.entries(HOSTS).find(([name]) => process.env[name]) ?? [];
  const vanishes = host !== undefined && !isEmulated();
  return {
    volatile: volatile ?? vanishes,
    checkAsPrimary(): void {
      if (volatile !== undefined || !vanishes) return;
      throw new HindsightError(
        'store_misconfigured',
        `On ${host} (${variable} is set), a local file is lost when the instance stops. Set HINDSIGHT_STORE to a firestore:// or postgres:// URL. To keep the file, pass localStore({ volatile }) or set HINDSIGHT_VOLATILE: false if its disk lasts, or true to accept the loss.`,
      );
    },
  };
}

function volatileInEnvironment(): boolean | undefined {
  const given = process.env.HINDSIGHT_VOLATILE;
  if (!given) return undefined;
  if (given === 'true' || given === 'false') return given === 'true';
  throw invalid('HINDSIGHT_VOLATILE', 'true or false', given);
}
