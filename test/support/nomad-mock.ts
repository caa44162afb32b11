import type { RequestListener } from "node:http";

// For what a test cluster cannot have: GPUs, TLS and a thousand nodes. Records have the fields that Nomad 1.11 sends.

export function mockNode(
  ID: string,
  { cores = 16, memoryMb = 65_536, Devices = null, ...fields }: Record<string, unknown> = {},
) {
  const core = (id) => ({
    BaseSpeed: 1000,
    Disable: false,
    Grade: true,
    GuessSpeed: 0,
    ID: id,
    MaxSpeed: 0,
    NodeID: 0,
    SocketID: 0,
  });
  const ids = Array.from({ length: Number(cores) }, (_, id) => id);
  return {
    ...{ ID, Name: `host-${ID}`, Address: "127.0.0.1", Datacenter: "dc1", NodeClass: "", NodePool: "default" },
    ...{ Status: "ready", StatusDescription: "", SchedulingEligibility: "eligible", Drain: false, LastDrain: null },
    ...{ CreateIndex: 9, ModifyIndex: 10, Version: "1.11.3", HostVolumes: {} },
    Drivers: { raw_exec: { Detected: true, Healthy: true }, docker: { Detected: true, Healthy: true } },
    NodeResources: {
      Cpu: { CpuShares: ids.length * 1000, ReservableCpuCores: ids, TotalCpuCores: ids.length },
      Memory: { MemoryMB: memoryMb },
      Disk: { DiskMB: 258_019 },
      Processors: { Topology: { Cores: ids.map(core), Distances: null, Nodes: [0] } },
      Devices,
    },
    ReservedResources: { Cpu: { CpuShares: 0, ReservedCpuCores: null }, Memory: { MemoryMB: 0 }, Disk: { DiskMB: 0 } },
    Meta: {},
    Attributes: { "kernel.name": "linux" },
    ...fields,
  };
}

export function mockAllocation(JobID: string, NodeID: string, { CPU, MemoryMB, Devices = null }, fields = {}) {
  const worker = {
    Cpu: { CpuShares: CPU, ReservedCores: null },
    Memory: { MemoryMB, MemoryMaxMB: 0 },
    Devices,
    Networks: null,
  };
  return {
    ...{ ID: crypto.randomUUID(), EvalID: crypto.randomUUID(), Name: `${JobID}.worker[0]`, Namespace: "default" },
    ...{ JobID, JobType: "batch", JobVersion: 0, TaskGroup: "worker", NodeID, NodeName: `host-${NodeID}` },
    ...{
      ClientStatus: "running",
      ClientDescription: "Tasks are running",
      DesiredStatus: "run",
      DesiredDescription: "",
    },
    ...{ CreateIndex: 12, ModifyIndex: 17, CreateTime: Date.now() * 1e6, ModifyTime: Date.now() * 1e6 },
    ...{ DeploymentStatus: null, FollowupEvalID: "", NextAllocation: "", RescheduleTracker: null, TaskStates: null },
    ...{ PreemptedAllocations: null, PreemptedByAllocation: "" },
    DesiredTransition: {
      ForceReschedule: null,
      Migrate: null,
      MigrateDisablePlacement: null,
      NoShutdownDelay: null,
      Reschedule: null,
    },
    AllocatedResources: {
      Shared: { DiskMB: 300, Networks: null, Ports: null },
      TaskLifecycles: { worker: null },
      Tasks: { worker },
    },
    ...fields,
  };
}

function jobStub({ ID, Namespace, Meta }) {
  const worker = { Complete: 0, Failed: 0, Lost: 0, Queued: 0, Running: 1, Starting: 0, Unknown: 0 };
  const indexes = { CreateIndex: 11, ModifyIndex: 17 };
  return {
    ...{ ID, Name: ID, Namespace, Meta, ...indexes, JobModifyIndex: 11, Status: "running", StatusDescription: "" },
    ...{ Stop: false, Type: "batch", Priority: 50, Datacenters: ["*"], NodePool: "all", Multiregion: null },
    ...{ ParameterizedJob: false, ParentID: "", Periodic: false, SubmitTime: Date.now() * 1e6 },
    JobSummary: {
      Children: { Dead: 0, Pending: 0, Running: 0 },
      ...indexes,
      JobID: ID,
      Namespace,
      Summary: { worker },
    },
  };
}

function taskEvent(Type: string, Details = {}) {
  const texts =
    "DownloadError DriverError DriverMessage FailedSibling GenericSource KillError KillReason Message RestartReason SetupError TaskSignal TaskSignalReason ValidationError VaultError";
  const numbers = { DiskLimit: 0, ExitCode: 0, KillTimeout: 0, Signal: 0, StartDelay: 0, FailsTask: false };
  const empty = Object.fromEntries(texts.split(" ").map((name) => [name, ""]));
  return { ...empty, ...numbers, Type, Details, DisplayMessage: `Task ${Type}`, Time: Date.now() * 1e6 };
}

/** Runs every job at once on the node that it is pinned to. Signalled workers never exit. */
export function mockNomad(nodes: ReturnType<typeof mockNode>[], allocations: ReturnType<typeof mockAllocation>[] = []) {
  const jobs = [];
  const requests: { url: URL; headers: object }[] = [];
  const signalled = [];
  const byId = new Map();

  function register(job) {
    const allocation = mockAllocation(job.ID, job.Constraints.at(-1).RTarget, {
      ...job.TaskGroups[0].Tasks[0].Resources,
      Devices: null,
    });
    jobs.push(job);
    allocations.push(allocation);
    byId.set(allocation.ID, allocation);
    return {};
  }

  function signal(id: string, signal: string) {
    const Events = [
      ...["Received", "Task Setup", "Started"].map((type) => taskEvent(type)),
      taskEvent("Signaling", { signal }),
    ];
    signalled.push({ ...byId.get(id), AllocatedResources: null, TaskStates: { worker: { State: "running", Events } } });
    return {};
  }

  function answer({ pathname, searchParams }: URL, body) {
    const [, , kind, id, allocationId] = pathname.split("/");
    if (kind === "jobs") return body ? register(body.Job) : jobs.map(jobStub);
    if (kind === "nodes") return nodes.map((node) => ({ ...node, Meta: undefined, Attributes: undefined }));
    if (kind === "node") return nodes.find(({ ID }) => ID === id);
    if (kind === "evaluations") return [];
    if (kind === "allocations") return searchParams.has("resources") ? allocations : signalled;
    return kind === "client" ? signal(allocationId, body.Signal) : undefined;
  }

  const listener: RequestListener = async (request, response) => {
    const url = new URL(request.url, "http://nomad");
    const text = Buffer.concat(await request.toArray()).toString();
    requests.push({ url, headers: request.headers });
    const reply = answer(url, text && JSON.parse(text));
    response.writeHead(reply ? 200 : 404).end(JSON.stringify(reply));
  };
  return { listener, jobs, requests, register };
}
