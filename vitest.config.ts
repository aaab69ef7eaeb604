import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/fixtures/**'],
    globalSetup: 'test/support/database.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most tests wait on other processes, so there is room for more workers than cores.
    maxWorkers: 3,
  },
});
