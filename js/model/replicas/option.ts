import { identifier, integerFrom, isRecord, positive, readOptions, required, type Rule } from '../../base/options.js';

const RULES = { size: integerFrom(1, 256), timeoutSeconds: positive };
const DEFAULT_TIMEOUT_SECONDS = 30;

/** Without a `protocol`, the library starts the other replicas itself. */
export interface Replicas {
  protocol?: string;
  rank: number;
  size: number;
  timeoutSeconds: number;
}

/** Gives undefined for a model that trains alone. A transport's own settings pass through. */
export const replicas: Rule<Replicas | undefined> = (value, name) => {
  const given = isRecord(value) ? value : { size: RULES.size(value, name) };
  const { protocol, rank } = given;
  const own = protocol === undefined ? given : { size: given.size, timeoutSeconds: given.timeoutSeconds };
  const options = readOptions(own, RULES, protocol === undefined ? 'replicas without a protocol' : 'replicas');
  const size = required(options.size, 'size', 'replicas');
  const { timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options;
  if (protocol === undefined) return size > 1 ? { rank: 0, size, timeoutSeconds } : undefined;
  return {
    ...given,
    protocol: identifier(protocol, 'protocol of replicas'),
    rank: integerFrom(0, size - 1)(rank, 'rank of replicas'),
    size,
    timeoutSeconds,
  };
};
