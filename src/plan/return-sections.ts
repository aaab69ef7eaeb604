import type { RootContent } from 'mdast';
import { inlineOf, parseBlocks, plainText } from './markdown.ts';
import { saysNothing } from './text.ts';

const TITLES = ['summary', 'artifacts', 'open questions', 'next phase hint'] as const;
type Title = (typeof TITLES)[number];

/** The four sections of a return's body. Text under any other heading goes to the summary, so none of it is lost. */
export function readSections(body: string) {
  const sections: Record<Title, RootContent[]> = {
    summary: [],
    artifacts: [],
    'open questions': [],
    'next phase hint': [],
  };
  let current: Title = 'summary';
  let depth = 0;
  let hasSummary = false;
  for (const node of parseBlocks(body)) {
    const title = titleOf(node);
    if (title) {
      current = title;
      depth = node.type === 'heading' ? node.depth : 6;
      hasSummary ||= title === 'summary';
    } else if (node.type !== 'thematicBreak') {
      if (node.type === 'heading' && node.depth <= depth) current = 'summary';
      sections[current].push(node);
    }
  }

  const source = ({ position }: RootContent) => body.slice(position?.start.offset, position?.end.offset).trim();
  const prose = (nodes: RootContent[]) => nodes.map(source).join('\n\n');
  const entries = (nodes: RootContent[]) =>
    nodes
      .flatMap((node) => (node.type === 'list' ? node.children.map((item) => prose(item.children)) : [source(node)]))
      .filter((entry) => !saysNothing(entry));
  const hint = prose(sections['next phase hint']);
  return {
    summary: hasSummary ? prose(sections.summary) : '',
    artifacts: entries(sections.artifacts).map((entry) => entry.replace(/^`([^`]+)`$/, '$1')),
    openQuestions: entries(sections['open questions']).filter((entry) => !isExplainedNone(entry)),
    nextPhaseHint: saysNothing(hint) ? '' : hint,
  };
}

function titleOf(node: RootContent): Title | undefined {
  const isBoldLine = node.type === 'paragraph' && /^\*\*[^*\n]{1,30}\*\*:?$/.test(inlineOf(node));
  if (node.type !== 'heading' && !isBoldLine) return undefined;
  const words = plainText(inlineOf(node))
    .toLowerCase()
    .replace(/[^a-z]+/g, ' ')
    .trim();
  return TITLES.find((title) => title.replace(/s$/, '') === words.replace(/s$/, ''));
}

/** "None. Everything was clear." asks nothing; "None of the tests run. Why?" does. */
function isExplainedNone(entry: string): boolean {
  return (
    !/[?？]|\b(?:but|except|however|please)\b/i.test(entry) && saysNothing(entry.split(/[.,;:—–(]| - /)[0] || entry)
  );
}
