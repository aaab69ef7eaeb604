// What a pull request says. The bot only ever adds to a body, so whatever people write there stays.

/** One approved push. Every text is plain and untrusted. */
export type PushDescription = {
  commit: string;
  goal: string;
  summary: string;
  criteria: { criterion: string; met?: boolean; evidence: string }[];
  /** Why the work does not count as verified; empty when it does. */
  doubts: string[];
  risks?: string[];
  requestedBy: string;
  approvedBy: string;
  run: string;
  /** Made by the bot, from the operator's address of the host. */
  recordsUrl?: string;
};

const MAX_BODY_CHARS = 65_000;
const MAX_TITLE_CHARS = 200;
const MAX_LINE_CHARS = 400;
const MAX_SUMMARY_LINES = 30;
const MAX_CRITERIA = 40;
const MAX_RISKS = 40;
const ZERO_WIDTH = '\u200b';

/** Hosts find mentions and references in the rendered text, where an escape is gone, so they are split instead. */
const ACTIVE = /[@#]|GH(?=-\d)|:(?=\/\/)|www(?=\.)|\[(?=(?:skip|no|ci|actions) )/gi;

const CLOSING = /\b((?:clos|resolv)e[sd]?|fix(?:e[sd])?)(?=:?\s+(?:(?:[\w.-]+\/[\w.-]+)?#\d|GH-\d|https?:))/gi;

/** For a commit message, where "fixes #1" closes that issue on a merge. It becomes "fixes (see) #1". */
export const withoutClosingKeywords = (text: string) => text.replace(CLOSING, '$1 (see)');

function inert(text: string, maxChars: number): string {
  const characters = [...text.replace(/[\s\p{Cc}\p{Cs}\p{Cf}]+/gu, ' ').trim()];
  const line = characters.length > maxChars ? `${characters.slice(0, maxChars - 1).join('')}…` : characters.join('');
  return line.replace(ACTIVE, `$&${ZERO_WIDTH}`);
}

/** On one line, with no markup, mention, link or closing keyword left in it. */
function plain(text: string): string {
  // An empty item of a list would make a heading of the line above it.
  return (inert(text, MAX_LINE_CHARS) || '…')
    .replace(/[\\`*_[\]<>&~|$]|^[-+=:]/g, '\\$&')
    .replace(/^(\d+)([.)])/, '$1\\$2');
}

export const titleFor = (text: string) => [...inert(text, MAX_TITLE_CHARS)].slice(0, MAX_TITLE_CHARS + 40).join('');

const markerOf = ({ commit }: PushDescription) => `<!-- team-dispatch ${commit} -->`;

export const describesPush = (body: string, push: PushDescription) => body.includes(markerOf(push));

function listOf(lines: string[], most: number): string[] {
  return lines.length > most ? [...lines.slice(0, most), `- and ${lines.length - most} more`] : lines;
}

/** The body with a part for this push: in full, in short where that would be too long, else as it was. */
export function withPushSection(body: string, push: PushDescription, threadLink: string | undefined): string {
  if (describesPush(body, push)) return body;
  const { commit, goal, summary, criteria, doubts, risks = [], requestedBy, approvedBy, run } = push;
  const said = summary
    .split(/[\r\n]+/)
    .filter((line) => line.trim())
    .map((line) => plain(line.replace(/^\s*[-*] /, '• ')));
  const mark = (met?: boolean) => (met === undefined ? '❔' : met ? '✅' : '❌');
  const weighed = criteria.map((one) => `- ${mark(one.met)} ${plain(one.criterion)}\n  - ${plain(one.evidence)}`);
  const head = [
    `${markerOf(push)}\n### ${plain(goal)}`,
    doubts.length > 0 ? `**Not verified.** ${plain(doubts.join(' '))}` : '**Verified.**',
  ];
  const details = [
    listOf(said, MAX_SUMMARY_LINES)
      .map((line) => `> ${line}`)
      .join('\n>\n'),
    listOf(weighed, MAX_CRITERIA).join('\n'),
    ...(risks.length > 0
      ? [
          '**Risks**',
          listOf(
            risks.map((risk) => `- ${plain(risk)}`),
            MAX_RISKS,
          ).join('\n'),
        ]
      : []),
  ];
  const where = threadLink ? `[its Slack thread](${threadLink})` : 'Slack';
  const records = push.recordsUrl ? ` See [its plan, reports and results](${push.recordsUrl}).` : '';
  const foot = `Requested by ${plain(requestedBy)} and approved by ${plain(approvedBy)} in ${where}. Run ${plain(run)}, commit ${commit}.${records}`;
  const bodies = [details, []].map((middle) => [body, ...head, ...middle, foot].filter(Boolean).join('\n\n'));
  return bodies.find((text) => text.length <= MAX_BODY_CHARS) ?? body;
}
