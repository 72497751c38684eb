// What the environment chooses. docs/performance.md lists the variables.

const { env } = process;

/** For each cell of a table: the fewest timed rounds, and the seconds that they should fill. */
export const ROUNDS = Number(env.ROUNDS ?? 3);
export const BUDGET = Number(env.BUDGET ?? 2);
/** The seconds after which a peer's round is given up. */
export const PATIENCE = Number(env.PATIENCE ?? 40);

/** The names in a variable, which must be among `known`. */
export function chosen(variable, known) {
  const names = env[variable]?.split(',') ?? known;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`${variable} has "${unknown}". Choose from ${known.join(', ')}.`);
  return names;
}

function readSetup(name) {
  const [, engine, variant = '1'] = /^(chromium|firefox|node)(?:-(unshared|[1-9]\d*))?$/.exec(name) ?? [];
  if (!engine || name === 'node-unshared') {
    throw new Error(`SETUPS has "${name}". Write chromium, firefox or node, then -2 for two threads or -unshared.`);
  }
  const isolated = variant !== 'unshared';
  const threads = isolated ? Number(variant) : 1;
  const title = isolated ? `${threads} thread${threads > 1 ? 's' : ''}` : 'unshared';
  return { engine, isolated, threads, title };
}

/** Each is an engine, a number of threads, and whether the page has the headers that allow shared memory. */
export const chosenSetups = (usual) => (env.SETUPS ?? usual).split(',').map(readSetup);
