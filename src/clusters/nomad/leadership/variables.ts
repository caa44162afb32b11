import { ownerSlug } from "../owner.js";

/** The folder of an installation's variables, in its namespace. */
export function variablesFolder(owner: string): string {
  return `scaler/${ownerSlug(owner)}`;
}

/** For a 403: what to add to the token's policy. */
export function variableRightsMessage(owner: string, namespace: string, rights: string, purpose: string): string {
  const rule = `variables { path "${variablesFolder(owner)}/*" { capabilities = ["read", "write", "list", "destroy"] } }`;
  return `Nomad: the token may not ${rights} variables, ${purpose}. Add to its rule for the namespace "${namespace}": ${rule}`;
}
