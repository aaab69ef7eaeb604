import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import type { Button } from './elements.ts';
import { control, decodeEntities, linkedAddresses, linkedNames } from './markup.ts';
import { type Piece, piecesOf } from './pieces.ts';
import type { Message, View } from './team.ts';

function textPiece({ text, parse, linkNames }: Message): Piece {
  return { kind: 'mrkdwn', text, autoLinks: parse !== 'none', autoNames: linkNames === true || parse === 'full' };
}

function visiblePieces(surface: Message | View): Piece[] {
  if ('title' in surface) return piecesOf([surface.title, ...surface.blocks]);
  const files = surface.files.map(({ title }): Piece => ({ kind: 'plain', text: title }));
  return [...(surface.blocks.length > 0 ? piecesOf(surface.blocks) : [textPiece(surface)]), ...files];
}

function shown({ kind, text }: Piece): string {
  if (kind === 'button') return `[${decodeEntities(text)}]`;
  if (kind === 'rich') return text;
  if (kind !== 'mrkdwn') return decodeEntities(text);
  return decodeEntities(
    text.replace(control, (all, target: string, label?: string) => label ?? (/^[@#!]/.test(target) ? all : target)),
  );
}

/**
 * All that a reader sees, a line for each text. Mentions stay as `<@U…>`, and emphasis marks stay too.
 * The fallback `text` of a message with blocks is only for notifications, so it is left out.
 */
export const textOf = (surface: Message | View): string => visiblePieces(surface).map(shown).filter(Boolean).join('\n');

export function findButtons(surface: Message | View): { label: string; blockId: string; button: Button }[] {
  return surface.blocks.flatMap((block) =>
    piecesOf([block]).flatMap((piece) =>
      piece.kind === 'button' ? { label: piece.text, blockId: block.block_id, button: piece.button } : [],
    ),
  );
}

/** The labels of the buttons, in order. */
export const buttonsOf = (surface: Message | View): string[] => findButtons(surface).map(({ label }) => label);

const controlTargets = (text: string) => [...text.matchAll(control)].flatMap(([, target]) => target ?? []);

function markdownTargets(node: Nodes, source: string): string[] {
  // Read from the source, where an escaped `&lt;!here&gt;` still differs from a live one.
  if (node.type === 'text' || node.type === 'html') {
    const { position } = node;
    return controlTargets(position ? source.slice(position.start.offset, position.end.offset) : node.value);
  }
  const children = 'children' in node ? node.children.flatMap((child) => markdownTargets(child, source)) : [];
  return 'url' in node ? [node.url, ...children] : children;
}

function targetsOf(piece: Piece): string[] {
  switch (piece.kind) {
    case 'plain':
      return [];
    case 'button':
      return piece.button.url ? [piece.button.url] : [];
    case 'markdown': {
      const tree = fromMarkdown(piece.text, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] });
      return markdownTargets(tree, piece.text);
    }
    case 'rich':
      return piece.inlines.flatMap((inline) => {
        if (inline.type === 'link') return inline.url;
        if (inline.type === 'user') return `@${inline.user_id}`;
        if (inline.type === 'usergroup') return `!subteam^${inline.usergroup_id}`;
        return inline.type === 'broadcast' ? `!${inline.range}` : [];
      });
    case 'mrkdwn': {
      const unmarked = decodeEntities(piece.text.replace(control, ' '));
      return [
        ...controlTargets(piece.text).map(decodeEntities),
        ...(piece.autoLinks ? linkedAddresses(unmarked) : []),
        ...(piece.autoNames ? linkedNames(unmarked) : []),
      ];
    }
  }
}

type Mentions = {
  /** User ids, user group ids, `here`, `channel` and `everyone`. */
  notified: string[];
  links: string[];
};

/** Counts the fallback `text` too, and mrkdwn inside backticks, which is no shelter from Slack's parser. */
export function mentionsOf(message: Message): Mentions {
  const targets = [...new Set([textPiece(message), ...piecesOf(message.blocks)].flatMap(targetsOf))];
  return {
    notified: targets.flatMap(
      (target) => target.match(/(?<=^@|^!subteam\^).+|(?<=^!)(?:here|channel|everyone)$/) ?? [],
    ),
    links: targets.filter((target) => !/^[@#!]/.test(target)),
  };
}
