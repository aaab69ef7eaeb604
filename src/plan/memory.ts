import { oneLine } from './format.ts';
import { distinctSlug } from './location.ts';
import { safeLine, safeLines } from './safe-markdown.ts';

export function memoryPath(key: string): string {
  return `.agents/memory/${distinctSlug(key)}.md`;
}

export function renderMemory(memory: { key: string; quote: string; source: string }): string {
  return [
    `# ${safeLine(oneLine(memory.key))}`,
    '',
    ...safeLines(memory.quote).map((line) => `> ${line}`.trimEnd()),
    '',
    `Source: ${safeLine(oneLine(memory.source))}`,
    '',
  ].join('\n');
}
