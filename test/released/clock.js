// Preloaded into the command, so that stored times mean the same on whichever day the tests run.
const offsetMs = Number(process.env.CLOCK_OFFSET_MS);
const realNow = Date.now;
const now = () => realNow() + offsetMs;

globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, key) => (key === "now" ? now : target[key]),
});
