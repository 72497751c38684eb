import { WasmTrainError } from 'wasmtrain';
import { readCsv, type Csv, type CsvOptions } from 'wasmtrain/table';

/** The model learns from every column, so the user must settle any that can be read in two ways. */
export async function readWhole(file: File, options: CsvOptions): Promise<Csv> {
  const csv = await readCsv(file, options);
  const [doubt] = Object.values(csv.doubts ?? {});
  if (doubt) throw new WasmTrainError('BAD_FILE', doubt);
  return csv;
}
