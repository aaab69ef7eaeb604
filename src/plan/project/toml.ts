import { parse } from 'smol-toml';

export type Table = Record<string, unknown>;

/** A file that does not parse declares nothing. Its own tool reports the mistake. */
export function readToml(text: string): Table {
  try {
    return parse(text, { integersAsBigInt: 'asNeeded' });
  } catch {
    return {};
  }
}

/** The values at a dotted path in parsed data. `*` is any key, and lists are flattened at every step. */
export function valuesAt(data: unknown, path: string): unknown[] {
  const children = (value: unknown, key: string): unknown[] => {
    if (typeof value !== 'object' || value === null) return [];
    return Object.entries(value).flatMap(([name, child]) => (key === '*' || key === name ? child : []));
  };
  return path.split('.').reduce((values, key) => values.flatMap((value) => children(value, key)), [data]);
}

export const stringsAt = (data: unknown, ...paths: string[]): string[] =>
  paths.flatMap((path) => valuesAt(data, path)).filter((value) => typeof value === 'string');

export const keysAt = (data: unknown, path: string): string[] =>
  valuesAt(data, path).flatMap((value) => (typeof value === 'object' && value !== null ? Object.keys(value) : []));
