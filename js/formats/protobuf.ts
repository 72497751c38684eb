// Protocol Buffers, read and written from a table of each message's fields. Fields outside the table are skipped.
//
//   const POINT = { x: [1, 'float'], tags: [2, 'string', 'repeated'] } as const;
//   const { x, tags } = decodeMessage(POINT, encodeMessage(POINT, { x: 1 }));

import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';

/** Enums are `int32`. A 64-bit integer is a number, so it is rounded beyond 2 ** 53, but for `bigUint64`. */
interface Scalars {
  bool: boolean;
  int32: number;
  uint32: number;
  int64: number;
  uint64: number;
  sint64: number;
  bigUint64: bigint;
  float: number;
  double: number;
  string: string;
  bytes: Uint8Array;
}

type FieldType = keyof Scalars | Schema;

/** A map is a repeated message whose fields 1 and 2 are the key and the value. */
export interface Schema {
  readonly [name: string]: readonly [number: number, type: FieldType, label?: 'repeated'];
}

type RepeatedIn<S extends Schema> = { [Name in keyof S]: S[Name][2] extends 'repeated' ? Name : never }[keyof S];
type ReadValue<T> = T extends keyof Scalars ? Scalars[T] : T extends Schema ? Message<T> : never;
type WrittenValue<T> = T extends keyof Scalars ? Scalars[T] : T extends Schema ? Draft<T> : never;

/** A message as it is read. A repeated field is always there, and any other only if it was sent. */
export type Message<S extends Schema> = { -readonly [Name in RepeatedIn<S>]: ReadValue<S[Name][1]>[] } & {
  -readonly [Name in Exclude<keyof S, RepeatedIn<S>>]?: ReadValue<S[Name][1]>;
};

/** A message as it is written, which may leave out any field. */
export type Draft<S extends Schema> = {
  -readonly [Name in keyof S]?: Name extends RepeatedIn<S>
    ? readonly WrittenValue<S[Name][1]>[]
    : WrittenValue<S[Name][1]>;
};

function wireTypeOf(type: FieldType): WireType {
  if (typeof type === 'object' || type === 'string' || type === 'bytes') return WireType.LengthDelimited;
  return type === 'float' ? WireType.Bit32 : type === 'double' ? WireType.Bit64 : WireType.Varint;
}

function readValue(reader: BinaryReader, type: FieldType): unknown {
  if (typeof type === 'object') return decodeMessage(type, reader.bytes());
  if (type === 'bigUint64') return BigInt(reader.uint64());
  return type.endsWith('64') ? Number(reader[type]()) : reader[type]();
}

/** Throws a plain error if the bytes are no such message. Fields of bytes are views of `bytes`. */
export function decodeMessage<S extends Schema>(schema: S, bytes: Uint8Array): Message<S> {
  const fields = Object.entries(schema);
  const message: Record<string, unknown> = {};
  for (const [name, [, , label]] of fields) if (label) message[name] = [];

  const reader = new BinaryReader(bytes);
  while (reader.pos < reader.len) {
    const [number, wireType] = reader.tag();
    const field = fields.find(([, [each]]) => each === number);
    if (!field) {
      reader.skip(wireType, number);
      continue;
    }
    const [name, [, type, label]] = field;
    const list = message[name] as unknown[];
    if (wireType === wireTypeOf(type)) {
      if (label) list.push(readValue(reader, type));
      else message[name] = readValue(reader, type);
    } else if (label && wireType === WireType.LengthDelimited) {
      const packed = new BinaryReader(reader.bytes());
      while (packed.pos < packed.len) list.push(readValue(packed, type));
    } else {
      throw new Error(`the field "${name}" has the wrong type`);
    }
  }
  return message as Message<S>;
}

function writeFields(writer: BinaryWriter, schema: Schema, message: Record<string, unknown>): BinaryWriter {
  for (const [name, [number, type, label]] of Object.entries(schema)) {
    if (message[name] === undefined) continue;
    for (const value of label ? (message[name] as unknown[]) : [message[name]]) {
      writer.tag(number, wireTypeOf(type));
      if (typeof type === 'object') writeFields(writer.fork(), type, value as Record<string, unknown>).join();
      else writer[type === 'bigUint64' ? 'uint64' : type](value as never);
    }
  }
  return writer;
}

/** Repeated numbers are not packed, which every reader must accept. */
export function encodeMessage<S extends Schema>(schema: S, message: NoInfer<Draft<S>>): Uint8Array<ArrayBuffer> {
  return writeFields(new BinaryWriter(), schema, message).finish();
}
