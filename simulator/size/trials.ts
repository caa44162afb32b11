import { InputError } from "../../src/model/problems.js";
import { fits, minus } from "../../src/model/resources.js";
import { usableRoom } from "../../src/planner/policy/can-host.js";
import { runScenario } from "../run.js";
import { drawScenario } from "../scenario/draw.js";
import type { ScenarioFile } from "../scenario/reader.js";
import { type NodeGroup, resized } from "../scenario/resize.js";
import { poolwright } from "../strategies/poolwright.js";
import { StuckError } from "../stuck-error.js";
import type { WorldNode } from "../world/state.js";
import type { World } from "../world/world.js";
import { figureOf, isMet, type Requirement } from "./requirements.js";

/** One run with some number of nodes. */
export interface Trial {
  readonly nodes: number;
  readonly seed: number;
  readonly met: boolean;
  /** One for each requirement; none if the run cannot finish. */
  readonly values: readonly number[];
  /** Why it cannot finish. */
  readonly failure?: string | undefined;
  /** At every moment, some node of the group had all the room that a new one would have. */
  readonly hadNodeToSpare: boolean;
}

export interface Question {
  readonly file: ScenarioFile;
  readonly group: NodeGroup;
  readonly requirements: readonly Requirement[];
  readonly seed: number;
  readonly maxNodes: number;
  readonly onTrial?: ((nodes: number) => void) | undefined;
}

/** Runs a scenario with one group at different sizes, each size and seed once. */
export class Trials {
  private readonly known = new Map<string, Trial>();

  constructor(readonly question: Question) {}

  async run(nodes: number, seed = this.question.seed): Promise<Trial> {
    const key = `${nodes} ${seed}`;
    const trial = this.known.get(key) ?? (await this.simulate(nodes, seed));
    this.known.set(key, trial);
    return trial;
  }

  private async simulate(nodes: number, seed: number): Promise<Trial> {
    const { file, group, requirements, onTrial } = this.question;
    onTrial?.(nodes);
    const room = minus(usableRoom(group.model), file.settings.scaler.headroom);
    const isSpare = ({ spec, workers, free }: WorldNode): boolean =>
      spec.group === group.name && spec.eligible && workers.size === 0 && fits(room, free);
    let hadNodeToSpare = nodes > 0;
    const onStep = (world: World): void => {
      hadNodeToSpare &&= [...world.nodes.values()].some(isSpare);
    };
    try {
      const figures = await runScenario(drawScenario(resized(file, group, nodes), { seed }), poolwright, { onStep });
      const values = requirements.map((requirement) => figureOf(requirement, figures));
      const met = requirements.every((requirement, index) => isMet(requirement, values[index] as number));
      return { nodes, seed, met, values, hadNodeToSpare };
    } catch (error) {
      if (!(error instanceof StuckError || error instanceof InputError)) throw error;
      return { nodes, seed, met: false, values: [], failure: error.message, hadNodeToSpare };
    }
  }
}
