// Finds an INI's layers, those of its backbones included, and how they connect.

import { describe } from '../../base/errors.js';
import type { SourceFile } from '../model-format.js';
import { readText } from '../text-file.js';
import { parseIni, type Section } from './ini.js';
import { connections, dimensions, flag, type Connection } from './parsers.js';
import { RESERVED_SECTIONS } from './settings.js';

export interface Ini {
  file: SourceFile;
  text: string;
  sections: Map<string, Section>;
}

interface Declared {
  section: Section;
  isTrainable: boolean;
}

export interface Linked extends Declared {
  /** Empty for a layer that takes the model's input, whose size is then `inputDims`. */
  sources: Connection[];
  inputDims?: number[];
}

export async function readIni(file: SourceFile): Promise<Ini> {
  const text = (await readText(file.source)).join('');
  return { file, text, sections: parseIni(text, file.name) };
}

/** `chain` is the file that has this section, and then those that include it. */
async function spliceBackbone(section: Section, path: string, chain: Ini[]): Promise<Declared[]> {
  const subject = `the backbone ${describe(path)}`;
  if (!/\.ini$/i.test(path)) {
    const cause = `${subject} is not an INI file. TFLite and other backbones need their own runtimes`;
    throw section.error(cause, 'backbone', 'UNSUPPORTED');
  }
  const file = await chain[0].file.open(path);
  if (!file) throw section.error(`${subject} is missing. Put it beside this file`, 'backbone', 'NOT_FOUND');
  const backbone = await readIni(file);
  // By content, since one file may go by many paths.
  if (chain.some(({ text }) => text === backbone.text)) throw section.error(`${subject} includes itself`, 'backbone');

  const isTrainable = section.get('trainable', flag) ?? true;
  section.ignore('input_shape');
  section.finish();
  const layers = await declaredLayers([backbone, ...chain]);
  if (layers.length === 0) throw section.error(`${subject} has no layers`, 'backbone');
  return layers.map((layer) => ({ ...layer, isTrainable }));
}

async function declaredLayers(chain: Ini[]): Promise<Declared[]> {
  const layers = new Map<string, Declared>();
  for (const section of chain[0].sections.values()) {
    if (RESERVED_SECTIONS.includes(section.name)) continue;
    const path = section.path('backbone');
    const own = { section, isTrainable: section.get('trainable', flag) ?? true };
    for (const layer of path === undefined ? [own] : await spliceBackbone(section, path, chain)) {
      const { name } = layer.section;
      if (layers.has(name)) throw section.error(`two layers are called "${name}", counting those of backbones`);
      layers.set(name, layer);
    }
  }
  return [...layers.values()];
}

/** The layers in the order in which they are declared. */
export async function listLayers(ini: Ini): Promise<Linked[]> {
  const layers = await declaredLayers([ini]);
  const names = new Set(layers.map(({ section }) => section.name));
  return layers.map((layer, index) => {
    const { section } = layer;
    const named = section.get('input_layers', connections);
    const inputDims = section.get('input_shape', dimensions);
    const unknown = named?.find((source) => !names.has(source.layer));
    if (unknown) throw section.error(`input_layers names "${unknown.layer}", which is no layer`, 'input_layers');
    if (named) return { ...layer, sources: named };
    if (inputDims) return { ...layer, sources: [], inputDims };
    if (index === 0) throw section.error('the first layer needs an input_shape');
    return { ...layer, sources: [{ layer: layers[index - 1].section.name, output: 0 }] };
  });
}

/** Who reads a layer. NNTrainer puts a node right after each output that is read twice, so those readers come first. */
function readersOf({ section }: Linked, layers: Linked[]): Linked[] {
  const byOutput = new Map<number, Linked[]>();
  for (const reader of layers) {
    for (const { layer, output } of reader.sources) {
      if (layer === section.name) byOutput.set(output, [...(byOutput.get(output) ?? []), reader]);
    }
  }
  return [...byOutput.values()].sort((a, b) => Number(b.length > 1) - Number(a.length > 1)).flat();
}

/** The order of a BIN file: a depth-first post-order, reversed. */
export function inGraphOrder(layers: Linked[]): Linked[] {
  const visited = new Set<Linked>();
  const finished: Linked[] = [];
  function visit(layer: Linked): void {
    if (visited.has(layer)) return;
    visited.add(layer);
    readersOf(layer, layers).forEach(visit);
    finished.push(layer);
  }
  layers.forEach(visit);
  return finished.reverse();
}
