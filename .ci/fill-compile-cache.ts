// Fills Node's compile cache in TEST_COMPILE_CACHE, which shortens every later start of the bot.
// Node writes it only at a normal exit, and tests end their bots with SIGKILL.
import { startRig } from '../test/support/rig.ts';

const team = await startRig();
try {
  await team.start();
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  await team.bot.stop('SIGTERM');
} finally {
  await team.close();
}
