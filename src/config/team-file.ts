import { dirname } from 'node:path';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import type { z } from 'zod';
import { type Environment, variableProblem } from './environment.ts';
import { SettingsError } from './error.ts';
import { readSettingsFile, resolvePath } from './files.ts';
import { type Team, teamSchema } from './team-schema.ts';

export type TeamFile = {
  team: Team;
  path?: string;
  /** What the file's relative paths start from. */
  folder: string;
  /** Names a setting by file, line and keys, to begin a sentence about it. */
  at(...keys: PropertyKey[]): string;
};

const KINDS: Record<string, string> = {
  array: 'a list, such as [a, b]',
  boolean: 'true or false',
  number: 'a plain number, such as 25 or 0.5',
  object: 'a set of "key: value" lines',
  record: 'a set of "key: value" lines',
  string: 'text. Put it in quotes if it holds a colon or starts with a bracket',
};

const wrongKind: z.core.$ZodErrorMap = (issue) => {
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'is missing.';
  // An empty key is no default: `channels:` above `#general`, which is a comment, must not open every channel.
  if (issue.input === null) return 'has no value. Give it one, or delete the line.';
  return `must be ${KINDS[issue.expected]}.`;
};

/** The file that TEAM_CONFIG names, else team.yml in the current folder, else the defaults. */
export function readTeamFile(environment: Environment): TeamFile {
  const named = environment.get('TEAM_CONFIG');
  const path = resolvePath(environment.cwd, named ?? 'team.yml');
  const text = readSettingsFile(path);
  if (named && text === undefined) {
    throw new SettingsError([variableProblem('TEAM_CONFIG', `names ${path}, which does not exist`)]);
  }

  const lineCounter = new LineCounter();
  const options = { schema: 'failsafe', customTags: ['null' as const], merge: true, prettyErrors: false, lineCounter };
  const document = parseDocument(text ?? '', options);
  const line = (offset: number) => `${path}:${lineCounter.linePos(offset).line}:`;
  const at = (...keys: PropertyKey[]) => `${line(offsetOf(document, keys))} ${keys.join('.') || 'the file'}`;
  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax) throw new SettingsError([`${line(syntax.pos[0])} this is not valid YAML. ${syntax.message}.`]);

  const { data, error } = teamSchema.safeParse(toValue(document, path) ?? {}, { error: wrongKind });
  if (error) throw new SettingsError(error.issues.flatMap((issue) => describe(issue, at)));
  return { team: data, path: text === undefined ? undefined : path, folder: dirname(path), at };
}

function toValue(document: Document, path: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new SettingsError([`${path}: ${(error as Error).message}. Put a value that starts with * in quotes.`]);
  }
}

function describe(issue: z.core.$ZodIssue, at: TeamFile['at']): string[] {
  if (issue.code === 'unrecognized_keys') {
    const advice = issue.message.split('\n');
    return issue.keys.map((key, i) => `${at(...issue.path, key)} ${advice[i]}`);
  }
  const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
  return [`${at(...issue.path)} ${message}`];
}

/** Where the deepest of the keys that the file has begins. */
function offsetOf(document: Document, keys: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of keys) {
    const name = String(key).toLowerCase();
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value).toLowerCase() === name)
      : undefined;
    const start = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(start) || !start.range) break;
    offset = start.range[0];
    node = pair ? pair.value : start;
  }
  return offset;
}
