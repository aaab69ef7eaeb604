import type { Nodes, RootContent } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmTableFromMarkdown } from 'mdast-util-gfm-table';
import { toString as textOf } from 'mdast-util-to-string';
import { gfmTable } from 'micromark-extension-gfm-table';
import { oneLine, splitLines } from './text.ts';

// Inline syntax is where parsing takes quadratic time, and criteria must keep their backticks anyway.
const INLINE = [
  'attention',
  'autolink',
  'characterEscape',
  'characterReference',
  'codeText',
  'hardBreakEscape',
  'htmlText',
  'labelEnd',
  'labelStartImage',
  'labelStartLink',
];
const MAX_PLAIN_CHARS = 500;

/** The block structure of a text. Inline Markdown stays as it was typed, and positions give the text's own lines. */
export function parseBlocks(text: string): RootContent[] {
  return fromMarkdown(text, {
    extensions: [gfmTable(), { disable: { null: [...INLINE, 'definition', 'codeIndented'] } }],
    mdastExtensions: [gfmTableFromMarkdown()],
  }).children;
}

/** The inline Markdown of a heading, paragraph or cell. */
export function inlineOf(node: Nodes): string {
  if (node.type === 'break') return '\n';
  if ('children' in node) return node.children.map(inlineOf).join('');
  return 'value' in node ? node.value : '';
}

export function lineOf(node: Nodes): number {
  return node.position?.start.line ?? 1;
}

/** What a reader sees of the start of a line of inline Markdown. */
export function plainText(inline: string): string {
  const line = oneLine(inline.slice(0, MAX_PLAIN_CHARS));
  if (!/[*_`[<&\\]/.test(line)) return line;
  // The heading mark keeps "1. x" from being read as a list. Bold that touches CJK punctuation is left over by Markdown.
  return oneLine(textOf(fromMarkdown(`# ${line}`), { includeHtml: false }).replaceAll('**', ''));
}

export function longestBacktickRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** A fenced block that nothing in it can close. It is indented, so no line of it is at the margin, where records begin. */
export function codeBlock(lines: string[]): string[] {
  const fence = '`'.repeat(Math.max(3, longestBacktickRun(lines.join('\n')) + 1));
  return ['', ...[fence, ...lines, fence].map((line) => (line ? `  ${line}` : '')), ''];
}

/** One line of untrusted text, which can open no heading, fence, HTML or definition. Code spans and lists survive. */
export function safeLine(text: string): string {
  return text
    .replace(/[\r\n\u2028\u2029]+/g, ' ')
    .replace(/\\[!-~]|(?<!`)(`{1,2})[^`]+\1(?!`)|[`<]/g, (token) => (token.length === 1 ? `\\${token}` : token))
    .replace(/^([\s>*+\-\d.)]*)(#{1,6}(?:\s|$)|~~~|\[(?![ xX]\] )(?![^[\]]*\]\())/, '$1\\$2')
    .replace(/^([\s>]*)(-+\s*|=+\s*)$/, '$1\\$2');
}

export function fenceOpenedBy(line: string): string | undefined {
  return /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
}

export function closesFence(line: string, fence: string): boolean {
  return /^ {0,3}(?:`+|~+)[ \t]*$/.test(line) && line.includes(fence);
}

/** Untrusted text of many lines, under the rules of `safeLine`. Its fenced blocks are kept, and always closed. */
export function safeLines(text: string): string[] {
  const parts: string[][] = [];
  let open: { fence: string; lines: string[] } | undefined;
  for (const line of splitLines(text.replace(/[\u2028\u2029]/g, '\n'))) {
    if (!open) {
      const fence = fenceOpenedBy(line);
      if (fence) open = { fence, lines: [] };
      else parts.push([safeLine(line)]);
    } else if (closesFence(line, open.fence)) {
      parts.push(codeBlock(open.lines));
      open = undefined;
    } else open.lines.push(line);
  }
  if (open) parts.push(codeBlock(open.lines));
  const lines = parts.flat();
  return lines.slice(
    lines.findIndex((line) => line.trim()),
    lines.findLastIndex((line) => line.trim()) + 1,
  );
}

export function bullet(text: string): string {
  return `- ${safeLine(oneLine(text))}`;
}
