// Checkpoint manifests as docs/formats.md describes them, written apart from the package so that each checks the other.

const PRIMES = [
  0x9e3779b185ebca87n,
  0xc2b2ae3d27d4eb4fn,
  0x165667b19e3779f9n,
  0x85ebca77c2b2ae63n,
  0x27d4eb2f165667c5n,
];
const [P1, P2, P3, P4, P5] = PRIMES;

const wrap = (value) => BigInt.asUintN(64, value);
const rotate = (value, bits) => wrap(value << bits) | (wrap(value) >> (64n - bits));
const absorb = (lane, word) => wrap(rotate(lane + word * P2, 31n) * P1);

/** The XXH64 of some bytes or of a text, in hexadecimal. */
export function xxh64(content) {
  const bytes = Buffer.from(content);
  let [hash, at] = [P5, 0];
  if (bytes.length >= 32) {
    let lanes = [P1 + P2, P2, 0n, -P1];
    for (; at + 32 <= bytes.length; at += 32) {
      lanes = lanes.map((lane, index) => absorb(lane, bytes.readBigUInt64LE(at + 8 * index)));
    }
    hash = [1n, 7n, 12n, 18n].reduce((sum, bits, index) => sum + rotate(lanes[index], bits), 0n);
    for (const lane of lanes) hash = (hash ^ absorb(0n, lane)) * P1 + P4;
  }
  hash += BigInt(bytes.length);
  for (; at + 8 <= bytes.length; at += 8) hash = rotate(hash ^ absorb(0n, bytes.readBigUInt64LE(at)), 27n) * P1 + P4;
  for (; at + 4 <= bytes.length; at += 4) hash = rotate(hash ^ (BigInt(bytes.readUInt32LE(at)) * P1), 23n) * P2 + P3;
  for (; at < bytes.length; at++) hash = rotate(hash ^ (BigInt(bytes[at]) * P5), 11n) * P1;
  const spread = (value, bits) => wrap(value) ^ (wrap(value) >> bits);
  return spread(spread(spread(hash, 33n) * P2, 29n) * P3, 32n)
    .toString(16)
    .padStart(16, '0');
}

/** The text of a manifest with these fields, and a checksum that matches them. */
export function signManifest(fields) {
  const body = { ...fields, checksum: undefined };
  return JSON.stringify({ ...body, checksum: xxh64(JSON.stringify(body)) });
}
