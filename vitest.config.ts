import { defineConfig } from "vitest/config";
import { SLOW_TESTS, SYSTEM_TESTS } from "./test/support/tiers.js";

const tier = (test: object) => ({ extends: true as const, test });

export default defineConfig({
  test: {
    projects: [
      tier({ name: "unit", include: ["test/**/*.test.ts"], exclude: [...SLOW_TESTS, ...SYSTEM_TESTS] }),
      tier({ name: "slow", include: SLOW_TESTS }),
      tier({ name: "system", include: SYSTEM_TESTS, globalSetup: "test/support/global-setup.ts" }),
    ],
    // Tests wait on conditions, so these only bound a hang.
    testTimeout: 120_000,
    hookTimeout: 300_000,
    maxWorkers: 3,
  },
});
