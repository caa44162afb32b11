import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/upgrade/under-load.ts"],
    globalSetup: "test/upgrade/build-release.ts",
    testTimeout: 600_000,
    hookTimeout: 300_000,
  },
});
