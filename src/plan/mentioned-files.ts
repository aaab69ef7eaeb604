import { posix } from 'node:path';
import { unique } from './unique.ts';

/** The repository's files that a text names: by path, by path from the plan's folder, or by an ending that only one has. */
export function mentionedFiles(text: string, paths: string[], folder: string): string[] {
  const known = new Set(paths);
  const byName = new Map<string, string[]>();
  for (const path of paths) {
    const name = path.slice(path.lastIndexOf('/') + 1);
    const alike = byName.get(name);
    if (alike) alike.push(path);
    else byName.set(name, [path]);
  }

  const find = (typed: string): string[] => {
    const name = typed.replaceAll('\\', '/').replace(/^\.?\/|(?::\d+(?:-\d+)?|#L?[\w-]+)?\.?$/g, '');
    const exact = [name, posix.join(folder, name)].find((path) => known.has(path));
    // Without a dot, a slash or a name like Makefile's, a word is only a word.
    if (!/[./]|^[A-Z]\w+file$/.test(name)) return [];
    if (exact) return [exact];
    const endings = (byName.get(posix.basename(name)) ?? []).filter((path) => path.endsWith(`/${name}`));
    return endings.length === 1 ? endings : [];
  };
  const words = text.matchAll(/(?<=`)[^`\n]{1,300}(?=`)|[\w@./\\-]{1,300}/g);
  const candidates = [...words].flatMap(([word]) => [word, ...(word.match(/[\w@./\\-]+/g) ?? [])]);
  return unique(unique(candidates).flatMap(find));
}
