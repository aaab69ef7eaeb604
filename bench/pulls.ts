import { startGitHub } from '../playground/github/stand-in.ts';
import { call, finish, steps } from '../playground/model/steps.ts';
import { hostOn } from '../test/support/hosted.ts';
import { startRig } from '../test/support/rig.ts';
import { spread, table, timed } from './figures.ts';
import { cardsAt, repository } from './workload.ts';

const ROUNDS = 5;
const POLL_SECONDS = 1;
const QUIET_LOOKS = 5;

const script = ({ phaseId }) => steps(call('Write', { file_path: `${phaseId}.txt`, content: 'x\n' }), finish());

/** Every round is a new run that pushes to the same pull request. */
export async function pulls() {
  const rig = await startRig({
    rateScale: Number.POSITIVE_INFINITY,
    pollMs: 5,
    files: repository(),
    repository: {},
    script,
  });
  const github = await startGitHub(rig.remote.dir);
  const { repository: hosted, exchanges, conditions } = github;
  try {
    hostOn(rig, github, { poll_seconds: POLL_SECONDS });
    await rig.start();
    const [shown, reported] = [[], []];
    for (let phase = 1; phase <= ROUNDS; phase++) {
      await rig.slack.command(`dispatch ${phase}`);
      await rig.approve('before_subagent_dispatch');
      await cardsAt(rig, 'before_commit');
      shown.push(
        await timed(async () => {
          await rig.approve('before_commit');
          await rig.slack.waitFor(() => rig.slack.textOf(rig.card()).includes('Pull request #1'));
        }),
      );
      hosted.build(hosted.pulls[0], { unit: 'FAIL' }, { name: `Round ${phase}` });
      reported.push(await timed(() => rig.sees(`Round ${phase}`)));
    }

    const ends = () => exchanges.flatMap(({ route }, i) => (route.endsWith('/reviews') ? i : []));
    // The look that reported the last failure also fetched its log.
    const reporting = ends().length;
    await rig.until(() => ends().length > reporting);
    const [looks, before] = [ends().length, conditions.remaining];
    await rig.until(() => ends().length >= looks + QUIET_LOOKS);
    const requests = ends()[looks + QUIET_LOOKS - 1] - ends()[looks - 1];
    table(
      'Pull requests',
      ['Measure', 'Result'],
      [
        ['Approve to the pull request on the card, with the push', spread(shown)],
        [`Failed CI to its post, looking every ${POLL_SECONDS} s`, spread(reported)],
        [`Requests a look, after ${ROUNDS} runs`, requests / QUIET_LOOKS],
        [`Rate limit spent by ${QUIET_LOOKS} looks at an unchanged pull request`, before - conditions.remaining],
      ],
    );
  } finally {
    await rig.close();
    await github.close();
  }
}
