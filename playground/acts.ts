import type { HostedRepository } from './github/repository.ts';
import type { Act } from './protocol.ts';
import { CI_LOGS, REVIEW } from './sample/pulls.ts';
import type { Slack } from './slack/stand-in.ts';

function present<Surface>(surface: Surface | undefined): Surface {
  if (!surface) throw new Error('That is no longer there.');
  return surface;
}

/** Does in the stand-ins what a person did on the page. What it throws is shown to them. */
export async function perform(slack: Slack, hosted: HostedRepository | undefined, act: Act): Promise<unknown> {
  const pullOf = (number: number) =>
    present(hosted?.pulls.find((pull) => pull.number === number && pull.state === 'open'));
  const viewOf = (id: string) => slack.views.find((view) => view.id === id);
  switch (act.do) {
    case 'command':
      return slack.command(act.text, { user: act.user });
    case 'say': {
      const file = act.files?.map(({ base64, ...about }) => ({ ...about, content: Buffer.from(base64, 'base64') }));
      return slack.reply(act.thread, act.text, { user: act.user, file });
    }
    case 'shortcut':
      return slack.shortcut(present(slack.messages.find(({ ts }) => ts === act.on)), act);
    case 'home':
      return slack.openHome(act.user);
    case 'click':
      return slack.click(present(slack.messages.find(({ ts }) => ts === act.on) ?? viewOf(act.on)), act.label, act);
    case 'submit':
      return slack.submit(present(viewOf(act.view)), act.values);
    case 'fail-ci':
      return hosted?.build(pullOf(act.pull), CI_LOGS);
    case 'request-changes':
      return hosted?.review(pullOf(act.pull), REVIEW);
    case 'merge':
      return hosted?.merge(pullOf(act.pull));
    case 'close':
      present(viewOf(act.view)).open = false;
  }
}
