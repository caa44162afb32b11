import type { Status } from "../../scaler/api.js";
import { describeNodeGroup } from "../phrases.js";

export function NodeGroups({ status: { nodeGroups = [] } }: { status: Status }) {
  return (
    <ul class="node-groups">
      {nodeGroups.map((group) => (
        <li key={group.name} class={group.needed > group.nodes ? "warning" : undefined}>
          <b>{group.name}</b> {describeNodeGroup(group)}
        </li>
      ))}
    </ul>
  );
}
