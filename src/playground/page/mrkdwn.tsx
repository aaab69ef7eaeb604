// The block library unescapes text before it parses it, which alters a diff and wakes an escaped mention.
import { createElement, Fragment, type ReactNode } from 'react';
import { profileOf } from '../slack/directory.ts';
import { decodeEntities } from '../slack/markup.ts';

const emphasis = (mark: string) =>
  new RegExp(`(?<![\\w${mark}])[${mark}](?=\\S)((?:\`[^\`\\n]+\`|[^${mark}\`\\n])+)(?<=\\S)[${mark}](?!\\w)`);

const draw = (tag: string) => (inside: string) => createElement(tag, {}, render(inside));

function control(inside: string): ReactNode {
  const [target = '', label] = decodeEntities(inside).split(/\|(.*)/);
  if (target.startsWith('!date^')) {
    return new Date(Number(target.split('^')[1]) * 1000).toLocaleString([], {
      dateStyle: 'medium',
      timeStyle: 'short',
    });
  }
  if (/^[@#!]/.test(target)) {
    const name = label ?? profileOf(target.slice(1))?.name ?? target.slice(1);
    return <span className="mention">{(target.startsWith('#') ? '#' : '@') + name.replace(/^@/, '')}</span>;
  }
  return (
    <a href={/^(https?|mailto):/.test(target) ? target : undefined} target="_blank" rel="noreferrer">
      {label ?? target}
    </a>
  );
}

/** The mark that starts first wins, and of two at one place the one listed first. */
const MARKS: [RegExp, (inside: string) => ReactNode][] = [
  [/```\n?([\s\S]+?)\n?```\n?/, (inside) => createElement('pre', {}, decodeEntities(inside))],
  [/((?:^(?:>|&gt;).*\n?)+)/m, (inside) => draw('blockquote')(inside.replace(/^(>|&gt;) ?/gm, ''))],
  [/`([^`\n]+)`/, (inside) => createElement('code', {}, decodeEntities(inside))],
  [/<([^<>\s][^<>]*)>/, control],
  [emphasis('*'), draw('b')],
  [emphasis('_'), draw('i')],
  [emphasis('~'), draw('s')],
];
const ANY_MARK = new RegExp(MARKS.map(([pattern]) => pattern.source).join('|'), 'gm');

function render(text: string): ReactNode {
  const nodes: ReactNode[] = [];
  let end = 0;
  for (const match of text.matchAll(ANY_MARK)) {
    nodes.push(decodeEntities(text.slice(end, match.index)));
    nodes.push(MARKS.map(([, node], i) => match[i + 1] && node(match[i + 1] ?? '')).find(Boolean));
    end = match.index + match[0].length;
  }
  return createElement(Fragment, {}, ...nodes, decodeEntities(text.slice(end)));
}

export function Text({ text }: { text: { type: string; text: string } }) {
  return <div className="text">{text.type === 'mrkdwn' ? render(text.text) : decodeEntities(text.text)}</div>;
}
