import { closest, distance } from 'fastest-levenshtein';

/** The known word that `word` is probably a slip for. */
export function meant(word: string, known: string[]): string | undefined {
  if (known.length === 0) return undefined;
  const nearest = closest(word, known);
  return distance(word, nearest) <= Math.ceil(nearest.length / 3) ? nearest : undefined;
}
