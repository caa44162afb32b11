/** For a back end's `starterLaunch`, where `poolwright` is on the workers' PATH. */
export const EXAMPLE_COMMAND = `# "poolwright worker" runs what follows it once for each task, with the task on standard input.
command: [poolwright, worker, --, sh, -c, 'read -r seconds; sleep "$seconds"']
`;
