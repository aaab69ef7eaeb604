const tails = new Map<string, Promise<unknown>>();

/** Runs work on one folder in turn. One process owns a data folder, so a git lock file found in here is stale. */
export function exclusive<T>(folder: string, work: () => Promise<T>): Promise<T> {
  const result = (tails.get(folder) ?? Promise.resolve()).then(work);
  const forget = () => tails.get(folder) === tail && tails.delete(folder);
  const tail: Promise<unknown> = result.then(forget, forget);
  tails.set(folder, tail);
  return result;
}
