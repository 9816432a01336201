import { hasFacts, type Memory, NO_TEXT } from '../../core/domain/memory.js';

/** The filler words of an answer that only spells out a decision. */
const FRAME = 'decision decided action verdict result confidence confidencescore score is of and the a null';
/** A longer text is assumed not to be a mere repetition. */
const LONGEST_REPEAT = 8000;

function wordsOf(text: string): string[] {
  return (
    text
      .replace(/(?<=\d),(?=\d{3})/g, '')
      .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')
      .toLowerCase()
      .match(/\p{L}+|\d+(?:\.\d+)?/gu) ?? []
  );
}

/** What a memory's request, or its note, and its response say beyond its own fields and this case's request. */
export function freshText(memory: Memory, asked?: string): { said?: string; response?: string } {
  const { facts = {}, decision, confidenceScore, response } = memory;
  const said = memory.request ?? memory.text;
  if (!hasFacts(facts) && decision === undefined) return { said, response };
  const fields = `${Object.entries(facts).flat(2).join(' ')} ${decision ?? ''} ${confidenceScore ?? ''} ${FRAME}`;
  const known = new Set(wordsOf(fields));
  // "Approved." repeats the decision "approve".
  for (const word of wordsOf(decision ?? '')) known.add(`${word}d`).add(`${word}ed`);
  const isKnown = (text: string): boolean =>
    text.length <= LONGEST_REPEAT && wordsOf(text).every((word) => known.has(word));

  const sameForm = (): boolean => {
    if (said.length > LONGEST_REPEAT) return false;
    const words = wordsOf(said);
    const rest = words.filter((word) => !known.has(word));
    if (rest.length === words.length) return false;
    const own = new Set(wordsOf(asked?.slice(0, LONGEST_REPEAT) ?? ''));
    return rest.every((word) => own.has(word));
  };
  const isFiller = hasFacts(facts) && (said === NO_TEXT || said === asked || sameForm());
  return {
    said: isFiller ? undefined : said,
    response: response !== undefined && decision !== undefined && isKnown(response) ? undefined : response,
  };
}
