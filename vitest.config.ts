import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/node-flags.ts',
    // Tests start real servers, boxes and bundles; none of them asserts on time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    // Loading the source anew for each file would take longer than most files' tests.
    isolate: false,
    unstubEnvs: true,
    restoreMocks: true,
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
  },
});
