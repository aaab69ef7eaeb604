import { expect, test } from 'vitest';
import { dispatched } from '../support/team.ts';

test('a setup with secrets that goes past a disk limit is reported with that limit', async () => {
  const team = await dispatched('2', {
    repository: { setup: ['head -c 150M /dev/zero > /tmp/download; sleep 600'], setup_env: { TOKEN: 'SHOP_TOKEN' } },
    config: { limits: { workspace_memory_mb: 100 } },
    env: { SHOP_TOKEN: 'dummy-token-0123456789' },
  });
  expect(team.slack.textOf(await team.offered('Retry'))).toMatch(/Setup failed at.*\/tmp held more than 100 MB/s);
});
