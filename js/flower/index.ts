export { joinFederation, type FederationOptions, type FederationResult } from './join.js';
export type { RoundReport } from './rounds.js';
