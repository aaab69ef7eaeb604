const tails = new Map<string, Promise<unknown>>();

/** Runs work with the same key in turn. One process owns a data folder, so under a folder's key a git lock file is stale. */
export function exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
  const result = (tails.get(key) ?? Promise.resolve()).then(work);
  const forget = () => tails.get(key) === tail && tails.delete(key);
  const tail: Promise<unknown> = result.then(forget, forget);
  tails.set(key, tail);
  return result;
}
