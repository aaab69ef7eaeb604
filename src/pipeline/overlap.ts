import { posix } from 'node:path';
import picomatch from 'picomatch';

/** What one entry of a task's `files` covers. `base` is the part before any wildcard, and ends in a slash. */
type Claim = { base: string; isFile: boolean; matches?: (path: string) => boolean };

// Brackets and parentheses stay literal: route folders such as app/(shop)/[id] are full of them.
const WILDCARD = /[*?{]/;

export function claims(files: string[]): Claim[] {
  return files.filter((entry) => entry.trim()).map(claim);
}

/** Errs towards true: that only makes a task wait, while a wrong false costs a merge conflict. */
export function overlap(ours: Claim[], theirs: Claim[]): boolean {
  return ours.some((a) => theirs.some((b) => covers(a, b) || covers(b, a)));
}

function claim(entry: string): Claim {
  const path = posix.join('/', entry.trim().toLowerCase());
  const wildcard = path.search(WILDCARD);
  if (wildcard < 0) {
    return { base: posix.join(path, '/'), isFile: !path.endsWith('/') && posix.extname(path) !== '' };
  }
  const pattern = path.replace(/[()[\]]/g, '\\$&').replace(/\/$/, '');
  return {
    base: path.slice(0, path.lastIndexOf('/', wildcard) + 1),
    isFile: false,
    matches: picomatch([pattern, `${pattern}/**`], { dot: true }),
  };
}

function covers(outer: Claim, inner: Claim): boolean {
  if (!inner.base.startsWith(outer.base)) return false;
  return outer.matches && inner.isFile ? outer.matches(inner.base.slice(0, -1)) : true;
}
