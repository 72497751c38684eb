// Safetensors for tests, written apart from the package's own reader and writer so that each checks the other.

const ARRAYS = { F32: Float32Array, F64: Float64Array, I32: Int32Array, U8: Uint8Array, BF16: Uint16Array };

/** Joins any header, valid or not, with the bytes that follow it. */
export function joinFile(header, body) {
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(json.length));
  return new Uint8Array(Buffer.concat([length, json, body]));
}

export function splitFile(bytes) {
  const file = Buffer.from(bytes);
  const end = 8 + Number(file.readBigUInt64LE(0));
  return { header: JSON.parse(file.toString('utf8', 8, end)), body: file.subarray(end) };
}

/** Each tensor is `{ data, shape }`. Its dtype follows from the class of `data`, unless it has a `dtype`. */
export function encodeTensors(tensors, metadata = {}) {
  const header = { __metadata__: metadata };
  const parts = [];
  let end = 0;
  for (const [name, { data, shape, dtype }] of Object.entries(tensors)) {
    const implied = Object.keys(ARRAYS).find((each) => data instanceof ARRAYS[each]);
    header[name] = { dtype: dtype ?? implied, shape, data_offsets: [end, (end += data.byteLength)] };
    parts.push(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  }
  return joinFile(header, Buffer.concat(parts));
}

export function decodeTensors(bytes) {
  const { header, body } = splitFile(bytes);
  const { __metadata__: metadata = {}, ...entries } = header;
  const tensors = {};
  for (const [name, { dtype, shape, data_offsets: span }] of Object.entries(entries)) {
    tensors[name] = { data: new ARRAYS[dtype](new Uint8Array(body.subarray(...span)).buffer), shape };
  }
  return { tensors, metadata };
}
