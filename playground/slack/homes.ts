import { z } from 'zod';
import { profileOf } from './directory.ts';
import type { MessageEvents } from './events.ts';
import { type Methods, method } from './method.ts';
import { parseHome } from './parse-blocks.ts';
import { rates } from './rate-limits.ts';
import { Refusal, Violation } from './refusal.ts';
import type { Team, View } from './team.ts';
import { wireView } from './wire.ts';

/** Each person's Home tab. It is a view that stays, and is `open` while they look at it. */
export function createHomes(team: Team, events: MessageEvents) {
  function homeOf(user: string): View {
    const known = team.views.find((view) => view.type === 'home' && view.user === user);
    if (known) return known;
    const title = { type: 'plain_text' as const, text: 'App Home' };
    const blank = { type: 'home' as const, title, blocks: [], private_metadata: '', callback_id: '' };
    const home = { ...blank, id: `V0${team.views.length}`, hash: team.nextTs(), user, open: false };
    team.views.push(home);
    return home;
  }

  const shape = { user_id: z.string(), view: z.unknown(), hash: z.string().optional() };
  const methods: Methods = {
    'views.publish': method({ rate: rates.tier4 }, shape, ({ user_id, view, hash }) => {
      if (!team.manifest.homeTab) throw new Violation('not_enabled', 'the manifest does not enable the Home tab');
      if (!profileOf(user_id)) throw new Violation('invalid_arguments', 'invalid `user_id`');
      const home = homeOf(user_id);
      if (hash && hash !== home.hash) throw new Refusal('hash_conflict');
      return { view: wireView(Object.assign(home, parseHome(view), { hash: team.nextTs() })) };
    }),
  };

  /** Gives the view, which changes in place whenever the app publishes. */
  async function openHome(user: string): Promise<View> {
    if (!team.manifest.homeTab) throw new Error('The manifest does not enable the Home tab');
    const home = Object.assign(homeOf(user), { open: true });
    team.emit('change');
    await events.homeOpened(user);
    return home;
  }

  return { methods, openHome };
}
