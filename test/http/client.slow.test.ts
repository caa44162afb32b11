import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { HttpClient } from "../../src/http/client.js";
import { listen } from "../support/listen.js";

it("closes an idle connection itself, but not one on which a reply is still to come", async () => {
  const server = createServer();
  const { address, close } = await listen(server);
  onTestFinished(close);
  const client = new HttpClient({ name: "Test", url: `http://${address}`, timeoutMs: 60_000 });
  onTestFinished(() => client.close());
  const ask = async (options = {}) => {
    const reply = client.request("GET", "/", options);
    const [{ socket }, response] = await once(server, "request");
    return { reply, socket, response };
  };

  const [slow, watch] = [await ask(), await ask({ responseType: "stream" })];
  watch.response.write("first ");
  const events = text((await watch.reply).body);
  const quick = await ask();
  quick.response.end();
  await once(quick.socket, "close");

  slow.response.end("late");
  watch.response.end("second");
  expect([(await slow.reply).body, await events]).toEqual(["late", "first second"]);
});
