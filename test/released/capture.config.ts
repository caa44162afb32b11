import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/released/capture.ts", "test/released/surface.test.ts"],
    env: { CAPTURE_RELEASE: "true" },
    fileParallelism: false,
    sequence: {
      // The surface is explored on the stored state, which must therefore be there first.
      sequencer: class {
        shard = async (files) => files;
        sort = async (files) => files.toSorted((a, b) => a.moduleId.localeCompare(b.moduleId));
      },
    },
    testTimeout: 300_000,
  },
});
