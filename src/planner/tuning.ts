const env = (name: string, value: number): number => Number(process.env[`T_${name}`] ?? value);
export const T = {
  power: env("power", 6),
  tail: env("tail", 3),
  horizon: env("horizon", 3600),
  margin: env("margin", 0.3),
  switchCost: env("switchCost", 4),
  q: env("q", 0.5),
  sizeMix: env("sizeMix", 0.5),
  delay: env("delay", 1),
  help: env("help", 0.5),
  patience: env("patience", 1),
};
