// Compares teaching a task in two fits with one fit on everything. The lessons are
// `{ open(), load(file), old: { train, test }, added: { train, test }, options }`.

/** The first `count` examples of each of `labels`. */
export const someOf = (examples, labels, count = Infinity) =>
  labels.flatMap((label) => examples.filter((each) => each.label === label).slice(0, count));

/** Gives what `work` makes of the task, and disposes of that. */
async function withTask(opening, work) {
  const task = await opening;
  try {
    return await work(task);
  } finally {
    await task.dispose();
  }
}

/** The file of a task that has learned the old examples. */
export const firstFile = ({ open, old, options }) =>
  withTask(open(), async (task) => {
    await task.fit(old.train, options);
    return task.save();
  });

function accuraciesAfter(opening, data, options, tests) {
  return withTask(opening, async (task) => {
    await task.fit(data, options);
    const accuracies = [];
    for (const test of tests) accuracies.push((await task.evaluate(test)).accuracy);
    return accuracies;
  });
}

/** The first old test example that the task in `file` gets wrong, if there is one. */
export const firstMistake = ({ load, old }, file) =>
  withTask(load(file), async (task) => {
    for (const example of old.test) if ((await task.evaluate([example])).accuracy === 0) return example;
    return old.test[0];
  });

/** Teaches the task in `file` the added examples, and apart from that the correction. Gives accuracies. */
export async function inTwoFits({ load, old, added, options }, file, correction) {
  const [onOld, onAdded] = await accuraciesAfter(load(file), added.train, options, [old.test, added.test]);
  const [corrected, own] = await accuraciesAfter(load(file), [correction], options, [old.test, [correction]]);
  return { old: onOld, added: onAdded, corrected, correction: own };
}

/** The same for new tasks that get the old examples too. */
export async function inOneFit({ open, old, added, options }, correction) {
  const everything = [...old.train, ...added.train];
  const [onOld, onAdded] = await accuraciesAfter(open(), everything, options, [old.test, added.test]);
  const [corrected, own] = await accuraciesAfter(open(), [...old.train, correction], options, [old.test, [correction]]);
  return { old: onOld, added: onAdded, corrected, correction: own };
}
