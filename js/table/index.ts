// The public API of `wasmtrain/table`.

export type { Prediction } from '../tasks/examples.js';
export { readCsv, type Csv, type CsvOptions } from './csv/read-csv.js';
export type { TableColumn } from './schema.js';
export { TableModel, type TableFitOptions, type TableOptions } from './table-model.js';
export type { TableRow } from './table.js';
