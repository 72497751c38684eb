// TableModel with default options, and every fifth row held out.

import { PENGUINS, RED_WINE, trainOnTable } from '../../tests/support/tables.js';

export default async function () {
  return [
    { name: 'penguins, accuracy', value: (await trainOnTable(...PENGUINS)).accuracy, target: 0.97 },
    { name: 'red wine quality, RMSE', value: (await trainOnTable(...RED_WINE)).rmse, target: '0.68 or less' },
  ];
}
