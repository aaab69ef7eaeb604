import { oneLine, shorten } from './format.ts';
import { safeLine } from './safe-markdown.ts';
import { unique } from './unique.ts';

type Handoff = {
  from: string;
  to: string;
  decided: string[];
  rejected: string[];
  risks: string[];
  files: string[];
  remaining: string[];
};

const LINES_PER_FIELD = 4;
const MAX_ITEMS = 12;
const MAX_FILES = 30;
const MAX_ITEM_CHARS = 400;

/** At most 19 lines, however much there is to say. */
export function renderHandoff(handoff: Handoff): string {
  return [
    `## Handoff: ${handoff.from} → ${handoff.to}`,
    field('Decided', handoff.decided),
    field('Rejected', handoff.rejected),
    field('Risks', handoff.risks),
    `- **Files**: ${items(handoff.files, MAX_FILES).join(', ') || 'none'}`,
    field('Remaining', handoff.remaining),
    '',
  ].join('\n');
}

function items(texts: string[], max: number): string[] {
  const all = unique(texts.map(oneLine).filter(Boolean));
  const shown = all.slice(0, max).map((text) => safeLine(shorten(text, MAX_ITEM_CHARS)));
  return all.length > max ? [...shown, `and ${all.length - max} more`] : shown;
}

function field(name: string, texts: string[]): string {
  const shown = items(texts, MAX_ITEMS);
  const perLine = Math.ceil(shown.length / LINES_PER_FIELD);
  const separator = (index: number) => (index === 0 ? '' : index % perLine === 0 ? ';\n  ' : '; ');
  return `- **${name}**: ${shown.map((item, index) => separator(index) + item).join('') || 'none'}`;
}
