import { defineConfig } from 'vitest/config';

const shared = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // Loading the stand-ins anew for each file would take a tenth of the suite's time.
  isolate: false,
};

export default defineConfig({
  test: {
    globalSetup: 'test/support/database.ts',
    // Most tests wait on other processes, so there is room for more workers than cores.
    maxWorkers: 4,
    projects: [
      { test: { ...shared, name: 'e2e', include: ['test/e2e/*.test.ts'] } },
      {
        test: {
          ...shared,
          name: 'parts',
          include: ['test/**/*.test.ts'],
          exclude: ['test/e2e/**', 'test/fixtures/**'],
          // These choose their own database, whatever TEST_DATABASE says.
          env: { TEST_POSTGRES_URL: '' },
        },
      },
    ],
  },
});
