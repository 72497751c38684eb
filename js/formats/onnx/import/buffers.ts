// ONNX stores a model's buffers, such as masks and fixed position tables, just as its parameters. This tells them apart.

import type { GraphMessage, NodeMessage } from '../messages.js';
import { isFixedTable } from './fixed-tables.js';
import type { Constant } from './values/constant.js';

const SIGNATURE = 'pkg.torch.export.ExportedProgram.graph_signature';

/** These hand on a tensor's values as they are. */
const MOVES = /^(Identity|Reshape|Flatten|Squeeze|Unsqueeze|Transpose|Expand|Tile|Slice|Cast)$/;
const LAYERS = /^(Conv|ConvTranspose|Gemm|MatMul|PRelu|\w+Normalization)$/;
const COMPARISONS = /^(Equal|(Greater|Less)(OrEqual)?)$/;
/** `constant` is our own exporter's word. A `log_std` is learned. */
const BUFFER_NAME = /(^|[._/])(?<!log_)(mask|mean|std|inv_freq|(cos|sin)(_cached)?|constant(_\d+)?)$/i;

interface Use {
  node: NodeMessage;
  /** Which of its inputs. */
  at: number;
}

/** Whether each tensor is a parameter, as PyTorch's newer exporter records it. */
function declaredIn({ metadata }: GraphMessage): Map<string, boolean> {
  const signature = metadata.find(({ key }) => key === SIGNATURE)?.value ?? '';
  const specs = signature.matchAll(/^\w+: (PARAMETER|BUFFER|CONSTANT_TENSOR) target='([^'\n]*)'/gm);
  return new Map([...specs].map(([, kind, name]) => [name, kind === 'PARAMETER']));
}

export class Buffers {
  readonly #declared: Map<string, boolean>;
  /** Whether every declared parameter is there by name. An exporter that folds them makes up other names. */
  readonly #isAllDeclared: boolean;
  /** By the name of a tensor, seen through moves. */
  readonly #uses = new Map<string, Use[]>();
  readonly #sources = new Map<string, string>();
  /** The inputs, and what is only shifted and scaled from them. */
  readonly #raw: Set<string>;

  /** `nodes` are in order. */
  constructor(graph: GraphMessage, nodes: NodeMessage[], inputs: string[]) {
    const stored = new Set(graph.initializers.map(({ name }) => name));
    this.#declared = declaredIn(graph);
    this.#isAllDeclared =
      this.#declared.size > 0 && [...this.#declared].every(([name, isParameter]) => !isParameter || stored.has(name));
    this.#raw = new Set(inputs);
    for (const node of nodes) this.#follow(node);
  }

  has(name: string, values: Constant): boolean {
    if (this.#declared.has(name)) return !this.#declared.get(name);
    const uses = this.#uses.get(this.#sourceOf(name)) ?? [];
    if (uses.some(({ node, at }) => at > 0 && LAYERS.test(node.opType ?? ''))) return false;
    if (this.#isAllDeclared) return true;
    const isVector = values.shape.filter((size) => size > 1).length <= 1;
    return (
      BUFFER_NAME.test(name) ||
      isFixedTable(values) ||
      (uses.length > 0 &&
        uses.every((use) => COMPARISONS.test(use.node.opType ?? '') || (isVector && this.#standardizes(use))))
    );
  }

  #sourceOf(name: string): string {
    return this.#sources.get(name) ?? name;
  }

  /** As in `(image - mean) / std`. */
  #standardizes({ node: { opType, inputs }, at }: Use): boolean {
    return at === 1 && (opType === 'Sub' || opType === 'Div') && this.#raw.has(this.#sourceOf(inputs[0]));
  }

  #follow(node: NodeMessage): void {
    const [output] = node.outputs;
    if (MOVES.test(node.opType ?? '')) return void this.#sources.set(output, this.#sourceOf(node.inputs[0]));
    if (this.#standardizes({ node, at: 1 })) this.#raw.add(output);
    node.inputs.forEach((input, at) => {
      const source = this.#sourceOf(input);
      if (!this.#uses.has(source)) this.#uses.set(source, []);
      this.#uses.get(source)?.push({ node, at });
    });
  }
}
