/** The lesson of each issue code. In the package's own words, because any user's next request in the category reads them. */
export const IMPROVEMENTS: Record<string, string> = {
  low_confidence: 'An answer had low confidence. Weigh the decisive facts one by one, and name any that are missing.',
  hedging: 'An answer hedged. Commit to a decision, or say exactly which information would settle it.',
  inconsistent: 'One case got two different decisions. Decide like cases alike, or say what has changed.',
  overconfident: 'Answers have been right less often than their confidence claimed. Doubt the easy reading.',
  no_specific_reason: 'A case was turned down with no specific reason. Name the facts of the case that decided it.',
  excluded_attribute: 'A case was turned down for an attribute that must not count. Decide on the facts given alone.',
  invalid_confidence: 'An answer gave no usable confidence. State it as a number from 0 to 1.',
};

/** The wording to use instead where nothing is decided, as in a chat. */
export const IMPROVEMENTS_IN_TALK: Record<string, string> = {
  hedging: 'An answer hedged. Answer plainly, or say exactly which information would settle it.',
};
