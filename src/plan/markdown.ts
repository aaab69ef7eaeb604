import MarkdownIt from 'markdown-it';
import { oneLine } from './format.ts';

/** A node of a text's block structure. */
export type Block = {
  /** `heading`, `paragraph`, `bullet_list`, `ordered_list`, `list_item`, `blockquote`, `table`, `tr`, `fence`, `hr`, … */
  type: string;
  /** The inline Markdown of a heading, paragraph or cell, as it was typed. */
  text: string;
  /** A heading's level, or the number typed before an item. */
  number: number | undefined;
  /** The first and the last line, counted from 1. */
  line: number;
  endLine: number;
  children: Block[];
};

// markdown-it takes linear time on any text. Inline syntax is left alone, because criteria must keep their backticks,
// and indented code is off, because people indent lists by eye.
const blockParser = new MarkdownIt({ html: true }).disable(['inline', 'reference', 'code']);
const inlineParser = new MarkdownIt({ html: true });
const MAX_PLAIN_CHARS = 600;

export function parseBlocks(text: string): Block[] {
  const top: Block[] = [];
  const open: Block[] = [];
  for (const token of blockParser.parse(text, {})) {
    const parent = open.at(-1);
    if (token.nesting === -1) open.pop();
    else if (token.type === 'inline' && parent) parent.text = token.content;
    else {
      const type = token.type.replace(/_open$/, '');
      const [start = 0, end = 0] = token.map ?? [];
      const typed = type === 'heading' ? token.tag.slice(1) : type === 'list_item' && token.info;
      const number = typed ? Number(typed) : undefined;
      const block = { type, text: '', number, line: start + 1, endLine: end, children: [] };
      (parent?.children ?? top).push(block);
      if (token.nesting === 1) open.push(block);
    }
  }
  return top;
}

export function isList(block: Block): boolean {
  return block.type.endsWith('_list');
}

/** What a reader sees of the start of some inline Markdown. */
export function plainText(inline: string): string {
  const line = oneLine(inline.slice(0, MAX_PLAIN_CHARS));
  if (!/[*_~`[<&\\]/.test(line)) return line;
  const tokens = inlineParser.parseInline(line, {})[0]?.children ?? [];
  // Markdown leaves the stars of bold that touches CJK punctuation, and takes `List<Item>` for a tag.
  const seen = tokens.map(({ type, content }, index) => {
    if (type !== 'text') return type === 'html_inline' && HTML.test(content) ? '' : content;
    // It also takes the underscores of `pkg/__init__.py` and `src/__tests__/` for bold.
    const [before, open, close, after] = [-2, -1, 1, 2].map((offset) => tokens[index + offset]);
    const isName =
      open?.markup === '__' &&
      close?.markup === '__' &&
      /^\w+$/.test(content) &&
      (/\w[./]$/.test(before?.content ?? '') || /^(?:\.\w|[/(])/.test(after?.content ?? ''));
    return isName ? `__${content}__` : content.replaceAll('**', '');
  });
  return oneLine(seen.join(''));
}

const HTML = /^<(?:!--|\/?(?:a|b|br|code|del|em|font|i|img|s|span|strong|sub|sup|u)\b)/;

export function fenceOpenedBy(line: string): string | undefined {
  return /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
}

export function closesFence(line: string, fence: string): boolean {
  return /^ {0,3}(?:`+|~+)[ \t]*$/.test(line) && line.includes(fence);
}
