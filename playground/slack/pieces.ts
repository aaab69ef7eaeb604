import type { Block } from './blocks.ts';
import type { Button, Inline, TextObject } from './elements.ts';

/** One stretch of what a reader sees. Each kind has its own rules for mentions and links. */
export type Piece =
  | { kind: 'plain' | 'markdown'; text: string }
  | { kind: 'mrkdwn'; text: string; autoLinks: boolean; autoNames: boolean }
  | { kind: 'rich'; text: string; inlines: Inline[] }
  | { kind: 'button'; text: string; button: Button };

type Of<Type> = Extract<Block, { type: Type }>;
type Element = NonNullable<Of<'section'>['accessory']> | Of<'input'>['element'] | TextObject;
type Node = Block | Element | Of<'rich_text'>['elements'][number] | Of<'table'>['rows'][number][number];

const plain = (text: string | undefined): Piece[] => (text ? [{ kind: 'plain', text }] : []);
const rich = (inlines: Inline[]): Piece => ({ kind: 'rich', text: inlines.map(inlineText).join(''), inlines });

function inlineText(inline: Inline): string {
  switch (inline.type) {
    case 'text':
      return inline.text;
    case 'link':
      return inline.text ?? inline.url;
    case 'user':
      return `<@${inline.user_id}>`;
    case 'usergroup':
      return `<!subteam^${inline.usergroup_id}>`;
    case 'channel':
      return `<#${inline.channel_id}>`;
    case 'broadcast':
      return `<!${inline.range}>`;
    case 'emoji':
      return `:${inline.name}:`;
    case 'date':
      return inline.fallback ?? new Date(inline.timestamp * 1000).toISOString();
  }
}

export function piecesOf(nodes: (Node | undefined)[]): Piece[] {
  return nodes.flatMap((node) => (node ? piecesOfNode(node) : []));
}

function piecesOfNode(node: Node): Piece[] {
  switch (node.type) {
    case 'plain_text':
    case 'raw_text':
    case 'raw_number':
      return plain(node.text);
    case 'mrkdwn':
      return [{ kind: 'mrkdwn', text: node.text, autoLinks: !node.verbatim, autoNames: !node.verbatim }];
    case 'markdown':
      return [{ kind: 'markdown', text: node.text }];
    case 'button':
      return [{ kind: 'button', text: node.text.text, button: node }];
    case 'rich_text_section':
    case 'rich_text_quote':
    case 'rich_text_preformatted':
      return [rich(node.elements)];
    case 'rich_text':
    case 'rich_text_list':
    case 'context':
    case 'actions':
      return piecesOf(node.elements);
    case 'header':
      return piecesOf([node.text]);
    case 'section':
      return piecesOf([node.text, ...(node.fields ?? []), node.accessory]);
    case 'input':
      return piecesOf([node.label, node.element, node.hint]);
    case 'plain_text_input':
      return plain(node.initial_value);
    case 'static_select':
    case 'radio_buttons':
    case 'checkboxes':
    case 'overflow':
      return piecesOf(node.options.map(({ text }) => text));
    case 'table':
      return piecesOf(node.rows.flat());
    case 'plan':
      return [...plain(node.title), ...piecesOf((node.tasks ?? []).map((task) => ({ ...task, type: 'task_card' })))];
    case 'task_card': {
      const sources = (node.sources ?? []).map(({ url, text }) => rich([{ type: 'link', url, text }]));
      return [...plain(node.title), ...piecesOf([node.details, node.output]), ...sources];
    }
    case 'image':
      return plain(node.alt_text);
    case 'divider':
      return [];
  }
}

export const lengthOf = (blocks: Block[]): number => piecesOf(blocks).reduce((sum, { text }) => sum + text.length, 0);
