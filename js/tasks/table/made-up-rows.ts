// Encoded rows that no one has, but that are like those that a model has learned from.

import type { Draw } from '../teaching/draws.js';
import { featureWidth, widthOf } from './encode.js';
import type { TableColumn } from './schema.js';

/** The place at which the chances add up to more than `luck`, or their number if they never do. */
function pick(chances: Float32Array, luck: number): number {
  let place = 0;
  for (let left = luck; place < chances.length && left >= chances[place]; place++) left -= chances[place];
  return place;
}

/** Without moments a number has the scale that it is encoded to, categories are equally likely, and no cell is missing. */
export function rowDraw(columns: TableColumn[]): Draw {
  return (_, moments, noise, random) => {
    const row = new Float32Array(featureWidth(columns));
    let end = 0;
    for (const column of columns) {
      const start = end;
      end += widthOf(column);
      if (column.type === 'ignore') continue;
      const first = start + Number(column.hasMissing);
      const luck = random.uniform();
      const isMissing = first > start && luck < (moments?.mean[start] ?? 0);
      if (isMissing) row[start] = 1;

      if (column.type === 'category') {
        const chances = moments?.mean.subarray(start, end);
        const place = chances ? pick(chances, luck) + start : first + Math.floor(luck * (end - first));
        if (place < end) row[place] = 1;
      } else {
        const code = moments ? pick(moments.mean.subarray(first + 1, end), luck) + first + 1 : end;
        const value = (moments?.mean[first] ?? 0) + Math.sqrt(moments?.variance[first] ?? 1) * noise[first];
        if (code < end) row[code] = 1;
        else if (!isMissing) row[first] = value;
      }
    }
    return row;
  };
}
