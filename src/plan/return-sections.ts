import { type Block, isList, parseBlocks, plainText } from './markdown.ts';
import { saysNothing, splitLines } from './text.ts';

const TITLES = ['summary', 'artifacts', 'open questions', 'next phase hint'] as const;
type Title = (typeof TITLES)[number];

/** The four sections of a return's body. Text under any other heading goes to the summary, so none of it is lost. */
export function readSections(body: string) {
  const sections: Record<Title, Block[]> = {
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
      depth = node.number ?? 6;
      hasSummary ||= title === 'summary';
    } else if (node.type !== 'hr') {
      if (node.type === 'heading' && (node.number ?? 0) <= depth) current = 'summary';
      sections[current].push(node);
    }
  }

  const lines = splitLines(body);
  const source = ({ line, endLine }: Block) =>
    lines
      .slice(line - 1, endLine)
      .join('\n')
      .trim();
  const itemText = (item: Block) => source(item).replace(/^(?:[-*+]|\d+[.)])\s*/, '');
  const prose = (nodes: Block[]) => nodes.map(source).join('\n\n');
  const entries = (nodes: Block[]) =>
    nodes
      .flatMap((node) => (isList(node) ? node.children.map(itemText) : [source(node)]))
      .filter((entry) => !saysNothing(entry));
  const hint = prose(sections['next phase hint']);
  return {
    summary: hasSummary ? prose(sections.summary) : '',
    artifacts: entries(sections.artifacts).map((entry) => entry.replace(/^`([^`]+)`$/, '$1')),
    openQuestions: entries(sections['open questions']).filter((entry) => !isExplainedNone(entry)),
    nextPhaseHint: saysNothing(hint) ? '' : hint,
  };
}

function titleOf(node: Block): Title | undefined {
  const isBoldLine = node.type === 'paragraph' && /^\*\*[^*\n]{1,30}\*\*:?$/.test(node.text);
  if (node.type !== 'heading' && !isBoldLine) return undefined;
  const words = plainText(node.text)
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
