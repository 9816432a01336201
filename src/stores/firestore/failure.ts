import { HindsightError, type HindsightErrorCode, messageOf } from '../../core/errors.js';

/** gRPC's status codes, which the SDK puts in `error.code`. */
export const STATUS = {
  invalidArgument: 3,
  notFound: 5,
  alreadyExists: 6,
  permissionDenied: 7,
  resourceExhausted: 8,
  failedPrecondition: 9,
  aborted: 10,
  unauthenticated: 16,
} as const;

/** The auth library's errors have no status, or reach us as UNKNOWN or UNAVAILABLE with its text inside. */
const CREDENTIALS =
  /default credentials|GOOGLE_APPLICATION_CREDENTIALS|credential file|does not exist, or it is not a file|invalid_(grant|client|rapt)|unauthorized_client|client_email|private_key|DECODER routines|PEM routines/i;

/** With `preferRest`, the client gives every HTTP 400 one code, and only the text tells a failed precondition. */
const PRECONDITION =
  /FAILED_PRECONDITION|does not match the required base version|requires an? .{0,40}index|missing vector index|datastore mode/i;

const ADVICE = {
  credentials:
    'The credentials for Firestore are missing or wrong. Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a valid key file.',
  project: 'Firestore has no project. Pass `projectId` to the app, or set GOOGLE_CLOUD_PROJECT.',
  terminated: 'The Firestore client was terminated. Close Hindsight before you end the client.',
  access:
    'Firestore denied access. Check the project id, enable the Cloud Firestore API, and give the account roles/datastore.user.',
  index:
    "Firestore lacks an index. Add this package's firestore.indexes.json to your project, run `firebase deploy --only firestore:indexes`, and wait until the indexes are built.",
  database:
    'The project has no such Firestore database in Native mode. Check both ids, or run `gcloud firestore databases create --location=LOCATION`.',
  request: 'Firestore rejected the request. Check the project id, the database id and `collection`.',
  size: 'Firestore cannot store this batch. Keep a record under 1 MiB and a batch under 10 MiB.',
  quota: "Firestore is over a quota. Try again later, or check the project's quotas and billing.",
  network: 'Firestore did not answer. Check the network and the service, and try again.',
};

export function statusOf(error: unknown): unknown {
  const { code } = Object(error);
  const isBadRequest = code === STATUS.invalidArgument || code === 400;
  return isBadRequest && PRECONDITION.test(messageOf(error)) ? STATUS.failedPrecondition : code;
}

export function lacksIndex(error: unknown): boolean {
  return statusOf(error) === STATUS.failedPrecondition && /\bindex\b/i.test(messageOf(error));
}

/**
 * Turns a Firestore error into ours. Only a write can be rejected permanently: the same status from a read means a
 * misconfigured client.
 */
export function firestoreError(error: unknown, during: 'read' | 'write'): HindsightError {
  if (error instanceof HindsightError) return error;
  const [status, said] = [statusOf(error), messageOf(error)];
  const failure = (code: HindsightErrorCode, advice: string): HindsightError =>
    new HindsightError(code, `${advice} Firestore's client said: ${said}`, { cause: error });
  const isInvalid = status === STATUS.invalidArgument || /not a valid Firestore|not a valid resource path/.test(said);
  const advice = setUpAdvice(error);
  if (advice) return failure('store_misconfigured', advice);
  if (isInvalid && (during === 'read' || /\b(project|database) (id|name)\b/i.test(said)))
    return failure('store_misconfigured', ADVICE.request);
  const isExhausted = status === STATUS.resourceExhausted;
  if (during === 'write' && (isInvalid || (isExhausted && /larger than max|exceeds maximum size/i.test(said))))
    return failure('record_refused', ADVICE.size);
  return failure('store_unavailable', isExhausted ? ADVICE.quota : ADVICE.network);
}

function setUpAdvice(error: unknown): string | undefined {
  const [status, said] = [statusOf(error), messageOf(error)];
  if (status === STATUS.unauthenticated || CREDENTIALS.test(said)) return ADVICE.credentials;
  if (/detect a Project Id/i.test(said)) return ADVICE.project;
  if (/client has already been (terminated|closed)/.test(said)) return ADVICE.terminated;
  if (status === STATUS.permissionDenied) return ADVICE.access;
  if (lacksIndex(error)) return ADVICE.index;
  const isDatastore = status === STATUS.failedPrecondition && /datastore mode/i.test(said);
  return status === STATUS.notFound || isDatastore ? ADVICE.database : undefined;
}
