import { call, finish, steps } from '../playground/model/steps.ts';
import { EVERYTHING, serveEverything } from '../test/support/mcp.ts';
import { spread, table } from './figures.ts';
import { startDispatch } from './latency.ts';
import { cardsAt, repository, times, withBot } from './workload.ts';

const CALLS = 30;

/** The protocol's reference server over both transports, with a safe tool that does no work. */
export async function mcp() {
  const http = await serveEverything();
  const rows = [];
  try {
    for (const [name, entry] of Object.entries({ stdio: EVERYTHING, HTTP: { url: http.url } })) {
      const script = steps(...times(CALLS, () => call('mcp__demo__echo', { message: 'ok' })), finish());
      const options = { files: repository(), script, repository: { mcp: { demo: { ...entry, safe: ['echo'] } } } };
      await withBot(options, async (rig) => {
        const cold = await startDispatch(rig, 1);
        await cardsAt(rig, 'Complete');
        const { requests } = rig.model;
        const failed = requests.flatMap(({ results }) => results).find(({ isError }) => isError);
        if (failed) throw new Error(`A tool failed: ${failed.content}`);
        const turns = times(CALLS, (i) => requests[i + 1].receivedAt - requests[i].finishedAt);
        const warm = await startDispatch(rig, 2);
        rows.push([name, spread([cold.click]), spread([warm.click]), spread(turns)]);
      });
    }
  } finally {
    await http.stop();
  }
  table('MCP', ['Transport', 'Approve to first request, first use', 'The same, later', 'A turn with one call'], rows);
}
