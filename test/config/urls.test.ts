import { expect, it } from "vitest";
import { withoutSecrets } from "../../src/http/client.js";

it.each(["/hunter2", "12/hunter2", "12/hunter2==", "1234?hunter2", "1234#hunter2", "a@b/hunter2"])(
  "shows no part of the password %s that was not percent-encoded",
  (password) => {
    for (const scheme of ["postgres", "http"]) {
      expect(withoutSecrets(`${scheme}://me:${password}@db/app`)).toMatch(/^\w+:\/\/… \(.*percent-encode.*\)$/);
    }
  },
);

it("shows the address of a URL that has an @ only where it belongs", () => {
  expect(withoutSecrets("postgres://me:hunter2@db:5432/app?user=me@example.org")).toBe("postgres://db:5432/app");
});

it.each(["https://registry.example.org/@scope/worker.tgz", "https://cdn.example.org/worker@1.2/main.js"])(
  "shows %s, which cannot hold a password",
  (url) => expect(withoutSecrets(`${url}?signature=hunter2`)).toBe(url),
);

it("shows no part of a token that stands for the user", () => {
  expect(withoutSecrets("nats://hunter2/abc@mq")).not.toContain("hunter2");
});
