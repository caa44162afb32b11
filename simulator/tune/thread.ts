import { parentPort, workerData } from "node:worker_threads";
import { readScenario } from "../scenario/reader.js";
import { runTrial, type Trial } from "./trial.js";

const file = readScenario(workerData);
parentPort?.on("message", async (trial: Trial) => parentPort?.postMessage(await runTrial(file, trial)));
