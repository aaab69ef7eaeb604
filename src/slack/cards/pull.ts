import type { Finding, PullLink } from '../../domain/push.ts';
import { type Run, requesterOf } from '../../domain/run.ts';
import { buttonRow, message, note } from '../blocks/layout.ts';
import { brief, code, join, line, md, mention, type SafeText, trustedLink } from '../blocks/text.ts';
import { describe } from '../wording/describe.ts';
import { fitOrAttach } from './thread.ts';
import type { Rendered, RenderOptions } from './view.ts';

const THREAD_CHARS = 4000;

const FIX = 'Fix proposes a follow-up on the same branch. Nothing starts before its card is approved.';

const ICONS = { ci: '❌', review: '💬' } as const;

const STATES = {
  open: 'is open',
  draft: 'is a draft',
  merged: 'is merged',
  closed: 'was closed',
  unwatched: 'is no longer watched',
} as const;

export function pullLine(link: PullLink): SafeText {
  if (link.state !== 'compare')
    return md`🔀 ${trustedLink(link.url, `Pull request #${link.number}`)} ${STATES[link.state]}`;
  if (link.opening) return md`🔀 On its way into a pull request`;
  const compare = md`🔀 ${trustedLink(link.url, 'Compare the branch')}`;
  return join([compare, link.problem && md`⚠️ Not in a pull request: ${line(describe(link.problem))}`]);
}

export function findingPost(finding: Finding, run: Run, options: RenderOptions): Rendered {
  const { id, kind, number, url, names, details, open, outsider, fixRun } = finding;
  const who = brief(names.join(', '), 200);
  const what = kind === 'ci' ? md`CI failed` : md`Changes were requested`;
  const by = kind === 'ci' ? ':' : ' by';
  const icon = open ? ICONS[kind] : '⌛';
  const pull = trustedLink(url, `pull request #${number}`);
  const requester = open && !fixRun && mention(requesterOf(run).id);
  const parts = [
    join([requester, md`${icon} *${what}* on ${pull}${by} ${join(names.map(code), ', ')}`], ' '),
    outsider ? md`⚠️ The git host does not list this reviewer as a member or collaborator. Read with care.` : md``,
    { title: kind === 'ci' ? md`*From its output*` : md`*The review*`, code: details.join('\n\n') },
  ];
  const maxChars = Math.min(options.maxChars, THREAD_CHARS);
  const { blocks, overflows } = fitOrAttach(parts, `finding:${id}`, `${kind}.txt`, { ...options, maxChars });
  const status = join(
    [
      fixRun && md`A fix was proposed as run ${code(fixRun)}.`,
      open ? !fixRun && FIX : 'This no longer applies to the pull request.',
    ],
    ' ',
  );
  return {
    message: message(
      join([requester, md`${what} on pull request #${number}${by} ${who}`], ' · '),
      blocks,
      note(status),
      buttonRow([open && { label: 'Fix', action: { do: 'fix', finding: id }, style: 'primary' }]),
    ),
    overflows,
  };
}
