import { describe, expect, it } from "vitest";
import { slugOf } from "../../../src/clusters/kubernetes/marks.js";
import { summarizeNode } from "../../../src/clusters/kubernetes/state/nodes.js";
import { allowedNodes } from "../../../src/clusters/kubernetes/state/placement.js";
import { effectiveRequests, parseQuantity } from "../../../src/clusters/kubernetes/state/resources.js";
import { mockNode } from "../../support/kubernetes/mock.js";

it("reads every form of a quantity", () => {
  const forms = {
    "1500m": 1.5,
    "1e9": 1e9,
    "12E-1": 1.2,
    "1E": 1e18,
    "+.5Ki": 512,
    "2k": 2000,
    "3Gi": 3 * 2 ** 30,
    7: 7,
  };
  expect(Object.keys(forms).map((text) => parseQuantity(text))).toEqual(Object.values(forms));
});

describe("a pod's requests", () => {
  const cpu = (name: string, cores: number, restartPolicy?: string) => ({
    ...{ name, restartPolicy },
    resources: { requests: { cpu: `${cores}` } },
  });
  const containers = [cpu("a", 1), cpu("b", 2)];

  it.each([
    ["its containers' sum", { spec: { containers } }, 3],
    ["a larger init container", { spec: { containers, initContainers: [cpu("i", 5), cpu("s", 1, "Always")] } }, 5],
    [
      "that with the sidecars before it",
      { spec: { containers, initContainers: [cpu("s", 1, "Always"), cpu("i", 5)] } },
      6,
    ],
    ["its own figure, with overhead", { spec: { containers, ...cpu("", 8), overhead: { cpu: "250m" } } }, 8.25],
    ["the old size while it shrinks", { spec: { containers }, status: { containerStatuses: [cpu("a", 4)] } }, 6],
  ])("are %s", (_, pod, cores) => expect(effectiveRequests(pod).cpu).toBe(cores));
});

describe("the nodes that a pod may use", () => {
  const node = (name: string, labels: object, taints: object[] = []) =>
    summarizeNode({ ...mockNode(name), metadata: { name, labels }, spec: { taints } });
  const nodes = [
    node("a", { cores: "8" }),
    node("b", { cores: "32", disk: "ssd" }, [{ key: "spot", effect: "PreferNoSchedule" }]),
    node("t", {}, [{ key: "team", value: "ml", effect: "NoExecute" }]),
  ];
  const terms = (...nodeSelectorTerms: object[]) => ({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
  const where = (key: string, operator: string, ...values: string[]) => ({
    matchExpressions: [{ key, operator, values }],
  });

  it.each([
    [{}, ["a", "b"]],
    [{ tolerations: [{ operator: "Exists" }] }, undefined],
    [{ tolerations: [{ key: "team", value: "ml" }] }, undefined],
    [{ tolerations: [{ key: "team", value: "web" }] }, ["a", "b"]],
    [{ tolerations: [{ key: "team", operator: "Exists", effect: "NoSchedule" }] }, ["a", "b"]],
    [terms(where("cores", "Gt", "9")), ["b"]],
    [terms(where("disk", "NotIn", "ssd")), ["a"]],
    [terms(where("cores", "Lt", "9"), where("disk", "Exists")), ["a", "b"]],
    [{ ...terms(where("disk", "DoesNotExist")), nodeSelector: { cores: "32" } }, []],
    [terms({}, { matchFields: [{ key: "metadata.name", operator: "In", values: ["b"] }] }), ["b"]],
  ])("for %j are %j", (placement, allowed) => expect(allowedNodes(placement, nodes)).toEqual(allowed));
});

it("makes distinct, valid label values of any names", () => {
  const slugs = ["ocr", "OCR", "o.c.r", "日本", "中国", `${"x".repeat(53)}-${"y".repeat(30)}`].map((name) =>
    slugOf(name),
  );
  expect(new Set(slugs).size).toBe(slugs.length);
  for (const slug of slugs) expect(slug).toMatch(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/);
});
