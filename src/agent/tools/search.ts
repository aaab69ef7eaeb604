import { stat } from 'node:fs/promises';
import { isAbsolute, join, normalize } from 'node:path';
import { z } from 'zod';
import { shorten } from '../../plan/text.ts';
import { pathFilter } from '../permissions.ts';
import { ripgrep } from './ripgrep.ts';
import { defineTool, linesThatFit, MAX_RESULT_CHARS, permittedFile, type ToolContext, wholeNumber } from './tool.ts';

const DEFAULT_RESULTS = 250;
const MAX_RESULTS = 2000;
const MAX_LINE_CHARS = 500;

export const glob = defineTool({
  name: 'Glob',
  description:
    'Lists the files that match a pattern such as src/**/*.ts. Skips what git ignores, unless path is in it.',
  input: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  readOnly: true,
  subject: (input) => input.pattern,
  async run({ pattern, path }, context) {
    const scope = await openScope('Glob', path, pattern, context);
    const files = (await scope.search(['--files', '--null'])).split('\0').filter(Boolean).map(scope.show);
    const visible = files.filter(scope.includes).sort();
    const shown = linesThatFit(visible.slice(0, DEFAULT_RESULTS), MAX_RESULT_CHARS);
    if (shown.length < visible.length) {
      shown.push(`[${shown.length} of ${visible.length} files. Narrow the pattern or the path for the rest.]`);
    }
    return { content: shown.join('\n') || 'No files found.' };
  },
});

const flag = z.boolean().optional();

export const grep = defineTool({
  name: 'Grep',
  description: `Searches files with a ripgrep regular expression. Lists matching files by default; output_mode content shows the lines. Skips what git ignores, unless path is in it. head_limit defaults to ${DEFAULT_RESULTS}.`,
  input: z.object({
    pattern: z.string().min(1),
    path: z.string().optional(),
    glob: z.string().optional(),
    type: z.string().optional(),
    output_mode: z.enum(['content', 'files_with_matches', 'count']).optional(),
    '-i': flag,
    '-n': flag,
    '-o': flag,
    '-A': wholeNumber,
    '-B': wholeNumber,
    '-C': wholeNumber,
    context: wholeNumber,
    multiline: flag,
    head_limit: wholeNumber,
    offset: wholeNumber,
  }),
  readOnly: true,
  subject: (input) => input.pattern,
  async run(input, context) {
    const { offset = 0, head_limit = DEFAULT_RESULTS } = input;
    const end = offset + Math.min(head_limit || MAX_RESULTS, MAX_RESULTS);
    const matching = [
      `--regexp=${input.pattern}`,
      '--crlf',
      '--with-filename',
      ...(input['-i'] ? ['--ignore-case'] : []),
      ...(input.multiline ? ['--multiline', '--multiline-dotall'] : []),
    ];
    // Counting first means that lines are only ever read from files that the rules allow.
    const scope = await openScope('Grep', input.path, input.glob, context);
    const counts = await scope.search([
      ...matching,
      '--count',
      '--null',
      ...(input.type ? [`--type=${input.type}`] : []),
    ]);
    const files = [...counts.matchAll(/([^\0]+)\0(\d+)\r?\n/gy)]
      .map(([, path = '', count]) => ({ path: scope.show(path), count: Number(count) }))
      .filter((file) => scope.includes(file.path))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
    if (files.length === 0) return { content: 'No matches found.' };
    if (input.output_mode !== 'content') {
      const lines = files.map(({ path, count }) => (input.output_mode === 'count' ? `${path}:${count}` : path));
      return { content: page(lines, offset, end) };
    }

    const needed: string[] = [];
    let matches = 0;
    for (const file of files) {
      if (matches > end) break;
      // To ripgrep, a lone dash is its input.
      needed.push(file.path === '-' ? './-' : file.path);
      matches += file.count;
    }
    const around = input['-C'] ?? input.context ?? 0;
    const layout = [
      '--threads=1',
      `--max-count=${end + 1}`,
      `--max-columns=${MAX_LINE_CHARS}`,
      '--max-columns-preview',
      `--before-context=${input['-B'] ?? around}`,
      `--after-context=${input['-A'] ?? around}`,
      input['-n'] === false ? '--no-line-number' : '--line-number',
      ...(input['-o'] ? ['--only-matching'] : []),
    ];
    const output = await ripgrep([...matching, ...layout], needed, context.workspace.dir, context);
    return { content: page(output.replace(/\r?\n$/, '').split(/\r?\n/), offset, end) };
  },
});

function page(lines: string[], offset: number, end: number): string {
  const wanted = lines.slice(offset, end).map((line) => shorten(line, MAX_LINE_CHARS * 4));
  const shown = linesThatFit(wanted, MAX_RESULT_CHARS);
  const next = offset + shown.length;
  if (next < lines.length) shown.push(`[There is more. Go on with offset ${next}, or narrow the search.]`);
  return shown.join('\n') || `There are only ${lines.length} results.`;
}

/** The files that a search may see: under `path`, matching `pattern`, and allowed by the rules. */
async function openScope(
  tool: 'Glob' | 'Grep',
  path: string | undefined,
  pattern: string | undefined,
  context: ToolContext,
) {
  const { workspace, permissions } = context;
  const root = await workspace.locate(path || '.');
  const kind = await stat(root.absolute).catch(() => undefined);
  if (!kind?.isDirectory() && !kind?.isFile()) throw new Error(`There is no file or folder ${path}.`);
  if (kind.isFile()) await permittedFile(path || '.', tool, context);

  const isOutside = isAbsolute(root.relative) || /^\.\.(\/|$)/.test(root.relative);
  const base = isOutside ? root.absolute : root.relative;
  const show = (found: string) => (kind.isFile() ? base : normalize(join(base, found)));
  const [cwd, target] = kind.isFile() ? [workspace.dir, root.absolute] : [root.absolute, '.'];
  const list = (args: string[]) => ripgrep(isOutside ? ['--no-ignore', ...args] : args, [target], cwd, context);

  // A pattern may be given from the searched folder, from the repository's root, or in full.
  const local = [`${root.absolute}/`, './'].reduce(
    (rest, prefix) => (rest.startsWith(prefix) ? `/${rest.slice(prefix.length)}` : rest),
    pattern ?? '',
  );
  const globs = /^(\*\*\/)?\*{0,2}$/.test(local) ? [] : [local];
  if (base && local.startsWith(`${base}/`)) globs.push(local.slice(base.length));
  // A ripgrep glob outranks .gitignore, so `src/**` would bring in src/node_modules.
  const unignored = globs.some((text) => text.endsWith('*'))
    ? new Set((await list(['--files', '--null'])).split('\0').map(show))
    : undefined;
  const permitted = pathFilter(permissions, tool);
  return {
    show,
    search: (args: string[]) => list([...args, ...globs.map((text) => `--glob=${text}`)]),
    includes: (file: string) => (unignored?.has(file) ?? true) && permitted(file),
  };
}
