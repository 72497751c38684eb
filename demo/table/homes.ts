// The sample: made-up homes, whose prices follow from the rest, give or take some luck.

import type { Sheet } from '../shell/csv-box.js';
import { pick, seededRandom, type Random } from '../shell/random.js';
import type { Row } from './problem.js';

const HOMES = 1000;

const DISTRICTS = [
  { name: 'Old Town', perSquareMetre: 5200, built: [1880, 1950], largest: 120, gardens: 0.1 },
  { name: 'Harbour', perSquareMetre: 4400, built: [1985, 2024], largest: 140, gardens: 0.1 },
  { name: 'Hillside', perSquareMetre: 3500, built: [1950, 2015], largest: 220, gardens: 0.9 },
  { name: 'Millbrook', perSquareMetre: 2500, built: [1930, 1990], largest: 150, gardens: 0.4 },
];

function makeHome(random: Random): Row {
  const district = pick(random, DISTRICTS);
  const area = Math.round(random(district.largest / 4, district.largest));
  const rooms = Math.max(1, Math.round(area / random(24, 38)));
  const built = Math.round(random(district.built[0], district.built[1]));
  const hasGarden = random(0, 1) < district.gardens;
  // The oldest and the newest are the dearest.
  const charm = 1 + Math.abs(built - 1965) / 300;
  const price = (area * district.perSquareMetre * charm + (hasGarden ? 40_000 : 0)) * random(0.92, 1.08);
  return {
    district: district.name,
    area,
    rooms,
    built,
    garden: hasGarden ? 'yes' : 'no',
    price: 1000 * Math.round(price / 1000),
  };
}

export function homes(): Sheet {
  const random = seededRandom(31_415);
  const rows = Array.from({ length: HOMES }, () => makeHome(random));
  return { name: 'homes.csv', columns: Object.keys(rows[0]), rows };
}
