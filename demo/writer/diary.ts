// The sample: a made-up pirate's diary, in a voice that a model picks up within a few dozen steps.

import { pick, seededRandom } from '../shell/random.js';

const ENTRIES = 22;

const OPENINGS = ['arr,', 'ahoy,', 'blimey,', 'shiver me timbers,', 'yo ho ho,'];
const WEATHERS = [
  "the wind be howlin' in the riggin'",
  'the sea be flat as a plank',
  'the fog be thick as stew',
  "a storm be brewin' off the bow",
  "the sun be bakin' the deck",
];
const CREW = ['Me first mate', 'The cook', 'Old One-Eyed Meg', 'Me parrot', 'The cabin boy', 'That scurvy bosun'];
const DEEDS = [
  "drank the last o' the rum",
  'dropped me treasure map overboard',
  "spied a galleon full o' gold",
  "fell asleep in the crow's nest",
  'hid me doubloons in a barrel',
  'fired the cannon at a whale',
];
const VOWS = [
  'the scallywag shall walk the plank',
  'we sail for Skull Island',
  'all hands shall swab the deck',
  'we hoist the black flag',
  'we dig for buried treasure',
];
const OATHS = ['or I be no pirate', 'me hearties', 'by Davy Jones', 'and no quarter given'];

export function diary(): string {
  const random = seededRandom(17_170);
  const any = (choices: string[]) => pick(random, choices);
  const entry = () =>
    `Dear diary, ${any(OPENINGS)} ${any(WEATHERS)}! ${any(CREW)} ${any(DEEDS)}, ` +
    `and then ${any(DEEDS)}. At dawn ${any(VOWS)}, ${any(OATHS)}!`;
  return Array.from({ length: ENTRIES }, entry).join('\n\n');
}
