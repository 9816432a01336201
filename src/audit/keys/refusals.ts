import { HindsightError } from '../../core/errors.js';

const IF_LOST = 'If it is lost, run: genkitx-hindsight rekey --lost --by NAME';

export function noSecret(): HindsightError {
  return new HindsightError(
    'invalid_argument',
    'Firestore and Postgres need a secret. Set HINDSIGHT_SECRET to the output of: openssl rand -hex 32. For records from a local store, set it to the text of that store\'s ".key" file.',
  );
}

export function notItsSecret(given: boolean, inFile: boolean): HindsightError {
  const cause = given
    ? 'This store is signed with another secret.'
    : 'This store is signed, and this process has no secret for it.';
  const cure = inFile
    ? 'Put the ".key" file of the local store that made it beside this store\'s file, or set HINDSIGHT_SECRET to its text.'
    : "Set HINDSIGHT_SECRET to the app's secret. To replace that, pass secret: [newer, older].";
  return new HindsightError('invalid_argument', `${cause} ${cure} ${IF_LOST}`);
}

export function foreignArchive(): HindsightError {
  return new HindsightError(
    'invalid_argument',
    "The archive is signed with another secret than this store. Pass a config with secret: [the store's, the archive's], or import it into a new store.",
  );
}
