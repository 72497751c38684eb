export function percentile(values, share) {
  return [...values].sort((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

export const median = (values) => percentile(values, 0.5);

/** A 95% confidence interval for the median, by the sign test. It is unbounded for fewer than six values. */
export function medianInterval(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const count = sorted.length;
  let interval = [-Infinity, Infinity];
  // The chance that exactly, and at most, `outside` of the values are below the true median.
  let logExactly = -count * Math.LN2;
  let atMost = Math.exp(logExactly);
  for (let outside = 0; atMost <= 0.025; outside++) {
    interval = [sorted[outside], sorted[count - 1 - outside]];
    logExactly += Math.log((count - outside) / (outside + 1));
    atMost += Math.exp(logExactly);
  }
  return interval;
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The groups of items that have the same key, in the order of their first. */
export function groupBy(items, keyOf) {
  return [...new Set(items.map(keyOf))].map((key) => items.filter((item) => keyOf(item) === key));
}
