/**
 * Marks the options of a round's `fit`. A round starts from the server's weights, of which the device knows nothing, and
 * the other devices' updates are what keeps the labels that this one lacks. So a task does not rehearse in it.
 */
export const IS_ROUND = Symbol('round');
