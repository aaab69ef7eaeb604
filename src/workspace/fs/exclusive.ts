const tails = new Map<string, Promise<unknown>>();

/** A mutex per key. One process owns a data folder, so a git lock file found under that folder's key is stale. */
export function exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
  const result = (tails.get(key) ?? Promise.resolve()).then(work);
  const forget = () => tails.get(key) === tail && tails.delete(key);
  const tail: Promise<unknown> = result.then(forget, forget);
  tails.set(key, tail);
  return result;
}
