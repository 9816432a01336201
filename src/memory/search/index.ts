// All that the rest of the package may use of search. Only the stores know the index itself.

export { addEnded } from './block-outcomes.js';
export { candidateQuery, earliestTime, type SearchRequest } from './candidate-query.js';
export { falseMatches, passes, probeFor } from './collisions.js';
export { packVector, spaceOf, unitVector } from './index/vectors.js';
export { TWIN } from './precedents.js';
export { foundKeys } from './rank.js';
export { factEffect } from './signals/fact-weights.js';
export { analyse } from './text/analyse.js';
export { statementIn } from './text/changes.js';
export { caseText, isCurrent, searchEntry, withEnding } from './text/entry.js';
export { decisionLabel, eventLabel, judges, wordHash } from './text/features.js';
export { analyseQuery, factFeatures, isFollowUp } from './text/query.js';
export { VAGUE_TERMS } from './text/stop-words.js';
