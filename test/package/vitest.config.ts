import { defineConfig } from 'vitest/config';

// Apart from the suite, since installing needs the npm registry.
export default defineConfig({ test: { include: ['test/package/installed.ts'], testTimeout: 600_000 } });
