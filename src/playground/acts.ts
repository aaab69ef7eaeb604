import type { Act } from './protocol.ts';
import type { Slack } from './slack/stand-in.ts';

function present<Surface>(surface: Surface | undefined): Surface {
  if (!surface) throw new Error('That is no longer there.');
  return surface;
}

/** Does in the stand-in what a person did on the page. What it throws is shown to them. */
export async function perform(slack: Slack, act: Act): Promise<unknown> {
  const viewOf = (id: string) => slack.views.find((view) => view.id === id);
  switch (act.do) {
    case 'command':
      return slack.command(act.text, { user: act.user });
    case 'say':
      return slack.reply(act.thread, act.text, { user: act.user });
    case 'click':
      return slack.click(present(slack.messages.find(({ ts }) => ts === act.on) ?? viewOf(act.on)), act.label, act);
    case 'submit':
      return slack.submit(present(viewOf(act.view)), act.values);
    case 'close':
      present(viewOf(act.view)).open = false;
  }
}
