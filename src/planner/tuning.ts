const env = (name: string, value: number): number => Number(process.env[`T_${name}`] ?? value);
export const T = {
  stuck: env("stuck", 2),
  stuckMin: env("stuckMin", 0.1),
  tail2: env("tail2", 2),
  late: env("late", 2),
  lateMin: env("lateMin", 300),
  memTasks: env("memTasks", 100),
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
