import { HindsightError, type HindsightErrorCode, messageOf } from '../../core/errors.js';

const DAMAGED =
  'is damaged, or is not a Hindsight store. It was left as it is: restore it from a backup, or use another path';

const LOCKED = /SQLITE_(BUSY|LOCKED)|is locked/;

/** Matched against both the code and the message, because libsql gives some failures only a message. */
const CAUSES: [RegExp, HindsightErrorCode, string][] = [
  [/SQLITE_FULL|ENOSPC|EDQUOT|disk is full/, 'store_full', 'cannot grow, because its disk is full. Free some space'],
  [/SQLITE_(CORRUPT|NOTADB)|malformed|not a database|no such table|SyntaxError/, 'store_damaged', DAMAGED],
  [LOCKED, 'store_unavailable', 'is locked by another process. End its transaction, and try again'],
  [
    /SQLITE_IOERR|I\/O error/,
    'store_unavailable',
    'could not be read or written. Check that its disk works and is not full',
  ],
  [
    /SQLITE_(CANTOPEN|READONLY|PERM)|Unable to open|E(ACCES|PERM|ROFS|NOTDIR|ISDIR|EXIST|NOENT)/,
    'store_misconfigured',
    'cannot be opened for writing. Name a file in a folder that this user may write to',
  ],
];

export function isLocked(error: unknown): boolean {
  return LOCKED.test(`${Object(error).code} ${messageOf(error)}`);
}

export function damaged(path: string): HindsightError {
  return new HindsightError('store_damaged', `The store ${path} ${DAMAGED}.`);
}

/** What SQLite or the file system threw, as an error that names the file, the cause and the cure. */
export function sqliteError(path: string, cause: unknown): HindsightError {
  if (cause instanceof HindsightError) return cause;
  const { code, name } = cause as NodeJS.ErrnoException;
  const said = `${code} ${name} ${messageOf(cause)}`;
  const [, kind = 'store_unavailable', what = 'failed'] = CAUSES.find(([pattern]) => pattern.test(said)) ?? [];
  // A JSON parser's message quotes the text that it choked on.
  const detail = name === 'SyntaxError' ? 'a record is not JSON' : messageOf(cause);
  return new HindsightError(kind, `The store ${path} ${what} (${detail}).`, { cause });
}
